// The elementwise work on a tile of sums, before it leaves VMEM.
#pragma once

#include "compiler/windows/route.h"

namespace minitpu::compiler::windows {

class Epilogue {
 public:
  struct Addresses {
    std::int64_t sums = 0, scratch = 0, result = 0;
    std::vector<std::int64_t> extras;
  };

  Epilogue(const Config& config, const Sweep& sweep, const PerAxis& largest,
           std::bitset<kAxes> uncut);

  // Without any strokes, the sums are the result and lie in its buffer.
  [[nodiscard]] Layout sums_layout(const PerAxis& tile) const {
    return layout(sweep_.sums_type, tile);
  }
  [[nodiscard]] std::int64_t sums_bytes() const { return sums_bytes_; }
  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] const std::vector<Route>& extras() const { return extras_; }

  void load_extra(Commands& commands, std::size_t extra, const Tile& tile,
                  const Berth& berth) const;
  void apply(Commands& commands, const PerAxis& tile, const Addresses& at) const;

 private:
  [[nodiscard]] Layout layout(Type type, const PerAxis& tile) const;

  const Config& config_;
  const Sweep& sweep_;
  std::vector<Route> extras_;
  std::int64_t sums_bytes_ = 0;
  std::int64_t scratch_bytes_ = 0;  // For values in between that are not as wide as the sums.
};

}  // namespace minitpu::compiler::windows

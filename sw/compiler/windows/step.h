// A sweep cut into tiles, and the commands of one tile.
#pragma once

#include "compiler/windows/epilogue.h"

namespace minitpu::compiler::windows {

struct Cut {
  PerAxis sizes = kOnes;  // Of the largest tile.
  // The taps of this many spatial axes, counted from the last, join the channels along the MXU's
  // depth. DMA copies gather them.
  int packed_axes = 0;
};

// Buffers of each kind, or their bytes.
struct Buffering {
  Berth input, kernel, result;
};

struct Addresses {
  std::int64_t input = 0, kernel = 0, totals = 0,
               sums = 0;  // The vector unit has no accumulators but `totals`.
};

class Steps {
 public:
  Steps(const Config& config, const Sweep& sweep, const Cut& cut);

  // Whether the accumulators and the fields of a command hold a tile.
  [[nodiscard]] bool is_possible() const;

  [[nodiscard]] const Buffering& bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t totals_bytes() const { return totals_bytes_; }

  [[nodiscard]] const Epilogue& epilogue() const { return epilogue_; }

  void load_input(Commands& commands, const Tile& tile, const Berth& berth) const;
  void load_kernel(Commands& commands, const Tile& tile, const Berth& berth) const;
  // Adds a tile's share to its sums. The last share writes them.
  void compute(Commands& commands, const Tile& tile, const Addresses& at, bool is_first,
               bool is_last) const;
  void store_result(Commands& commands, const Tile& tile, const Berth& berth) const;

 private:
  [[nodiscard]] bool is_packed(int axis) const;
  [[nodiscard]] bool is_unpacked_tap(int axis) const {
    return is_summed(axis) && axis != kChannel && !is_packed(axis);
  }
  [[nodiscard]] PerAxis find_grains() const;
  [[nodiscard]] PerAxis patch_strides() const;
  [[nodiscard]] Order find_depth() const;
  [[nodiscard]] bool pushes_transposed() const;
  [[nodiscard]] Demand kernel_demand() const;
  [[nodiscard]] std::bitset<kAxes> uncut_axes(bool of_input) const;

  // The part of the input that a tile's windows cover.
  [[nodiscard]] PerAxis patch_sizes(const PerAxis& tile) const;
  // Replaces the stride along a patch's axis by one for the positions and one for the taps.
  void apply_slide(Layout& patch, int spatial) const;
  [[nodiscard]] PerAxis packed_sizes(const PerAxis& tile) const;
  [[nodiscard]] Layout packed_layout(const PerAxis& tile) const;
  [[nodiscard]] Layout input_layout(const PerAxis& tile) const;
  [[nodiscard]] Type totals_type() const;
  [[nodiscard]] Layout totals_layout(const PerAxis& tile) const;

  void multiply(Commands& commands, const PerAxis& tile, const Addresses& at, bool is_first,
                bool is_last) const;
  void combine(Commands& commands, const PerAxis& tile, const Addresses& at, bool is_first,
               bool is_last) const;

  const Config& config_;
  const Sweep& sweep_;
  Cut cut_;
  PerAxis grains_;  // A patch holds only every so-manyth element, if its windows need no others.
  Order depth_;     // The axes along the MXU's depth, innermost first.
  Route input_, result_;
  std::optional<Route> kernel_;
  Epilogue epilogue_;
  Buffering bytes_;
  std::int64_t totals_bytes_ = 0;
};

}  // namespace minitpu::compiler::windows

// How blocks of a tensor lie in VMEM, and how they get there and back.
#pragma once

#include <bitset>

#include "compiler/windows/commands.h"
#include "compiler/windows/sweep.h"

namespace minitpu::compiler::windows {

struct Layout {
  std::int64_t first = 0;  // Where the element lies whose indices are all 0.
  PerAxis strides{};
  std::int64_t pitch = 0;  // The bytes of the axes along the lanes, padded.
  std::int64_t bytes = 0;
};

// What an engine asks of a layout. Both lists start with the innermost axis.
struct Demand {
  Order lanes;   // These make dense, aligned rows.
  Order nested;  // These count the rows evenly.
};

// The other axes keep the order and direction of `like`, so that runs stay long.
Layout lay_out(const Config& config, Type type, const PerAxis& sizes, const PerAxis& like,
               const Demand& demand);

struct Tile {
  std::array<Position, kAxes> first;  // With variables, all that it can be have the same padding.
  PerAxis sizes = kOnes;
};

// `tile` with 1 for the axes that a tensor lacks.
PerAxis kernel_sizes(PerAxis tile);
PerAxis result_sizes(PerAxis tile);
// The same for the axes along which `tensor` does not change.
PerAxis varying(const Strided& tensor, PerAxis values, std::int64_t otherwise);

struct Block {
  Place first;
  PerAxis sizes = kOnes;
  PerAxis begin{}, end = kOnes;  // What lies outside these is padding.
};

Block block_at(const Strided& tensor, const Tile& tile, const PerAxis& sizes);

// A block's own buffer in VMEM, and one that it may pass through.
struct Berth {
  std::int64_t home = 0;
  std::int64_t stage = 0;
};

// DMA alone serves if the axis along the lanes is consecutive in device memory. If another one is,
// the vector unit turns the block. Otherwise each element is a run of its own.
class Route {
 public:
  // `uncut` marks the axes along which all blocks are alike and have no padding.
  Route(const Config& config, Type type, const PerAxis& strides, Demand demand,
        const PerAxis& largest, std::bitset<kAxes> uncut);

  [[nodiscard]] Layout layout(const PerAxis& sizes) const {
    return lay_out(config_, type_, sizes, strides_, demand_);
  }
  [[nodiscard]] const Berth& bytes() const { return bytes_; }

  void load(Commands& commands, const Block& block, const Berth& berth, double padding = 0) const;
  void store(Commands& commands, const Block& block, const Berth& berth) const;

 private:
  struct Staged;
  [[nodiscard]] Staged staged(const PerAxis& sizes, const Layout& home) const;
  void fill_margins(Commands& commands, const Block& block, const Layout& home,
                    double padding) const;
  void turn(Commands& commands, const Staged& staged, const Berth& berth, bool to_home) const;

  const Config& config_;
  Type type_;
  std::int64_t element_bytes_;
  PerAxis strides_;
  Demand demand_;
  Order run_;  // If it turns: the axes that lie along the lanes in the stage.
  Berth bytes_;
};

// One loop for each axis longer than 1.
Loops loops_over(const PerAxis& sizes, const PerAxis& from, const PerAxis& to);

}  // namespace minitpu::compiler::windows

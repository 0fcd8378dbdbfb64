// The loops of one tile over the operands of a command.
#pragma once

#include "compiler/tiling/vector_work.h"
#include "compiler/windows/route.h"

namespace minitpu::compiler::windows {

class Nest {
 public:
  Nest(const PerAxis& tile, const Offsets& buffers, const std::array<Layout, 4>& layouts)
      : tile_(tile), layouts_(layouts), buffers_(buffers) {}

  [[nodiscard]] Loop loop(int axis) const {
    Loop loop{tile_[axis]};
    for (std::size_t i = 0; i < layouts_.size(); ++i) loop.strides[i] = layouts_[i].strides[axis];
    return loop;
  }

  template <typename Predicate>
  [[nodiscard]] Loops loops(Predicate wanted) const {
    Loops loops;
    for (int axis = kAxes; axis-- > 0;) {
      if (tile_[axis] > 1 && wanted(axis)) loops.push_back(loop(axis));
    }
    return loops;
  }

  [[nodiscard]] std::uint32_t address(std::size_t operand, const Offsets& offsets) const {
    return field(buffers_[operand] + layouts_[operand].first + offsets[operand]);
  }

  // An operand of a vector command.
  [[nodiscard]] Lanes lanes(std::size_t operand, Type type, const Offsets& offsets,
                            const Loop& rows, const Loop& planes) const {
    return {type, isa::Source::kRow, address(operand, offsets), stride_of(rows, operand),
            stride_of(planes, operand)};
  }

 private:
  PerAxis tile_;
  std::array<Layout, 4> layouts_;
  Offsets buffers_;
};

}  // namespace minitpu::compiler::windows

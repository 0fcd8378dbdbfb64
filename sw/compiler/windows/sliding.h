// A sweep as an operation of a graph.
#pragma once

#include "compiler/routine.h"
#include "compiler/windows/sweep.h"

namespace minitpu::compiler::windows {

struct Sliding {
  Engine engine = Engine::kMxu;
  Shape window;
  Slides slides;
  Type result = Type::kF32;
  Axes order;  // The result's axis i is axis order[i] of [group, batch, feature, position...].
  Op combine = Op::kAdd;
  double initial = 0;
  bool has_kernel = false;       // slide() sets it,
  std::vector<Stroke> epilogue;  // and with_epilogue() this. Its extras follow the other operands.
};

// `input` is [group, batch, channel, spatial...] and `kernel` [group, feature, channel, tap...].
// They may be any views, but neither they nor the result may be empty. The types must be ones that
// the engine takes.
Value slide(Value input, std::optional<Value> kernel, Sliding form);

bool is_sweep(const Node& node);
// The result of a sweep's node after `strokes`. The extras have as many elements as that result.
Value with_epilogue(Value sweep, const std::vector<Stroke>& strokes, const Values& extras);

// The plain meaning of slide(). `sizes` are those of its result before the axes are ordered.
Tensor evaluate_sliding(const Sliding& form, const Shape& sizes, const Operands& operands);

// Without the products that a base dilation's holes would add.
std::uint64_t useful_macs(const Shape& result, const Shape& kernel, const Slides& slides);

// The commands of the vector unit that can combine a window.
std::optional<isa::VectorOp> combining_command(Op op);

}  // namespace minitpu::compiler::windows

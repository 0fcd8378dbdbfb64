// What reduce_window and select_and_scatter share.
#pragma once

#include "compiler/windows.h"

namespace minitpu::compiler::windows {

// The shape of the windows' results. Throws InputError if the window or `initial` does not suit
// `x`.
Shape pooled_shape(std::string_view operation, Value x, Value initial, const Shape& window,
                   const Slides& slides);

// An axis along which the window does not slide, and which is long enough to fill some lanes.
std::optional<std::int64_t> still_axis(const Shape& shape, const Shape& window,
                                       const Slides& slides);

// Combines windows on the vector unit, with the still axis `lane` along its lanes. Axis i of the
// result is axis order[i] of `x`.
Value pool(Value x, std::int64_t lane, const Shape& window, const Slides& slides, Op combine,
           double initial, const Axes& order);

// A dense copy with its axes in that order. It is fast even if the rows of both are short.
Value relaid(Value x, std::int64_t lane, const Axes& order);

}  // namespace minitpu::compiler::windows

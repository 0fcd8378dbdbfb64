// Checks that reductions and sorts share. Each throws an InputError that names `function`.
#pragma once

#include <fmt/format.h>

#include <string_view>

#include "compiler/graph.h"
#include "isa/error.h"

namespace minitpu::compiler {

// The shape that all the inputs have.
inline Shape common_shape(std::string_view function, const Values& inputs) {
  if (inputs.empty()) throw InputError(fmt::format("{}: takes one input or more", function));
  for (const Value input : inputs) {
    if (input.shape() != inputs[0].shape()) {
      throw InputError(fmt::format("{}: {} and {} differ in shape", function,
                                   to_string(inputs[0].type()), to_string(input.type())));
    }
  }
  return inputs[0].shape();
}

// The axis, counted from the first.
inline std::int64_t checked_axis(std::string_view function, Value x, std::int64_t axis) {
  const std::int64_t axes = std::ssize(x.shape());
  if (axis < -axes || axis >= axes) {
    throw InputError(fmt::format("{}: {} has no axis {}", function, to_string(x.type()), axis));
  }
  return axis < 0 ? axis + axes : axis;
}

}  // namespace minitpu::compiler

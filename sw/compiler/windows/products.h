// Products of any types and precision, from the ones that an engine has.
#pragma once

#include <functional>

#include "compiler/windows.h"
#include "compiler/windows/sweep.h"

namespace minitpu::compiler::windows {

// Any function that is linear in both operands.
struct Product {
  Engine engine = Engine::kMxu;
  Shape shape;  // Of its result.
  std::uint64_t useful_macs = 0;
  // The MXU is given two floats for a float or two i8 for an i32. The vector unit is given two
  // floats for a float, or two integers for an i32. It may be called after multiply() has returned.
  std::function<Value(Value a, Value b, Type result)> once;
};

Value multiply(Value a, Value b, const Product& product, const ProductOptions& options);

// What an f32 operand was converted from, if that is bf16; otherwise the operand itself.
Value before_widening(Value x);
// The same for a bf16 that is rounded from f32 in memory. The MXU rounds at no cost.
Value before_rounding(Value x);

}  // namespace minitpu::compiler::windows

#include "compiler/ir.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace minitpu::compiler {

std::string_view name(Op op) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"parameter",   "constant",   "iota",      "routine",    "result",     "broadcast",
       "reshape",     "slice",      "transpose", "dot",        "permute",    "reduce_sum",
       "reduce_max",  "reduce_min", "argmax",    "convert",    "bitcast",    "negate",
       "abs",         "not",        "floor",     "ceil",       "round",      "round_away",
       "trunc",       "exp",        "log",       "reciprocal", "rsqrt",      "tanh",
       "sqrt",        "sin",        "cos",       "log1p",      "expm1",      "add",
       "subtract",    "multiply",   "divide",    "remainder",  "pow",        "minimum",
       "maximum",     "and",        "or",        "xor",        "shift_left", "shift_right",
       "equal",       "not_equal",  "less",      "less_equal", "select",     "multiply_high",
       "multiply_add"});
  static_assert(kNames.size() == static_cast<std::size_t>(Op::kMultiplyAdd) + 1);
  return kNames[static_cast<std::size_t>(op)];
}

std::string to_string(const TensorType& type) {
  return fmt::format("{}[{}]", isa::name(type.element), fmt::join(type.shape, "x"));
}

}  // namespace minitpu::compiler

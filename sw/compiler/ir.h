// The graph's operations. They follow StableHLO's, take any rank and never broadcast by themselves.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/tensor.h"

namespace minitpu::compiler {

using isa::Type;
using NodeId = std::int32_t;
using Axes = std::vector<std::int64_t>;
using Operands = std::vector<const Tensor*>;
class Routine;

// Keep the groups in this order: ir.cpp's table and the predicates below rely on it.
enum class Op : std::uint8_t {
  kParameter,
  kConstant,
  kIota,  // Counts along axes[0].

  kRoutine,  // It has no value of its own.
  kResult,   // Number axes[0] of a routine.

  kBroadcast,  // The operand's axis i becomes axes[i].
  kReshape,
  kSlice,      // Along axis i, from axes[i] on by steps[i], which may be negative.
  kTranspose,  // Axis i is the operand's axes[i].

  kDot,      // [batch..., M, K] × [batch..., K, N]
  kPermute,  // out[..., j] = x[..., indices[..., j]]

  // Each reduction drops axes[0].
  kReduceSum,  // A pass may give it two operands, whose products it then sums.
  kReduceMax,
  kReduceMin,
  kArgmax,

  kConvert,
  kBitcast,
  kNegate,
  kAbs,
  kNot,
  kFloor,
  kCeil,
  kRound,
  kRoundAway,
  kTrunc,
  kExp,
  kLog,
  kReciprocal,
  kRsqrt,
  kTanh,
  kSqrt,
  kSin,
  kCos,
  kLog1p,
  kExpm1,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kPower,
  kMinimum,
  kMaximum,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kSelect,
  kMultiplyHigh,

  // Only a pass makes this.
  kMultiplyAdd,  // Rounds twice.
};

constexpr bool is_view(Op op) { return op >= Op::kBroadcast && op <= Op::kTranspose; }
constexpr bool is_reduction(Op op) { return op >= Op::kReduceSum && op <= Op::kArgmax; }
constexpr bool is_elementwise(Op op) { return op >= Op::kConvert; }
constexpr bool is_comparison(Op op) { return op >= Op::kEqual && op <= Op::kLessEqual; }
std::string_view name(Op op);

struct Node {
  Op op = Op::kParameter;
  TensorType type;
  std::vector<NodeId> operands;  // Always earlier nodes.
  Axes axes;
  Axes steps;
  std::string name;  // Of a parameter.
  Bytes data;        // Of a constant.
  std::shared_ptr<const Routine> routine;
  std::shared_ptr<const std::string> origin;  // The user's operation and source line, if known.
};

struct Output {
  std::string name;
  NodeId node = 0;
  std::optional<NodeId> over;  // The parameter whose memory it takes.
};

// As `f32[4x8]`.
std::string to_string(const TensorType& type);

}  // namespace minitpu::compiler

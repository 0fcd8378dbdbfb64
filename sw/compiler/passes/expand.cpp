#include <map>
#include <numeric>

#include "compiler/backend/timing.h"
#include "compiler/elements.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/sequences.h"
#include "compiler/routine.h"
#include "compiler/shapes.h"

namespace minitpu::compiler {
namespace {

Value widened(Value x) {
  const Type type = x.element();
  return convert(x, isa::is_float(type)       ? Type::kF32
                    : is_signed_integer(type) ? Type::kI32
                                              : Type::kU32);
}

// For an axis that is too long for one tile: maxima and minima can be taken tile by tile.
Value argmax_in_two_passes(Value x, std::int64_t axis) {
  const Value is_largest = equal(x, reduce_max(x, axis, Keep::kAxis)) | not_equal(x, x);
  const Value index = x.graph->iota({Type::kI32, x.shape()}, axis);
  return reduce_min(select(is_largest, index, highest(Type::kI32)), axis);
}

Value reduced(Op op, Value x, std::int64_t axis) {
  TensorType type{op == Op::kArgmax ? Type::kI32 : x.element(), x.shape()};
  type.shape.erase(type.shape.begin() + axis);
  return x.graph->add({.op = op, .type = type, .operands = {x.id}, .axes = {axis}});
}

Value reduction(Value x, const Node& node, const Config& config) {
  const Shape shape = x.shape();
  const std::int64_t rank = std::ssize(shape);
  const std::int64_t axis = node.axes[0];
  const std::int64_t inner = product(shape, axis + 1, rank);
  Shape flat(shape.begin(), shape.begin() + axis + 1);
  if (inner > 1) flat.push_back(inner);
  x = reshape(x, flat);

  const std::int64_t line_bytes = shape[axis] * (inner > 1 ? config.row_bytes() : 4);
  const bool is_long = line_bytes > config.vmem_bytes / 8 || shape[axis] > kMaxTileSide;
  if (node.op == Op::kArgmax && is_long) return argmax_in_two_passes(x, axis);
  // A bf16 sum rounds once, however many tiles it takes.
  if (node.op == Op::kReduceSum && x.element() == Type::kBf16) x = widened(x);
  // The unit reduces several rows as fast as one, so a lone long row is first folded.
  if (is_long && shape[axis] == product(shape)) {
    const std::int64_t rows = std::gcd(shape[axis], kReductionBatch);
    if (rows > 1)
      return reduced(node.op, reduced(node.op, reshape(x, {rows, shape[axis] / rows}), 1), 0);
  }
  return reduced(node.op, x, axis);
}

// The result may have a wider type and another shape than the node.
Value replacement(Graph& out, const Node& node, const Config& config) {
  const auto operand = [&](std::size_t i) { return Value{&out, node.operands[i]}; };
  const auto wide = [&](std::size_t i) { return widened(operand(i)); };
  if (is_reduction(node.op)) return reduction(operand(0), node, config);
  switch (node.op) {
    case Op::kIota:
      return out.iota({Type::kI32, node.type.shape}, node.axes[0]);
    case Op::kExpm1:
      return sequences::expm1(wide(0));
    case Op::kLog1p:
      return sequences::log1p(wide(0));
    case Op::kSin:
      return sequences::sin(wide(0));
    case Op::kCos:
      return sequences::cos(wide(0));
    case Op::kPower:
      return sequences::pow(wide(0), wide(1));
    case Op::kRemainder:
      return sequences::divide_integers(wide(0), wide(1)).remainder;
    case Op::kDivide:
      if (isa::is_float(node.type.element)) break;
      return sequences::divide_integers(wide(0), wide(1)).quotient;
    case Op::kAbs:
      if (isa::is_float(node.type.element)) break;
      return is_signed_integer(node.type.element) ? maximum(operand(0), -operand(0)) : operand(0);
    case Op::kPermute:
      if (node.type.shape.back() > 1) break;
      return select(equal(operand(1), 0), operand(0), 0);
    default:
      break;
  }
  return out.add(node);
}

}  // namespace

Graph expand_routines(Graph graph, const Config& config) {
  while (std::ranges::count(graph.nodes(), Op::kRoutine, &Node::op) != 0) {
    std::map<NodeId, Values> replaced;
    Graph next = rewrite(graph, [&](Graph& out, Node node) {
      if (node.op == Op::kResult && replaced.contains(node.operands[0]))
        return replaced[node.operands[0]][node.axes[0]];
      if (node.op == Op::kRoutine) {
        Values operands;
        for (const NodeId operand : node.operands) operands.push_back({&out, operand});
        if (std::optional<Values> results = node.routine->expand(operands, config))
          replaced[out.size()] = std::move(*results);
      }
      return out.add(std::move(node));
    });
    if (replaced.empty()) break;
    graph = simplify(next);
  }
  return graph;
}

Graph expand(const Graph& graph, const Config& config) {
  return rewrite(graph, [&](Graph& out, const Node& node) {
    return convert(reshape(replacement(out, node, config), node.type.shape), node.type.element);
  });
}

}  // namespace minitpu::compiler

#include <map>

#include "compiler/passes/passes.h"

namespace minitpu::compiler {
namespace {

// Whether the command for an f32 node can write its result rounded to bf16.
bool can_narrow(Op op) {
  return op == Op::kDot || (is_elementwise(op) && op != Op::kConvert && op != Op::kBitcast &&
                            op != Op::kNegate && op != Op::kAbs);
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const Output& output : graph.outputs()) ++uses[output.node];
  for (const Node& node : graph.nodes()) {
    for (const NodeId operand : node.operands) ++uses[operand];
  }
  return uses;
}

// (a × b)ᵀ = bᵀ × aᵀ, whose result needs no turning. Gradients of weights come this way.
Graph turn_products(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<bool> is_lone_dot;  // By the node's number in the result.
  NodeId id = 0;
  return rewrite(graph, [&](Graph& out, Node node) {
    while (graph[id].op == Op::kParameter) ++id;
    const bool is_lone = uses[id++] == 1 && node.op == Op::kDot;
    if (node.op == Op::kTranspose && node.axes == Axes{1, 0} &&
        node.operands[0] < std::ssize(is_lone_dot) && is_lone_dot[node.operands[0]]) {
      const std::vector<NodeId> factors = out[node.operands[0]].operands;
      return dot({&out, factors[1]}, {&out, factors[0]}, {true, true, node.type.element});
    }
    is_lone_dot.resize(out.size());
    is_lone_dot.push_back(is_lone);
    return out.add(std::move(node));
  });
}

// Lets a node take over the work of an operand that nothing else uses.
Graph absorb_operands(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  Graph out;
  const auto is_lone_product = [&](NodeId id) {
    return uses[id] == 1 && out[id].op == Op::kMultiply && out[id].type.element != Type::kBf16;
  };
  for (Node node : graph.nodes()) {
    if (node.op == Op::kAdd && !is_lone_product(node.operands[0])) {
      if (is_lone_product(node.operands[1])) std::swap(node.operands[0], node.operands[1]);
    }
    const NodeId first = node.operands.empty() ? 0 : node.operands[0];
    if (node.op == Op::kAdd && is_lone_product(first)) {
      node.op = Op::kMultiplyAdd;
      node.operands = {out[first].operands[0], out[first].operands[1], node.operands[1]};
    } else if (node.op == Op::kReduceSum && is_lone_product(first)) {
      node.operands = out[first].operands;
    } else if (node.op == Op::kConvert && node.type.element == Type::kBf16 && uses[first] == 1 &&
               out[first].type.element == Type::kF32 && can_narrow(out[first].op)) {
      node.op = out[first].op;
      node.operands = out[first].operands;
    }
    out.add(std::move(node));
  }
  copy_outputs(graph, out, std::identity());
  return out;
}

// Lanes widen bf16 as they read it, and the MXU also rounds f32.
Graph bypass_conversions(const Graph& graph) {
  // For a conversion between floats, or a view of one: the same view of what was converted.
  std::map<NodeId, NodeId> unconverted;
  return rewrite(graph, [&](Graph& out, Node node) {
    if (is_view(node.op) && unconverted.contains(node.operands[0])) {
      Node view = node;
      view.operands[0] = unconverted[node.operands[0]];
      view.type.element = out[view.operands[0]].type.element;
      const NodeId twin = out.add(std::move(view)).id;
      unconverted[out.size()] = twin;
    } else if (node.op != Op::kBitcast && node.op != Op::kRoutine) {
      for (NodeId& operand : node.operands) {
        const bool is_exact = out[operand].type.element == Type::kF32;
        if (unconverted.contains(operand) && (is_exact || node.op == Op::kDot))
          operand = unconverted[operand];
      }
      if (node.op == Op::kConvert && isa::is_float(node.type.element) &&
          isa::is_float(out[node.operands[0]].type.element)) {
        unconverted[out.size()] = node.operands[0];
      }
    }
    return out.add(std::move(node));
  });
}

}  // namespace

Graph combine(const Graph& graph) {
  const Graph turned = remove_dead_nodes(turn_products(remove_dead_nodes(graph)));
  return remove_dead_nodes(bypass_conversions(absorb_operands(turned)));
}

}  // namespace minitpu::compiler

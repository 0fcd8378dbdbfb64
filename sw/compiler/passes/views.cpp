#include "compiler/passes/views.h"

#include <set>
#include <stdexcept>

#include "compiler/passes/passes.h"
#include "compiler/routine.h"

namespace minitpu::compiler {
namespace {

Value copy(Value x) {
  return x.graph->add({.op = Op::kConvert, .type = x.type(), .operands = {x.id}});
}

// The DMA can fetch so few elements one by one.
constexpr std::int64_t kMaxScatteredElements = 64;

bool suits(Routine::Layout layout, const TensorType& type, const Strides& strides) {
  if (layout == Routine::Layout::kAny || type.elements() == 0) return true;
  if (layout == Routine::Layout::kDense) return strides == dense_strides(type.shape);
  if (type.elements() <= kMaxScatteredElements) return true;
  std::size_t axis = strides.size() - 1;
  while (type.shape[axis] == 1) --axis;
  return strides[axis] == 1;
}

}  // namespace

bool is_whole(const Graph& graph, NodeId id, const View& view) {
  const TensorType& type = graph[id].type;
  return view.strides == dense_strides(type.shape) &&
         type.bytes() == graph[view.source].type.bytes();
}

std::optional<Strides> reshaped(const Shape& from, const Strides& strides, const Shape& to) {
  Strides result(to.size());
  // From the innermost axis out, `left` elements lie `stride` apart and are not yet given out.
  std::int64_t left = 1;
  std::int64_t stride = 0;
  std::size_t next = from.size();
  for (std::size_t axis = to.size(); axis-- > 0;) {
    if (to[axis] == 1) continue;
    while (left % to[axis] != 0) {
      if (from[--next] == 1) continue;
      if (left == 1) stride = strides[next];
      if (strides[next] != stride * left) return std::nullopt;
      left *= from[next];
    }
    result[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return result;
}

void extend_views(const Graph& graph, std::vector<View>& views) {
  for (auto id = static_cast<NodeId>(views.size()); id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!moves_no_data(node.op)) {
      views.push_back({id, dense_strides(node.type.shape)});
      continue;
    }
    const View inner = views[node.operands[0]];
    const std::optional<Strides> strides =
        node.op != Op::kReshape && node.op != Op::kBitcast
            ? strides_through(node, inner.strides)
            : reshaped(graph[node.operands[0]].type.shape, inner.strides, node.type.shape);
    if (!strides) throw std::logic_error("a reshape needs a copy");
    views.push_back({inner.source, *strides, inner.offset + offset_through(node, inner.strides)});
  }
}

Graph materialize(const Graph& graph) {
  std::vector<View> views;
  Graph copied = rewrite(graph, [&](Graph& out, Node node) {
    if (node.op == Op::kResult)
      return Value{&out, node.operands[0] + 1 + static_cast<NodeId>(node.axes[0])};
    extend_views(out, views);
    Values operands;
    for (NodeId& operand : node.operands) {
      const Value x{&out, operand};
      const Strides& strides = views[operand].strides;
      bool needs_copy = node.op == Op::kReshape && !reshaped(x.shape(), strides, node.type.shape);
      if (node.routine)
        needs_copy = !suits(node.routine->layout(operands.size()), x.type(), strides);
      // Only the vector unit can count, and only along the axes that it walks.
      if (out[operand].op == Op::kIota)
        needs_copy = moves_no_data(node.op) || node.op == Op::kDot || node.routine;
      operands.push_back(needs_copy ? copy(x) : x);
      operand = operands.back().id;
    }
    if (!node.routine) return out.add(std::move(node));
    const Value caller{&out, out.size()};
    call(out, node.routine, operands);
    return caller;
  });
  extend_views(copied, views);

  Graph out;
  for (const Node& node : copied.nodes()) out.add(node);
  std::set<NodeId> taken;
  for (const Output& output : copied.outputs()) {
    const View& view = views[output.node];
    const Op op = copied[view.source].op;
    const bool is_own = (is_computed(op) || op == Op::kResult || view.source == output.over) &&
                        is_whole(copied, output.node, view) && taken.insert(view.source).second;
    const Value value{&out, output.node};
    out.output(output.name, is_own || value.type().elements() == 0 ? value : copy(value),
               output.over ? std::optional<Value>({&out, *output.over}) : std::nullopt);
  }
  return out;
}

}  // namespace minitpu::compiler

// The graph itself. operations.cpp builds its nodes.
#include "compiler/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "compiler/elements.h"
#include "compiler/routine.h"
#include "isa/error.h"

namespace minitpu::compiler {
namespace {

constexpr double kMaxElements = 0x1p31 - 1;

void check_shape(Op op, const TensorType& type) {
  double elements = 1;
  for (const std::int64_t size : type.shape) {
    if (size < 0) {
      throw InputError(fmt::format("{}: {} has a negative size", name(op), to_string(type)));
    }
    elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  if (elements > kMaxElements) {
    throw InputError(fmt::format("{}: {} is too large; the limit is {:.0f} elements", name(op),
                                 to_string(type), kMaxElements));
  }
}

std::string details(const Node& node) {
  if (node.op == Op::kParameter) return " " + node.name;
  if (node.op == Op::kConstant && node.type.elements() == 1) {
    const Type element = node.type.element;
    return fmt::format(" {}", decode(element, element_bits(node.data, element, 0)));
  }
  std::string text;
  for (const NodeId operand : node.operands) text += fmt::format(" %{}", operand);
  if (node.routine) return text + " " + node.routine->text();
  if (node.op == Op::kSlice) return fmt::format("{} from {} by {}", text, node.axes, node.steps);
  return node.axes.empty() ? text : fmt::format("{} axes={}", text, fmt::join(node.axes, ","));
}

}  // namespace

TensorType Value::type() const { return (*graph)[id].type; }
Type Value::element() const { return (*graph)[id].type.element; }
Shape Value::shape() const { return (*graph)[id].type.shape; }

Value Graph::add(Node node) {
  check_shape(node.op, node.type);
  if (!node.origin) node.origin = origin_;
  nodes_.push_back(std::move(node));
  return {this, size() - 1};
}

void Graph::set_origin(std::string text) {
  origin_ = std::make_shared<const std::string>(std::move(text));
}

// Parameters and outputs all become buffers of the executable.
void Graph::claim_name(std::string_view what, const std::string& name) {
  if (name.empty()) throw InputError(fmt::format("{}: the name is empty", what));
  if (!names_.insert(name).second)
    throw InputError(fmt::format("{}: '{}' exists already", what, name));
}

Value Graph::parameter(std::string name, TensorType type) {
  claim_name("parameter", name);
  return add({.op = Op::kParameter, .type = std::move(type), .name = std::move(name)});
}

void Graph::output(std::string name, Value value, std::optional<Value> over) {
  if (value.graph != this) {
    throw InputError(fmt::format("output: '{}' is not a value of this graph", name));
  }
  if (over && (over->graph != this || nodes_[over->id].op != Op::kParameter ||
               over->type().bytes() != value.type().bytes() ||
               std::ranges::count(outputs_, over->id, &Output::over) != 0)) {
    throw InputError(fmt::format(
        "output: '{}' can lie only over a parameter of its size that no other output lies over",
        name));
  }
  claim_name("output", name);
  outputs_.push_back({std::move(name), value.id, over ? std::optional(over->id) : std::nullopt});
}

Value Graph::constant(Tensor tensor) {
  check_shape(Op::kConstant, tensor.type);
  if (std::ssize(tensor.data) != tensor.type.bytes()) {
    throw InputError(fmt::format("constant: {} takes {} bytes, not {}", to_string(tensor.type),
                                 tensor.type.bytes(), tensor.data.size()));
  }
  return add({.op = Op::kConstant, .type = tensor.type, .data = std::move(tensor.data)});
}

Value Graph::scalar(Type element, double number) {
  if (!isa::is_float(element) &&
      (number != std::trunc(number) || number < lowest(element) || number > highest(element))) {
    throw InputError(fmt::format("constant: {} is not a value of {}", number, isa::name(element)));
  }
  return constant(make_tensor({element, {}}, {&number, 1}));
}

Value Graph::iota(TensorType type, std::int64_t axis) {
  const std::int64_t rank = std::ssize(type.shape);
  if (axis < -rank || axis >= rank) {
    throw InputError(fmt::format("iota: {} has no axis {}", to_string(type), axis));
  }
  return add({.op = Op::kIota, .type = std::move(type), .axes = {(axis + rank) % rank}});
}

Values call(Graph& graph, std::shared_ptr<const Routine> routine, const Values& operands) {
  const std::vector<TensorType> types = routine->results();
  Node node{.op = Op::kRoutine, .type = {Type::kBool, {}}, .routine = std::move(routine)};
  for (const Value operand : operands) {
    if (operand.graph != &graph) {
      throw InputError(
          fmt::format("{}: its operands lie in different graphs", node.routine->text()));
    }
    node.operands.push_back(operand.id);
  }
  const NodeId id = graph.add(std::move(node)).id;
  Values results;
  for (const TensorType& type : types) {
    results.push_back(graph.add(
        {.op = Op::kResult, .type = type, .operands = {id}, .axes = {std::ssize(results)}}));
  }
  return results;
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += fmt::format("%{} = {} {}{}\n", id, to_string(node.type), name(node.op), details(node));
  }
  for (const Output& output : graph.outputs()) {
    text += fmt::format("output {} = %{}{}\n", output.name, output.node,
                        output.over ? fmt::format(" over %{}", *output.over) : "");
  }
  return text;
}

}  // namespace minitpu::compiler

#include "verif/windows/example.h"

#include <catch2/catch_test_macros.hpp>

#include "compiler/compile.h"
#include "compiler/elements.h"
#include "compiler/evaluate.h"

namespace minitpu::verif {

using namespace compiler;

Value Example::input(const Tensor& tensor) {
  inputs_.push_back(tensor);
  return graph.parameter("x" + std::to_string(inputs_.size()), tensor.type);
}

Value Example::input(const TensorType& type) {
  std::vector<double> numbers(type.elements());
  for (double& x : numbers) {
    x = isa::is_float(type.element)   ? random.between(-4, 4)
        : type.element == Type::kBool ? random.percent(20)
                                      : static_cast<std::int32_t>(random.word());
  }
  return input(make_tensor(type, numbers));
}

Value Example::view(const TensorType& type) {
  if (type.shape.empty() || type.elements() == 0 || random.percent(60)) return input(type);
  const std::int64_t axis = random.below(type.shape.size());
  if (random.percent(50)) return reverse(input(type), {axis});
  TensorType source = type;
  if (random.percent(30)) {
    source.shape[axis] = 1;
    return broadcast(input(source), type.shape);
  }
  Shape starts(type.shape.size());
  Shape steps(starts.size(), 1);
  starts[axis] = 1;
  steps[axis] = random.between(1, 2);
  source.shape[axis] = 1 + type.shape[axis] * steps[axis];
  return slice(input(source), starts, source.shape, steps);
}

Tensor Example::tensor_of(Value value) const {
  const Node& node = graph[value.id];
  if (node.op == Op::kParameter) return inputs_[std::stoi(node.name.substr(1)) - 1];
  if (node.operands.empty()) return evaluate(node, {});
  const Tensor operand = tensor_of({value.graph, node.operands[0]});
  return evaluate(node, {&operand});
}

void Example::expect(Value value, Tensor tensor) {
  graph.output("y" + std::to_string(expected_.size()), value);
  expected_.push_back(std::move(tensor));
}

void Example::check(const std::vector<Tensor>& outputs, double tolerance) const {
  REQUIRE(outputs.size() == expected_.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    REQUIRE(relative_error(outputs[i], expected_[i]) <= tolerance);
}

void Example::check_evaluator() const {
  INFO("by the evaluator:\n" << to_string(graph));
  check(evaluate(graph, inputs_), 0);
}

RunStats Example::check_on(Device& device, double tolerance) const {
  INFO(to_string(graph));
  RunResult result;
  REQUIRE_NOTHROW(result = run(device, compile(graph, device.config()), inputs_));
  check(result.outputs, tolerance);
  return result.stats;
}

}  // namespace minitpu::verif

#include "compiler/composites/barrier.h"

#include "compiler/routine.h"

namespace minitpu::compiler {
namespace {

// An update in place that changes nothing, so it costs a copy only if the operand is needed later.
class Barrier final : public Routine {
 public:
  using Routine::Routine;

  [[nodiscard]] std::string text() const override { return "optimization_barrier"; }
  [[nodiscard]] bool can_merge() const override { return false; }
  [[nodiscard]] std::vector<Tensor> evaluate(const Operands& operands) const override {
    return {*operands[0]};
  }
  [[nodiscard]] std::optional<std::size_t> updated_operand(std::size_t /*result*/) const override {
    return 0;
  }
  void lower(Program& /*program*/, const Arrays& /*operands*/,
             const Arrays& /*results*/) const override {}
};

}  // namespace

Value optimization_barrier(Value x) {
  // Weights are in memory anyway, and would have to be copied.
  const Op op = (*x.graph)[x.id].op;
  if (op == Op::kParameter || op == Op::kConstant) return x;
  return call(*x.graph, std::make_shared<Barrier>(std::vector{x.type()}), {x})[0];
}

}  // namespace minitpu::compiler

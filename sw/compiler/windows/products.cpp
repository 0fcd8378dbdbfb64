#include "compiler/windows/products.h"

#include <cmath>
#include <stdexcept>

#include "compiler/evaluate.h"
#include "compiler/routine.h"

namespace minitpu::compiler::windows {
namespace {

// The same view of what was converted, if `x` is a view of a conversion that `wanted` accepts.
std::optional<Value> unconverted(Value x, bool (*wanted)(const Node& source)) {
  Graph& graph = *x.graph;
  const Op op = graph[x.id].op;
  if (op != Op::kConvert && !is_view(op)) return std::nullopt;
  const Value operand{&graph, graph[x.id].operands[0]};
  if (op == Op::kConvert) return wanted(graph[operand.id]) ? std::optional(operand) : std::nullopt;
  const std::optional<Value> source = unconverted(operand, wanted);
  if (!source) return std::nullopt;
  Node view = graph[x.id];
  view.type.element = source->element();
  view.operands[0] = source->id;
  return graph.add(std::move(view));
}

// bf16 values that add up to `x`, the largest first. Only the first means anything if `x` is not
// finite.
Values float_pieces(Value x, int count) {
  if (x.element() == Type::kBf16) return {x};
  // The largest numbers would round up to infinity.
  const Value safe = select(less(abs(x), 0x1.fep127), x, x * (1 - 0x1p-8));
  Values pieces{convert(safe, Type::kBf16)};
  while (std::ssize(pieces) < count) {
    x = x - convert(pieces.back(), Type::kF32);
    pieces.push_back(convert(x, Type::kBf16));
  }
  return pieces;
}

// Digits from -128 to 127, the lowest first.
Values integer_pieces(Value x, int count) {
  if (x.element() == Type::kI8 || x.element() == Type::kBool) count = 1;
  if (x.element() == Type::kU8) count = std::min(count, 2);
  Values pieces{convert(x, Type::kI8)};
  x = convert(x, Type::kI32);
  while (std::ssize(pieces) < count) {
    x = (x - convert(pieces.back(), Type::kI32)) >> 8;
    pieces.push_back(convert(x, Type::kI8));
  }
  return pieces;
}

// Multiplies piece i of one operand by piece j of the other, wherever i + j < `levels`.
Value in_passes(Value a, Value b, const Product& product, int levels) {
  const bool floats = isa::is_float(a.element());
  const auto pieces = floats ? float_pieces : integer_pieces;
  const Values left = pieces(a, levels);
  const Values right = pieces(b, levels);
  const Type type = floats ? Type::kF32 : Type::kI32;
  std::optional<Value> rest;
  for (int level = levels - 1; level > 0; --level) {
    for (int i = 0; i <= level; ++i) {
      if (i >= std::ssize(left) || level - i >= std::ssize(right)) continue;
      const Value term = product.once(left[i], right[level - i], type);
      rest = rest ? *rest + term : term;
    }
    if (rest && !floats) rest = *rest << 8;
  }
  const Value main = product.once(left[0], right[0], type);
  if (!rest) return main;
  // Beside an infinity, the smaller pieces give NaN.
  return floats ? select(less(abs(main), HUGE_VAL), main + *rest, main) : main + *rest;
}

// It stands for the passes until they are expanded, so that their products count only once.
class Passes : public Routine {
 public:
  Passes(Type result, Product product, int levels)
      : Routine({{result, product.shape}}), product_(std::move(product)), levels_(levels) {}

  [[nodiscard]] std::string text() const override {
    return "product in " + std::to_string(levels_) + " pieces";
  }
  [[nodiscard]] bool can_merge() const override { return false; }
  [[nodiscard]] std::uint64_t useful_macs() const override { return product_.useful_macs; }

  [[nodiscard]] std::vector<Tensor> evaluate(const Operands& operands) const override {
    Graph graph;
    const Value a = graph.constant(*operands[0]);
    graph.output("product", in_passes(a, graph.constant(*operands[1]), product_, levels_));
    return compiler::evaluate(graph, {});
  }

  [[nodiscard]] std::optional<Values> expand(const Values& operands,
                                             const Config& /*config*/) const override {
    return Values{in_passes(operands[0], operands[1], product_, levels_)};
  }

  void lower(Program& /*program*/, const Arrays& /*operands*/,
             const Arrays& /*results*/) const override {
    throw std::logic_error("the passes of a product were not expanded");
  }

 private:
  Product product_;
  int levels_;
};

Value as_float(Value x) {
  if (isa::is_float(x.element())) return before_widening(x);
  return convert(x, isa::byte_size(x.element()) == 1 ? Type::kBf16 : Type::kF32);
}

}  // namespace

Value before_widening(Value x) {
  if (x.element() != Type::kF32) return x;
  return unconverted(x, [](const Node& source) { return source.type.element == Type::kBf16; })
      .value_or(x);
}

Value before_rounding(Value x) {
  if (x.element() != Type::kBf16) return x;
  const auto lies_in_memory = [](const Node& source) {
    return source.type.element == Type::kF32 && source.op == Op::kParameter;
  };
  return unconverted(x, lies_in_memory).value_or(x);
}

Value multiply(Value a, Value b, const Product& product, const ProductOptions& options) {
  const Type result = options.result.value_or(a.element());
  const auto either_is = [&](Type type) { return a.element() == type || b.element() == type; };
  const bool floats = isa::is_float(result) || either_is(Type::kF32) || either_is(Type::kBf16);
  int levels = isa::byte_size(result) == 1 && result != Type::kBool ? 1 : 4;
  if (floats) {
    const bool must_be_exact = either_is(Type::kI32) || either_is(Type::kU32);
    levels = must_be_exact ? 3 : static_cast<int>(options.precision) + 1;
    a = as_float(a);
    b = as_float(b);
  }
  const Type sum = floats ? Type::kF32 : Type::kI32;
  const bool is_native = floats ? levels == 1 || !either_is(Type::kF32)
                                : a.element() == Type::kI8 && b.element() == Type::kI8;
  if (is_native || product.engine == Engine::kVector)
    return convert(product.once(a, b, result == Type::kBf16 ? result : sum), result);
  return convert(call(*a.graph, std::make_shared<Passes>(sum, product, levels), {a, b})[0], result);
}

}  // namespace minitpu::compiler::windows

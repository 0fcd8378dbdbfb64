#include "compiler/routines/offsets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/control.h"
#include "compiler/evaluate.h"
#include "compiler/routine.h"
#include "compiler/routines/offset_tasks.h"
#include "compiler/tiling/vector_work.h"
#include "isa/elements.h"

namespace minitpu::compiler {
namespace {

Shape window_sizes(const TensorType& windows) {
  return {windows.shape.begin() + 1, windows.shape.end()};
}

// Calls `visit` with the bytes at which each element lies, in `x` and in the stack of windows.
void for_each_element(const TensorType& x, const Tensor& offsets, const Shape& sizes,
                      const std::function<void(std::int64_t in_x, std::int64_t in_stack)>& visit) {
  const std::int64_t bytes = isa::byte_size(x.element);
  const Strides strides = dense_strides(x.shape);
  const std::int64_t elements = product(sizes);
  for (std::int64_t window = 0; window < offsets.type.elements(); ++window) {
    const auto offset = static_cast<std::int32_t>(element_bits(offsets.data, Type::kI32, window));
    for (std::int64_t i = 0; offset >= 0 && i < elements; ++i)
      visit(offset + offset_of(i, sizes, strides) * bytes, (window * elements + i) * bytes);
  }
}

// Where a lone window starts, if that is known already.
std::optional<Shape> constant_starts(Value x, Value offsets) {
  const Node& node = (*offsets.graph)[offsets.id];
  if (node.op != Op::kConstant || node.type.elements() != 1) return std::nullopt;
  std::int64_t index = static_cast<std::int32_t>(element_bits(node.data, Type::kI32, 0));
  if (index < 0) return std::nullopt;
  index /= isa::byte_size(x.element());
  const Shape shape = x.shape();
  Shape starts(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    starts[axis] = index % shape[axis];
  return starts;
}

class ReadWindows : public Routine {
 public:
  using Routine::Routine;

  [[nodiscard]] std::string text() const override {
    return fmt::format("read_windows {}", window_sizes(results()[0]));
  }
  [[nodiscard]] bool can_fold() const override { return true; }

  [[nodiscard]] std::vector<Tensor> evaluate(const Operands& operands) const override {
    const Tensor& x = *operands[0];
    Tensor stack{results()[0], Bytes(results()[0].bytes())};
    for_each_element(x.type, *operands[1], window_sizes(stack.type), [&](auto from, auto to) {
      std::copy_n(&x.data[from], isa::byte_size(x.type.element), &stack.data[to]);
    });
    return {stack};
  }

  [[nodiscard]] std::optional<Values> expand(const Values& operands, const Config&) const override {
    const std::optional<Shape> starts = constant_starts(operands[0], operands[1]);
    if (!starts) return std::nullopt;
    Shape limits = window_sizes(results()[0]);
    std::ranges::transform(limits, *starts, limits.begin(), std::plus());
    return Values{reshape(slice(operands[0], *starts, limits), results()[0].shape)};
  }

  void lower(Program& program, const Arrays& operands, const Arrays& results) const override {
    lower_reads(program, {operands[0], operands[1], results[0]});
  }
};

class WriteWindows : public Routine {
 public:
  WriteWindows(const TensorType& type, bool may_skip, std::optional<Op> op)
      : Routine({type}), may_skip_(may_skip), op_(op) {}

  [[nodiscard]] std::string text() const override {
    return op_ ? fmt::format("accumulate_windows {}", name(*op_)) : "write_windows";
  }
  [[nodiscard]] bool can_fold() const override { return true; }
  [[nodiscard]] std::optional<std::size_t> updated_operand(std::size_t) const override { return 0; }

  [[nodiscard]] std::vector<Tensor> evaluate(const Operands& operands) const override {
    Tensor x = *operands[0];
    const Tensor& stack = *operands[2];
    const TensorType scalar{x.type.element, {}};
    const auto element = [&](const Tensor& tensor, std::int64_t at) {
      return Tensor{scalar, Bytes(&tensor.data[at], &tensor.data[at] + scalar.bytes())};
    };
    for_each_element(x.type, *operands[1], window_sizes(stack.type), [&](auto to, auto from) {
      const Tensor present = element(x, to);
      Tensor update = element(stack, from);
      if (op_) update = compiler::evaluate({.op = *op_, .type = scalar}, {&present, &update});
      std::ranges::copy(update.data, &x.data[to]);
    });
    return {x};
  }

  [[nodiscard]] std::optional<Values> expand(const Values& operands,
                                             const Config& config) const override {
    const Value x = operands[0];
    const Shape sizes = window_sizes(operands[2].type());
    if (!op_) {
      const std::optional<Shape> starts = constant_starts(x, operands[1]);
      if (!starts) return std::nullopt;
      return Values{insert(x, reshape(operands[2], sizes), *starts, Shape(sizes.size(), 1))};
    }
    if (can_accumulate_in_vmem(config, x.type(), sizes)) return std::nullopt;
    return combine_windows_in_turn(
        {x}, operands[1], {operands[2]}, [&](const Values& a, const Values& b) {
          return Values{
              x.graph->add({.op = *op_, .type = a[0].type(), .operands = {a[0].id, b[0].id}})};
        });
  }

  void lower(Program& program, const Arrays& operands, const Arrays& results) const override {
    const WindowArrays arrays{results[0], operands[1], operands[2]};
    if (op_) {
      lower_accumulation(program, arrays, vector_op({.op = *op_}));
    } else {
      lower_writes(program, arrays, may_skip_);
    }
  }

 private:
  bool may_skip_;
  std::optional<Op> op_;
};

Value update_windows(Value x, Value offsets, Value windows, bool may_skip, std::optional<Op> op) {
  if (windows.type().elements() == 0) return x;
  return call(*x.graph, std::make_shared<WriteWindows>(x.type(), may_skip, op),
              {x, offsets, windows})[0];
}

}  // namespace

Value read_windows(Value x, Value offsets, const Shape& sizes) {
  const std::vector<TensorType> stack{{x.element(), joined(offsets.shape(), sizes)}};
  return call(*x.graph, std::make_shared<ReadWindows>(stack), {x, offsets})[0];
}

Value write_windows(Value x, Value offsets, Value windows, bool may_skip) {
  return update_windows(x, offsets, windows, may_skip, std::nullopt);
}

Value accumulate_windows(Value x, Value offsets, Value windows, Op op) {
  return update_windows(x, offsets, windows, true, op);
}

bool can_accumulate(Op op) {
  return op == Op::kAdd || op == Op::kMultiply || (op >= Op::kMinimum && op <= Op::kXor);
}

Values combine_windows_at_once(const Values& xs, Value offsets, const Values& windows,
                               const Combiner& combine) {
  Values present;
  for (const Value x : xs)
    present.push_back(read_windows(x, maximum(offsets, 0), window_sizes(windows[0].type())));
  Values results = combine(present, windows);
  for (std::size_t i = 0; i < xs.size(); ++i)
    results[i] = write_windows(xs[i], offsets, broadcast(results[i], windows[i].shape()), true);
  return results;
}

Values combine_windows_in_turn(const Values& xs, Value offsets, const Values& windows,
                               const Combiner& combine) {
  const auto count = static_cast<double>(offsets.type().elements());
  Values state = xs;
  state.push_back(offsets.graph->scalar(Type::kI32, 0));
  state = while_loop(
      state, [&](const Values& now) { return less(now.back(), count); },
      [&](Values now) {
        const Value trip = now.back();
        now.pop_back();
        const auto pick = [&](Value stack) {
          Shape one = stack.shape();
          one[0] = 1;
          const auto bytes = static_cast<double>(TensorType{stack.element(), one}.bytes());
          return reshape(read_windows(stack, reshape(trip * bytes, {1}), one), one);
        };
        Values updates;
        for (const Value stack : windows) updates.push_back(pick(stack));
        now = combine_windows_at_once(now, pick(offsets), updates, combine);
        now.push_back(trip + 1);
        return now;
      });
  state.pop_back();
  return state;
}

}  // namespace minitpu::compiler

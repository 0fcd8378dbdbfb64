// Operations that put tensors together at places which are known beforehand.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/backend/transfer.h"
#include "compiler/routine.h"
#include "compiler/routines/offsets.h"
#include "isa/error.h"

namespace minitpu::compiler {
namespace {

struct Part {
  Shape starts, steps;
};

// Operand i goes to part i of the result. A further operand gives the elements between the parts.
class Assemble : public Routine {
 public:
  Assemble(const TensorType& type, std::vector<Part> parts, bool has_base)
      : Routine({type}), parts_(std::move(parts)), has_base_(has_base) {}

  [[nodiscard]] std::string text() const override {
    std::string text = "assemble";
    for (const Part& part : parts_) text += fmt::format(" at {} by {}", part.starts, part.steps);
    return text;
  }
  [[nodiscard]] bool can_fold() const override { return true; }
  [[nodiscard]] Layout layout(std::size_t operand) const override {
    return operand < parts_.size() ? Layout::kDenseRows : Layout::kDense;
  }
  [[nodiscard]] std::optional<std::size_t> updated_operand(std::size_t) const override {
    return has_base_ ? std::optional(parts_.size()) : std::nullopt;
  }

  [[nodiscard]] std::vector<Tensor> evaluate(const Operands& operands) const override {
    const TensorType& type = results()[0];
    Tensor whole = has_base_ ? *operands.back() : Tensor{type, Bytes(type.bytes())};
    const std::int64_t bytes = isa::byte_size(type.element);
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      const Tensor& x = *operands[index];
      for (std::int64_t i = 0; i < x.type.elements(); ++i) {
        std::int64_t to = 0;
        std::int64_t rest = i;
        for (std::size_t axis = type.shape.size(), stride = 1; axis-- > 0;
             stride *= type.shape[axis]) {
          const std::int64_t own = rest % x.type.shape[axis];
          to += (parts_[index].starts[axis] + own * parts_[index].steps[axis]) * stride;
          rest /= x.type.shape[axis];
        }
        std::copy_n(&x.data[i * bytes], bytes, &whole.data[to * bytes]);
      }
    }
    return {whole};
  }

  void lower(Program& program, const Arrays& operands, const Arrays& results) const override {
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      Array to = results[0];
      for (std::size_t axis = 0; axis < to.strides.size(); ++axis) {
        to = to.part(axis, parts_[index].starts[axis], operands[index].type.shape[axis]);
        to.strides[axis] *= parts_[index].steps[axis];
      }
      copy_array(program, operands[index], to);
    }
  }

 private:
  std::vector<Part> parts_;
  bool has_base_;
};

}  // namespace

Value insert(Value x, Value update, const Shape& starts, const Shape& steps) {
  if (update.shape() == x.shape()) return update;
  if (update.type().elements() == 0) return x;
  return call(*x.graph,
              std::make_shared<Assemble>(x.type(), std::vector<Part>{{starts, steps}}, true),
              {update, x})[0];
}

Value concatenate(const Values& parts, std::int64_t axis) {
  if (parts.empty()) throw InputError("concatenate: there is nothing to join");
  TensorType type = parts[0].type();
  const std::int64_t rank = std::ssize(type.shape);
  if (axis < -rank || axis >= rank)
    throw InputError(fmt::format("concatenate: {} has no axis {}", to_string(type), axis));
  if (axis < 0) axis += rank;
  Values operands;
  std::vector<Part> places;
  Shape starts(rank);
  for (const Value part : parts) {
    if (std::ssize(part.shape()) == rank) type.shape[axis] = part.shape()[axis];
    if (part.type() != type) {
      throw InputError(fmt::format("concatenate: cannot join {} and {} along axis {}",
                                   to_string(parts[0].type()), to_string(part.type()), axis));
    }
    if (type.shape[axis] == 0) continue;
    operands.push_back(part);
    places.push_back({starts, Shape(rank, 1)});
    starts[axis] += type.shape[axis];
  }
  if (operands.size() <= 1) return operands.empty() ? parts[0] : operands[0];
  type.shape[axis] = starts[axis];
  return call(*parts[0].graph, std::make_shared<Assemble>(type, std::move(places), false),
              operands)[0];
}

Value pad(Value x, Value padding, const Shape& low, const Shape& high, const Shape& interior) {
  const Shape shape = x.shape();
  const std::size_t rank = shape.size();
  const auto refuse = [&] {
    throw InputError(fmt::format("pad: cannot pad {} with {} by {} below, {} above and {} between",
                                 to_string(x.type()), to_string(padding.type()), low, high,
                                 interior));
  };
  if (padding.type() != TensorType{x.element(), {}} || low.size() != rank || high.size() != rank ||
      (!interior.empty() && interior.size() != rank)) {
    refuse();
  }
  Shape padded(rank), steps(rank), starts(rank), first(rank), end(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t between = interior.empty() ? 0 : interior[i];
    if (between < 0 || std::max({between, low[i], high[i]}) > INT32_MAX ||
        std::min(low[i], high[i]) < INT32_MIN) {
      refuse();
    }
    steps[i] = between + 1;
    padded[i] = low[i] + shape[i] + std::max<std::int64_t>(shape[i] - 1, 0) * between + high[i];
    if (padded[i] < 0) refuse();
    // The elements of `x` that negative padding leaves.
    first[i] = std::min(shape[i], ceil_div(std::max<std::int64_t>(-low[i], 0), steps[i]));
    end[i] = std::clamp(ceil_div(std::max<std::int64_t>(padded[i] - low[i], 0), steps[i]), first[i],
                        shape[i]);
    starts[i] = low[i] + first[i] * steps[i];
  }
  return insert(broadcast(padding, padded), slice(x, first, end), starts, steps);
}

}  // namespace minitpu::compiler

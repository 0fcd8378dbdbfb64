// What a sweep computes, one element at a time.
#include <cmath>

#include "compiler/elements.h"
#include "compiler/evaluate.h"
#include "compiler/windows/geometry.h"
#include "compiler/windows/sliding.h"

namespace minitpu::compiler::windows {
namespace {

double combined(Op op, Type type, double a, double b) {
  if (op == Op::kMaximum || op == Op::kMinimum) {
    if (std::isnan(a) || std::isnan(b)) return NAN;
    const bool a_is_larger = a > b || (a == b && std::signbit(b));
    return a_is_larger == (op == Op::kMaximum) ? a : b;
  }
  if (isa::is_float(type)) return op == Op::kAdd ? a + b : a * b;
  const std::uint32_t x = encode(Type::kU32, a);
  const std::uint32_t y = encode(Type::kU32, b);
  return op == Op::kAdd ? x + y : op == Op::kMultiply ? x * y : op == Op::kAnd ? x & y : x | y;
}

Shape indices_of(std::int64_t number, const Shape& shape) {
  Shape indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; number /= shape[axis])
    indices[axis] = number % shape[axis];
  return indices;
}

// Where a tap at a position lies within one image, unless that is in the padding or a hole.
std::optional<std::int64_t> pixel_under(const Slides& slides, const Shape& image,
                                        const std::int64_t* position, const Shape& tap) {
  std::int64_t pixel = 0;
  for (std::size_t i = 0; i < slides.size(); ++i) {
    const Slide& slide = slides[i];
    const std::int64_t index =
        position[i] * slide.stride + tap[i] * slide.window_dilation - slide.low;
    if (index < 0 || index % slide.base_dilation != 0 || index / slide.base_dilation >= image[i])
      return std::nullopt;
    pixel = pixel * image[i] + index / slide.base_dilation;
  }
  return pixel;
}

Tensor after(const Stroke& stroke, const Tensor& latest, const Operands& extras) {
  std::vector<Tensor> tensors;
  for (const auto& [kind, type, value] : stroke.operands) {
    if (kind != Stroke::kConstant) {
      tensors.push_back(kind == Stroke::kLatest ? latest : *extras[value]);
      continue;
    }
    const double number = decode(isa::is_float(type) ? Type::kF32 : Type::kI32, value);
    tensors.push_back(
        make_tensor({type, latest.type.shape}, std::vector(latest.type.elements(), number)));
  }
  Operands operands;
  for (const Tensor& tensor : tensors) operands.push_back(&tensor);
  return evaluate(Node{.op = stroke.op, .type = {stroke.type, latest.type.shape}}, operands);
}

}  // namespace

Tensor evaluate_sliding(const Sliding& form, const Shape& sizes, const Operands& operands) {
  std::vector<std::vector<double>> in;
  const auto extras = operands.begin() + (form.has_kernel ? 2 : 1);
  for (const Tensor* operand : std::span(operands.begin(), extras)) {
    in.push_back(to_doubles(*operand));
    if (form.engine != Engine::kMxu || operand->type.element != Type::kF32) continue;
    for (double& x : in.back()) x = decode(Type::kBf16, encode(Type::kBf16, x));
  }
  const auto& [type, shape] = operands[0]->type;
  const Shape image(shape.begin() + 3, shape.end());
  const std::int64_t channels = shape[2];
  const std::int64_t pixels = product(image);
  std::vector<Shape> taps(product(form.window));
  for (std::int64_t tap = 0; tap < std::ssize(taps); ++tap)
    taps[tap] = indices_of(tap, form.window);

  const TensorType result{form.result, sizes_along(sizes, form.order)};
  const Axes places = inverse(form.order);
  std::vector<double> out(result.elements(), form.initial);
  for (std::int64_t number = 0; number < std::ssize(out); ++number) {
    const Shape at = sizes_along(indices_of(number, result.shape), places);
    const std::int64_t first_image = (at[0] * sizes[1] + at[1]) * channels;
    const std::int64_t first_filter = (at[0] * sizes[2] + at[2]) * channels;
    for (std::int64_t tap = 0; tap < std::ssize(taps); ++tap) {
      const std::optional<std::int64_t> pixel =
          pixel_under(form.slides, image, at.data() + 3, taps[tap]);
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        double x = pixel ? in[0][(first_image + channel) * pixels + *pixel] : form.initial;
        if (in.size() > 1)
          x = combined(Op::kMultiply, type, x, in[1][(first_filter + channel) * taps.size() + tap]);
        out[number] = combined(form.combine, type, out[number], x);
      }
    }
  }
  Tensor latest = make_tensor(result, out);
  for (const Stroke& stroke : form.epilogue)
    latest = after(stroke, latest, {extras, operands.end()});
  return latest;
}

}  // namespace minitpu::compiler::windows

#include "compiler/windows/pooling.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/elements.h"
#include "compiler/windows/geometry.h"
#include "compiler/windows/sliding.h"

namespace minitpu::compiler::windows {

Shape pooled_shape(std::string_view operation, Value x, Value initial, const Shape& window,
                   const Slides& slides) {
  Shape shape = x.shape();
  check_slides(operation, slides, shape.size());
  const auto is_bad = [](std::int64_t size) { return size < 1 || size > INT32_MAX; };
  if (window.size() != shape.size() || std::ranges::any_of(window, is_bad))
    refuse(operation, "{} is no window for {}", window, to_string(x.type()));
  if (!initial.shape().empty())
    refuse(operation, "the initial value must be a scalar, not {}", to_string(initial.type()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = window_count(shape[axis], window[axis], slides[axis]);
  return shape;
}

std::optional<std::int64_t> still_axis(const Shape& shape, const Shape& window,
                                       const Slides& slides) {
  constexpr std::int64_t kFewestLanes = 3;
  constexpr std::int64_t kEnoughLanes = 16;  // More would not be worth turning the tensor.
  std::optional<std::int64_t> best;
  if (shape.size() > kMaxSpatialAxes + 1) return best;
  const auto lanes = [&](std::int64_t axis) { return std::min(shape[axis], kEnoughLanes); };
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Slide& slide = slides[axis];
    const bool is_still = window[axis] == 1 && slide.stride == 1 && slide.low == 0 &&
                          slide.high == 0 && slide.base_dilation == 1;
    if (is_still && lanes(axis) >= (best ? lanes(*best) : kFewestLanes)) best = axis;
  }
  return best;
}

Value pool(Value x, std::int64_t lane, const Shape& window, const Slides& slides, Op combine,
           double initial, const Axes& order) {
  const Shape shape = x.shape();
  const Axes others = other_axes({lane}, std::ssize(shape));
  Sliding form{.engine = Engine::kVector,
               .window = sizes_along(window, others),
               .result = x.element(),
               .order = {1, 2},
               .combine = combine,
               .initial = initial};
  for (const std::int64_t axis : others) form.slides.push_back(slides[axis]);
  for (const std::int64_t axis : order)
    form.order.push_back(axis == lane ? 0 : axis < lane ? axis + 3 : axis + 2);
  x = reshape(transpose(x, joined({lane}, others)),
              joined({shape[lane], 1, 1}, sizes_along(shape, others)));
  const Value pooled = slide(x, std::nullopt, std::move(form));
  const Shape sizes = pooled.shape();
  return reshape(pooled, {sizes.begin() + 2, sizes.end()});
}

Value relaid(Value x, std::int64_t lane, const Axes& order) {
  return pool(x, lane, Shape(order.size(), 1), Slides(order.size()), Op::kMaximum,
              lowest(x.element()), order);
}

}  // namespace minitpu::compiler::windows

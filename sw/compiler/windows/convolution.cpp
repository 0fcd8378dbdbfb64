#include <fmt/ranges.h>

#include "compiler/windows/geometry.h"
#include "compiler/windows/pooling.h"
#include "compiler/windows/products.h"
#include "compiler/windows/sliding.h"

namespace minitpu::compiler {
namespace windows {
namespace {

constexpr std::string_view kConvolution = "convolution";

void check_convolution(Value input, Value kernel, const Convolution& form) {
  const std::size_t spatial = form.input.spatial.size();
  const std::size_t rank = spatial + 2;
  if (input.shape().size() != rank || kernel.shape().size() != rank) {
    refuse(kConvolution, "{} and {} must both have {} axes", to_string(input.type()),
           to_string(kernel.type()), rank);
  }
  if (spatial > kMaxSpatialAxes)
    refuse(kConvolution, "has {} spatial axes; the limit is {}", spatial, kMaxSpatialAxes);
  const auto& [input_feature, output_feature, taps] = form.kernel;
  for (const Axes& axes : {joined({form.input.batch, form.input.feature}, form.input.spatial),
                           joined({input_feature, output_feature}, taps),
                           joined({form.output.batch, form.output.feature}, form.output.spatial)}) {
    if (axes.size() != rank || !are_axes(axes, std::ssize(axes)))
      refuse(kConvolution, "{} is no order of {} axes", axes, rank);
  }
  check_slides(kConvolution, form.slides, spatial);
  if (!form.reversed.empty() && form.reversed.size() != spatial)
    refuse(kConvolution, "needs a reversal for {} axes, not {}", spatial, form.reversed.size());

  const std::int64_t groups = std::max(form.feature_groups, form.batch_groups);
  if (std::min(form.feature_groups, form.batch_groups) != 1 || groups > INT32_MAX ||
      input.shape()[form.input.batch] % form.batch_groups != 0 ||
      input.shape()[form.input.feature] != kernel.shape()[input_feature] * form.feature_groups ||
      kernel.shape()[output_feature] % groups != 0) {
    refuse(kConvolution, "cannot convolve {} with {} in {} feature groups and {} batch groups",
           to_string(input.type()), to_string(kernel.type()), form.feature_groups,
           form.batch_groups);
  }
}

// Moves `groups` out of one of the first two axes, to the front.
Value grouped(Value x, std::int64_t axis, std::int64_t groups) {
  Shape shape = x.shape();
  shape[axis] /= groups;
  shape.insert(shape.begin() + axis, groups);
  return transpose(reshape(x, shape), joined({axis}, other_axes({axis}, std::ssize(shape))));
}

// Narrow groups would leave the MXU nearly empty, but side by side they fill the vector unit.
Engine engine_for(const Shape& input, const Shape& kernel) {
  const std::int64_t channels = kernel[2];
  const std::int64_t features = kernel[1];
  // The gradient of a depthwise kernel has a batch of 1, and sums over the images as its channels.
  const bool is_narrow = channels * features <= 4 || (input[1] == 1 && features <= 2);
  return input[0] > 1 && is_narrow ? Engine::kVector : Engine::kMxu;
}

Value convolve(Value input, Value kernel, const Convolution& form, const ProductOptions& options);

// The phases of a base dilation along the result's last axis would store one element at a time.
std::optional<Value> with_features_last(Value input, Value kernel, Convolution form,
                                        const ProductOptions& options) {
  constexpr std::int64_t kFewestFeatures = 8;
  const std::int64_t last = std::ssize(input.shape()) - 1;
  Axes& spatial = form.output.spatial;
  const auto axis = std::ranges::find(spatial, last);
  if (axis == spatial.end() || form.slides[axis - spatial.begin()].base_dilation == 1 ||
      kernel.shape()[form.kernel.output_feature] < kFewestFeatures || last > kMaxSpatialAxes) {
    return std::nullopt;
  }
  const Axes places =
      inverse(joined(other_axes({form.output.feature}, last + 1), {form.output.feature}));
  form.output = {places[form.output.batch], last, sizes_along(places, spatial)};
  const Value result = convolve(input, kernel, form, options);
  return result.type().elements() == 0 ? transpose(result, places) : relaid(result, last, places);
}

Value convolve(Value input, Value kernel, const Convolution& form, const ProductOptions& options) {
  check_convolution(input, kernel, form);
  if (const std::optional<Value> result = with_features_last(input, kernel, form, options))
    return *result;
  const std::int64_t groups = form.feature_groups * form.batch_groups;
  input = transpose(input, joined({form.input.batch, form.input.feature}, form.input.spatial));
  input = grouped(input, form.batch_groups > 1 ? 0 : 1, groups);
  kernel = transpose(
      kernel, joined({form.kernel.output_feature, form.kernel.input_feature}, form.kernel.spatial));
  kernel = grouped(kernel, 0, groups);

  Sliding sliding{.engine = engine_for(input.shape(), kernel.shape()), .slides = form.slides};
  Shape sizes{input.shape()[1], groups * kernel.shape()[1]};
  for (std::int64_t i = 0; i < std::ssize(form.slides); ++i) {
    sliding.window.push_back(kernel.shape()[3 + i]);
    sizes.push_back(window_count(input.shape()[3 + i], sliding.window[i], form.slides[i]));
    if (!form.reversed.empty() && form.reversed[i]) kernel = reverse(kernel, {3 + i});
  }
  const Axes order = inverse(joined({form.output.batch, form.output.feature}, form.output.spatial));
  for (const std::int64_t axis : order) {
    if (axis == 1) sliding.order.push_back(0);  // The group goes just before the feature.
    sliding.order.push_back(axis + 1);
  }
  const Shape shape = sizes_along(sizes, order);
  const Value zeros =
      broadcast(input.graph->scalar(options.result.value_or(input.element()), 0), shape);
  if (product(shape) == 0 || input.type().elements() == 0 || kernel.type().elements() == 0)
    return zeros;

  const auto once = [=](Value a, Value b, Type result) {
    Sliding typed = sliding;
    typed.result = result;
    if (typed.engine == Engine::kMxu)
      std::tie(a, b) = std::pair(before_rounding(a), before_rounding(b));
    return reshape(slide(a, b, std::move(typed)), shape);
  };
  return multiply(input, kernel,
                  {sliding.engine, shape, useful_macs(shape, kernel.shape(), form.slides), once},
                  options);
}

}  // namespace
}  // namespace windows

Value convolution(Value input, Value kernel, const Convolution& form,
                  const ProductOptions& options) {
  return windows::convolve(input, kernel, form, options);
}

}  // namespace minitpu::compiler

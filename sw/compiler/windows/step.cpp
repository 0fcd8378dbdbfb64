// How a tile's operands lie and move. engines.cpp computes with them.
#include "compiler/windows/step.h"

#include <algorithm>
#include <numeric>

namespace minitpu::compiler::windows {

Steps::Steps(const Config& config, const Sweep& sweep, const Cut& cut)
    : config_(config),
      sweep_(sweep),
      cut_(cut),
      grains_(find_grains()),
      depth_(find_depth()),
      input_(
          config, sweep.input.type, patch_strides(),
          {cut.packed_axes > 0 ? Order{} : Order{sweep.engine == Engine::kMxu ? kChannel : kGroup}},
          patch_sizes(cut.sizes), uncut_axes(true)),
      result_(config, sweep.result.type, sweep.result.strides, {{sweep.result_lane()}},
              result_sizes(cut.sizes), uncut_axes(false)),
      epilogue_(config, sweep, cut.sizes, uncut_axes(false)) {
  if (sweep.kernel) {
    kernel_.emplace(config, sweep.kernel->type, sweep.kernel->strides, kernel_demand(),
                    kernel_sizes(cut.sizes), uncut_axes(false));
  }
  bytes_ = {input_.bytes(), kernel_ ? kernel_->bytes() : Berth{}, result_.bytes()};
  if (cut.packed_axes > 0) bytes_.input = {packed_layout(cut.sizes).bytes, input_.bytes().home};
  if (sweep.engine == Engine::kVector) totals_bytes_ = totals_layout(cut.sizes).bytes;
}

bool Steps::is_packed(int axis) const {
  const int spatial = spatial_of(axis);
  return axis > kChannel && spatial < sweep_.spatial_axes() &&
         spatial >= sweep_.spatial_axes() - cut_.packed_axes;
}

PerAxis Steps::find_grains() const {
  PerAxis grains = kOnes;
  for (int i = 0; i < sweep_.spatial_axes(); ++i) {
    const Slide& slide = sweep_.slides[i];
    grains[position_axis(i)] = std::max<std::int64_t>(
        1, std::gcd(cut_.sizes[position_axis(i)] > 1 ? slide.stride : 0,
                    cut_.sizes[tap_axis(i)] > 1 ? slide.window_dilation : 0));
    // Small gaps cost less than a run for each element.
    const bool is_consecutive =
        std::abs(sweep_.input.strides[position_axis(i)]) == isa::byte_size(sweep_.input.type);
    if (is_consecutive && grains[position_axis(i)] <= 8) grains[position_axis(i)] = 1;
  }
  return grains;
}

PerAxis Steps::patch_strides() const {
  PerAxis strides;
  std::ranges::transform(sweep_.input.strides, grains_, strides.begin(), std::multiplies());
  return strides;
}

// In the input's own order, which gives the copies their longest runs.
Order Steps::find_depth() const {
  Order depth{kChannel};
  for (int i = 0; i < sweep_.spatial_axes(); ++i) {
    if (is_packed(tap_axis(i))) depth.push_back(tap_axis(i));
  }
  std::ranges::sort(depth, {}, [&](int axis) {
    const std::int64_t stride = sweep_.input.strides[axis == kChannel ? axis : axis - 1];
    return std::tuple(cut_.sizes[axis] == 1, std::abs(stride), axis);
  });
  return depth;
}

bool Steps::pushes_transposed() const {
  return cut_.sizes[depth_[0]] > 1 &&
         sweep_.kernel->strides[depth_[0]] == isa::byte_size(sweep_.kernel->type);
}

Demand Steps::kernel_demand() const {
  if (sweep_.engine == Engine::kVector) return {{kGroup}};
  if (pushes_transposed()) return {depth_};
  return {{kFeature}, depth_.size() > 1 ? depth_ : Order{}};
}

std::bitset<kAxes> Steps::uncut_axes(bool of_input) const {
  std::bitset<kAxes> uncut;
  for (int axis = 0; axis < kAxes; ++axis) uncut[axis] = cut_.sizes[axis] == sweep_.sizes[axis];
  for (int i = 0; of_input && i < sweep_.spatial_axes(); ++i) {
    const int axis = position_axis(i);
    uncut[axis] = uncut[axis] && uncut[tap_axis(i)] && sweep_.slides[i].low == 0 &&
                  grains_[axis] == 1 && patch_sizes(cut_.sizes)[axis] <= sweep_.input_sizes[i];
  }
  return uncut;
}

PerAxis Steps::patch_sizes(const PerAxis& tile) const {
  PerAxis sizes = tile;
  sizes[kFeature] = 1;
  for (int i = 0; i < sweep_.spatial_axes(); ++i) {
    const Slide& slide = sweep_.slides[i];
    const int axis = position_axis(i);
    const std::int64_t reach =
        (tile[axis] - 1) * slide.stride + (tile[tap_axis(i)] - 1) * slide.window_dilation;
    sizes[axis] = reach / grains_[axis] + 1;
    sizes[tap_axis(i)] = 1;
  }
  return sizes;
}

void Steps::apply_slide(Layout& patch, int spatial) const {
  const Slide& slide = sweep_.slides[spatial];
  const int axis = position_axis(spatial);
  patch.strides[tap_axis(spatial)] = patch.strides[axis] * (slide.window_dilation / grains_[axis]);
  patch.strides[axis] *= slide.stride / grains_[axis];
}

PerAxis Steps::packed_sizes(const PerAxis& tile) const {
  PerAxis sizes = patch_sizes(tile);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (is_packed(axis)) sizes[axis] = tile[axis];
  }
  return sizes;
}

Layout Steps::packed_layout(const PerAxis& tile) const {
  return lay_out(config_, sweep_.input.type, packed_sizes(tile), sweep_.input.strides, {depth_});
}

Layout Steps::input_layout(const PerAxis& tile) const {
  Layout layout = cut_.packed_axes == 0 ? input_.layout(patch_sizes(tile)) : packed_layout(tile);
  for (int i = 0; i < sweep_.spatial_axes() - cut_.packed_axes; ++i) apply_slide(layout, i);
  return layout;
}

void Steps::load_input(Commands& commands, const Tile& tile, const Berth& berth) const {
  if (sweep_.combine == isa::VectorOp::kMove) return;
  Tile corner = tile;
  for (int i = 0; i < sweep_.spatial_axes(); ++i) {
    const Slide& slide = sweep_.slides[i];
    Position& first = corner.first[position_axis(i)];
    first = first * slide.stride + tile.first[tap_axis(i)] * slide.window_dilation + -slide.low;
  }
  Block block = block_at(sweep_.input, corner, patch_sizes(tile.sizes));
  for (int i = 0; i < sweep_.spatial_axes(); ++i) {
    const int axis = position_axis(i);
    const auto reached = [&](std::int64_t index) {
      const std::int64_t distance = std::max<std::int64_t>(0, index - corner.first[axis].constant);
      return std::min(ceil_div(distance, grains_[axis]), block.sizes[axis]);
    };
    block.begin[axis] = reached(0);
    block.end[axis] = reached(sweep_.input_sizes[i]);
  }
  if (cut_.packed_axes == 0) {
    input_.load(commands, block, berth, sweep_.initial);
    return;
  }
  input_.load(commands, block, {berth.stage}, sweep_.initial);
  Layout patch = input_.layout(block.sizes);
  for (int i = sweep_.spatial_axes() - cut_.packed_axes; i < sweep_.spatial_axes(); ++i)
    apply_slide(patch, i);
  const Layout packed = packed_layout(tile.sizes);
  commands.copy(berth.stage + patch.first, berth.home + packed.first,
                isa::byte_size(sweep_.input.type),
                loops_over(packed_sizes(tile.sizes), patch.strides, packed.strides));
}

void Steps::load_kernel(Commands& commands, const Tile& tile, const Berth& berth) const {
  if (kernel_)
    kernel_->load(commands, block_at(*sweep_.kernel, tile, kernel_sizes(tile.sizes)), berth);
}

void Steps::store_result(Commands& commands, const Tile& tile, const Berth& berth) const {
  result_.store(commands, block_at(sweep_.result, tile, result_sizes(tile.sizes)), berth);
}

}  // namespace minitpu::compiler::windows

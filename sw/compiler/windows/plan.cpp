#include "compiler/windows/plan.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

namespace minitpu::compiler::windows {
namespace {

constexpr double kMaxCommandsInStep = 256;
constexpr std::int64_t kMaxHeldBlocks = 64;
constexpr double kRoundTripCycles = 400;  // From a buffer's last use until it is free again.
// Among plans of like speed, prefer less code and less work.
constexpr double kCyclesForCommand = 3;
constexpr double kShareOfHiddenWork = 0.015;

// Rates all ways to walk and buffer one cut.
class Rating {
 public:
  Rating(const Config& config, const Sweep& sweep, const Cut& cut, const Steps& steps)
      : cut_(cut), steps_(steps) {
    Tile middle{.sizes = cut.sizes};
    for (int axis = 0; axis < kAxes; ++axis) {
      const std::int64_t tiles = ceil_div(sweep.sizes[axis], cut.sizes[axis]);
      middle.first[axis] = (tiles - 1) / 2 * cut.sizes[axis];
      (axis == kGroup     ? groups_
       : axis == kFeature ? features_
       : is_pixel(axis)   ? pixels_
                          : shares_) *= static_cast<double>(tiles);
      const std::int64_t unit = fills_lanes(sweep, axis) ? config.lanes : 1;
      fullness_ *= static_cast<double>(ceil_div(sweep.sizes[axis], unit)) /
                   static_cast<double>(tiles * ceil_div(cut.sizes[axis], unit));
    }
    Commands commands(config);
    steps.load_input(commands, middle, {});
    input_ = commands.take_cost();
    steps.load_kernel(commands, middle, {});
    kernel_ = commands.take_cost();
    steps.compute(commands, middle, {}, false, false);
    compute_ = commands.take_cost();
    const std::size_t extras = sweep.extras.size();
    for (std::size_t i = 0; i < extras; ++i) steps.epilogue().load_extra(commands, i, middle, {});
    steps.epilogue().apply(commands, cut.sizes, {.extras = std::vector<std::int64_t>(extras)});
    steps.store_result(commands, middle, {});
    store_ = commands.take_cost();
  }

  static bool fills_lanes(const Sweep& sweep, int axis) {
    return sweep.engine == Engine::kMxu ? axis == kChannel || axis == kFeature : axis == kGroup;
  }

  [[nodiscard]] Plan best(std::int64_t vmem_bytes) const {
    Plan best{.cycles = HUGE_VAL};
    if (commands_in_step() > kMaxCommandsInStep) return best;
    for (const bool features_outer : {false, true}) {
      for (const int held : {0, 1, 2, 3}) {
        for (const int buffers : {2, 3}) {
          const Plan plan = rated(features_outer, (held & 1) != 0, (held & 2) != 0, buffers);
          if (plan.cycles < best.cycles && vmem_taken(steps_, plan.buffers) <= vmem_bytes)
            best = plan;
        }
      }
    }
    return best;
  }

 private:
  struct Traffic {
    double loads = 0;
    Berth buffers;
  };

  [[nodiscard]] double commands_in_step() const {
    return input_.commands + kernel_.commands + compute_.commands + store_.commands;
  }
  [[nodiscard]] double steps() const { return groups_ * features_ * pixels_ * shares_; }

  static Berth buffers_for(double blocks, double wanted) {
    return {std::llround(std::min(wanted, blocks)), blocks > 1 ? 2 : 1};
  }

  // An operand has `tiles` of its own. It is held if its blocks stay until they are next used.
  [[nodiscard]] Traffic traffic(double tiles, bool is_outer, bool is_held, double buffers) const {
    const double distance = is_outer ? shares_ : tiles * shares_;
    if (is_held && distance <= kMaxHeldBlocks) buffers = std::max(buffers, distance);
    const double loads = distance <= buffers ? groups_ * tiles * shares_ : steps();
    return {loads, buffers_for(loads, buffers)};
  }

  [[nodiscard]] Plan rated(bool features_outer, bool hold_input, bool hold_kernel,
                           double buffers) const {
    const Traffic input = traffic(pixels_, !features_outer, hold_input, buffers);
    const Traffic kernel = traffic(features_, features_outer, hold_kernel, buffers);
    const Berth results = buffers_for(steps() / shares_, buffers);

    const Cost always = compute_.plus(store_, 1 / shares_);
    const auto step_cycles = [&](const Cost& loads) {
      const Cost all = always.plus(loads);
      const double longest_wait = std::max(loads.serial(), store_.serial() / shares_);
      return std::max(all.overlapped(),
                      (longest_wait + compute_.serial() + kRoundTripCycles) / buffers) +
             kShareOfHiddenWork * all.serial() + kCyclesForCommand * all.commands;
    };
    const double both = input.loads * kernel.loads / steps();
    const double walk = both * step_cycles(input_.plus(kernel_)) +
                        (input.loads - both) * step_cycles(input_) +
                        (kernel.loads - both) * step_cycles(kernel_) +
                        (steps() - input.loads - kernel.loads + both) * step_cycles({});
    const double ends = input_.serial() + kernel_.serial() + store_.serial();
    return {.cut = cut_,
            .features_outer = features_outer,
            .buffers = {input.buffers, kernel.buffers, results},
            .commands_in_step = always.plus(input_, input.loads / steps())
                                    .plus(kernel_, kernel.loads / steps())
                                    .commands,
            .cycles = walk * fullness_ + ends};
  }

  Cut cut_;
  const Steps& steps_;
  double groups_ = 1, features_ = 1, pixels_ = 1, shares_ = 1;  // Tiles.
  double fullness_ = 1;                                         // Of the average tile.
  Cost input_, kernel_, compute_, store_;
};

// About 1, 2, 3, 4, 6, 8, 12 and so on units, evened out over the extent.
std::vector<std::int64_t> tile_sizes(std::int64_t extent, std::int64_t unit) {
  std::vector<std::int64_t> sizes;
  const std::int64_t units = ceil_div(extent, unit);
  for (std::int64_t n = 1; n < 2 * units && n * unit <= kMaxTileSide;
       n += std::max<std::int64_t>(1, std::bit_floor<std::uint64_t>(n) / 2)) {
    const std::int64_t size = std::min(extent, ceil_div(units, ceil_div(units, n)) * unit);
    if (sizes.empty() || sizes.back() != size) sizes.push_back(size);
  }
  return sizes;
}

// There are too many cuts to try them all. So it climbs from the smallest, changing the size along
// one axis while that helps, and otherwise along two.
class Search {
 public:
  Search(const Config& config, std::int64_t vmem_bytes, const Sweep& sweep, int packed_axes)
      : config_(config), vmem_bytes_(vmem_bytes), sweep_(sweep), packed_axes_(packed_axes) {
    for (int axis = 0; axis < kAxes; ++axis) {
      ladders_[axis] =
          tile_sizes(sweep.sizes[axis], Rating::fills_lanes(sweep, axis) ? config.lanes : 1);
      if (ladders_[axis].size() > 1) free_.push_back(axis);
    }
  }

  Plan run() {
    consider({});
    for (std::optional<PerAxis> last; last != best_rungs_;) {
      const PerAxis from = last.emplace(best_rungs_);
      for (const int axis : free_) {
        for (const int by : {-1, 1, 2}) consider(moved(from, axis, by));
      }
      if (from != best_rungs_) continue;
      for (const int up : free_) {
        consider(moved(from, up, std::ssize(ladders_[up])));
        for (const int other : free_) {
          for (const auto& [by, other_by] : {std::pair{1, -1}, {1, 1}, {2, -1}, {1, -2}, {2, -2}})
            consider(moved(moved(from, up, by), other, other_by));
        }
      }
    }
    return best_;
  }

 private:
  [[nodiscard]] PerAxis moved(PerAxis rungs, int axis, std::int64_t by) const {
    rungs[axis] = std::clamp<std::int64_t>(rungs[axis] + by, 0, std::ssize(ladders_[axis]) - 1);
    return rungs;
  }

  void consider(const PerAxis& rungs) {
    if (!tried_.insert(rungs).second) return;
    Cut cut{.packed_axes = packed_axes_};
    for (int axis = 0; axis < kAxes; ++axis) cut.sizes[axis] = ladders_[axis][rungs[axis]];
    const Steps steps(config_, sweep_, cut);
    if (!steps.is_possible() || vmem_taken(steps, {{1, 1}, {1, 1}, {1, 1}}) > vmem_bytes_) return;
    const Plan plan = Rating(config_, sweep_, cut, steps).best(vmem_bytes_);
    if (plan.cycles >= best_.cycles) return;
    best_ = plan;
    best_rungs_ = rungs;
  }

  const Config& config_;
  std::int64_t vmem_bytes_;
  const Sweep& sweep_;
  int packed_axes_;
  std::array<std::vector<std::int64_t>, kAxes> ladders_;
  Order free_;
  std::set<PerAxis> tried_;
  PerAxis best_rungs_{};
  Plan best_{.cycles = HUGE_VAL};
};

}  // namespace

std::int64_t vmem_taken(const Steps& steps, const Buffering& buffers) {
  const auto taken = [](const Berth& bytes, const Berth& count) {
    return bytes.home * count.home + bytes.stage * count.stage;
  };
  const Buffering& bytes = steps.bytes();
  const Epilogue& epilogue = steps.epilogue();
  std::int64_t total = taken(bytes.input, buffers.input) + taken(bytes.kernel, buffers.kernel) +
                       taken(bytes.result, buffers.result) + steps.totals_bytes() +
                       taken({epilogue.sums_bytes()}, buffers.result) + epilogue.scratch_bytes();
  for (const Route& extra : epilogue.extras()) total += taken(extra.bytes(), buffers.result);
  return total;
}

Plan choose_plan(const Config& config, std::int64_t vmem_bytes, const Sweep& sweep) {
  Plan best = Search(config, vmem_bytes, sweep, 0).run();
  const std::int64_t channels = sweep.sizes[kChannel];
  const bool wastes_lanes = 8 * channels < 7 * round_up(channels, config.lanes);
  for (int packed = 1;
       sweep.engine == Engine::kMxu && wastes_lanes && packed <= sweep.spatial_axes(); ++packed) {
    if (sweep.sizes[tap_axis(sweep.spatial_axes() - packed)] == 1) continue;
    const Plan plan = Search(config, vmem_bytes, sweep, packed).run();
    if (plan.cycles < best.cycles) best = plan;
  }
  if (std::isinf(best.cycles)) throw std::logic_error("not even the smallest tile fits VMEM");
  return best;
}

}  // namespace minitpu::compiler::windows

#include "compiler/windows/commands.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/backend/timing.h"

namespace minitpu::compiler::windows {
namespace {

constexpr double kCyclesToStartRun = 0.5;   // Device memory likes long runs.
constexpr double kCyclesToStartCopy = 150;  // It waits for the reads before it.

bool continues(const Loop& inner, const Loop& outer) {
  return inner.count * outer.count <= kMaxTileSide &&
         std::ranges::equal(inner.strides, outer.strides, {},
                            [&](std::int64_t stride) { return stride * inner.count; });
}

}  // namespace

std::int64_t trips(const Loops& loops) {
  std::int64_t total = 1;
  for (const Loop& loop : loops) total *= loop.count;
  return total;
}

Loops merged(Loops loops) {
  std::erase_if(loops, [](const Loop& loop) { return loop.count == 1; });
  for (std::size_t inner = 0; inner < loops.size();) {
    const auto outer = std::ranges::find_if(loops, [&](const Loop& loop) {
      return &loop != &loops[inner] && continues(loops[inner], loop);
    });
    if (outer == loops.end()) {
      ++inner;
      continue;
    }
    loops[inner].count *= outer->count;
    loops.erase(outer);
    inner = 0;
  }
  return loops;
}

Loop take_longest(Loops& loops) {
  if (loops.empty()) return {};
  const auto longest = std::ranges::max_element(loops, {}, &Loop::count);
  const Loop loop = *longest;
  loops.erase(longest);
  return loop;
}

Cost Cost::plus(const Cost& other, double times) const {
  Cost sum = *this;
  for (std::size_t unit = 0; unit < busy.size(); ++unit) sum.busy[unit] += other.busy[unit] * times;
  sum.bus += other.bus * times;
  sum.commands += other.commands * times;
  return sum;
}

double Cost::serial() const { return std::accumulate(busy.begin(), busy.end(), 0.0); }

double Cost::overlapped() const {
  return std::max({std::ranges::max(busy), bus * (1 + kTurnLoss), commands * kIssueCycles});
}

Cost Commands::take_cost() { return std::exchange(cost_, {}); }

void Commands::each(const Loops& loops,
                    const std::function<Task(const Offsets&, std::int64_t)>& make) {
  const std::int64_t total = trips(loops);
  if (tasks_ == nullptr) {
    const Task task = make({}, total / 2);
    cost_.busy[isa::index(task.unit)] += static_cast<double>(task.cycles * total);
    cost_.bus += static_cast<double>(task.bus_cycles * total);
    cost_.commands += static_cast<double>(total);
    return;
  }
  for (std::int64_t trip = 0; trip < total; ++trip) {
    Offsets offsets{};
    std::int64_t rest = trip;
    for (const Loop& loop : loops) {
      for (std::size_t i = 0; i < offsets.size(); ++i)
        offsets[i] += rest % loop.count * loop.strides[i];
      rest /= loop.count;
    }
    tasks_->push_back(make(offsets, trip));
  }
}

template <typename Command>
void Commands::transfer(decltype(Command::op) op, Offsets first, std::int64_t bytes, Loops loops,
                        const Place* device) {
  if (trips(loops) == 0) return;
  constexpr bool kIsLoad = Command::kUnit == isa::Unit::kLoad;
  const bool is_fill = kIsLoad && static_cast<isa::LoadOp>(op) == isa::LoadOp::kFill;
  // The side that gains most from rising addresses.
  const std::size_t leading = kIsLoad && device != nullptr ? 0 : 1;
  for (Loop& loop : loops) {
    if (loop.strides[leading] >= 0) continue;
    for (std::size_t side = 0; side < 2; ++side) {
      first[side] += (loop.count - 1) * loop.strides[side];
      loop.strides[side] *= -1;
    }
  }
  const auto pace = [&](const Loop& loop) { return loop.strides[leading]; };
  std::ranges::sort(loops, {}, pace);
  for (Loop& loop : loops) {
    if (loop.strides[1] == bytes && (is_fill || loop.strides[0] == bytes))
      bytes *= std::exchange(loop.count, 1);
  }
  loops = merged(std::move(loops));
  std::array<Loop, 3> own{take_longest(loops), take_longest(loops), take_longest(loops)};
  std::ranges::sort(own, {},
                    [&](const Loop& loop) { return std::pair(loop.count == 1, pace(loop)); });

  const std::int64_t runs = own[0].count * own[1].count * own[2].count;
  const auto all_runs = static_cast<double>(runs * trips(loops));
  if (device != nullptr) {
    cost_.bus += kCyclesToStartRun * all_runs;
  } else if (!is_fill) {
    // A run that spans two rows is read in two parts.
    const double spans = std::min(1.0, 2.0 * static_cast<double>(bytes) / config_.row_bytes());
    cost_.busy[isa::index(Command::kUnit)] += kCyclesToStartCopy + spans * all_runs;
  }
  each(loops, [&](const Offsets& offsets, std::int64_t) {
    Command command{.op = op,
                    .src = field(first[0] + offsets[0]),
                    .src_stride0 = stride_of(own[0], 0),
                    .src_stride1 = stride_of(own[1], 0),
                    .src_stride2 = stride_of(own[2], 0),
                    .dst = field(first[1] + offsets[1]),
                    .dst_stride0 = stride_of(own[0], 1),
                    .dst_stride1 = stride_of(own[1], 1),
                    .dst_stride2 = stride_of(own[2], 1),
                    .bytes = field(bytes),
                    .count0 = field(own[0].count),
                    .count1 = field(own[1].count),
                    .count2 = field(own[2].count)};
    if constexpr (kIsLoad) {
      if (device == nullptr) return make_task(config_, command);
    }
    (kIsLoad ? command.src : command.dst) = 0;
    return make_task(config_, command, *device + (first[leading] + offsets[leading]));
  });
}

void Commands::read(const Place& from, std::int64_t to, std::int64_t bytes, Loops loops) {
  transfer<isa::LoadCommand>(isa::LoadOp::kRead, {0, to}, bytes, std::move(loops), &from);
}

void Commands::write(std::int64_t from, const Place& to, std::int64_t bytes, Loops loops) {
  transfer<isa::StoreCommand>(isa::StoreOp::kWrite, {from, 0}, bytes, std::move(loops), &to);
}

void Commands::copy(std::int64_t from, std::int64_t to, std::int64_t bytes, Loops loops) {
  transfer<isa::LoadCommand>(isa::LoadOp::kCopy, {from, to}, bytes, std::move(loops), nullptr);
}

void Commands::fill(std::uint32_t pattern, std::int64_t to, std::int64_t bytes, Loops loops) {
  for (Loop& loop : loops) loop.strides[0] = 0;
  transfer<isa::LoadCommand>(isa::LoadOp::kFill, {pattern, to}, bytes, std::move(loops), nullptr);
}

}  // namespace minitpu::compiler::windows

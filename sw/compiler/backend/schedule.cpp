#include "compiler/backend/schedule.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <ranges>

#include "compiler/backend/timing.h"

namespace minitpu::compiler {
namespace {

using isa::Unit;

// A task waits for one this far back in another queue, conflict or none, to keep the search linear.
constexpr int kSearchDepth = 512;

bool conflict(const Task& a, const Task& b) {
  if (a.is_barrier || b.is_barrier) return true;
  for (const Footprint& x : a.footprints) {
    for (const Footprint& y : b.footprints) {
      if (conflict(x, y)) return true;
    }
  }
  return false;
}

// The latest task of `queue` after `known` that `task` has to wait for.
TaskId latest_conflict(const Tasks& tasks, const std::vector<TaskId>& queue, TaskId known,
                       const Task& task) {
  int depth = 0;
  for (const TaskId other : std::views::reverse(queue)) {
    if (other <= known) break;
    if (++depth == kSearchDepth || conflict(tasks[other], task)) return other;
  }
  return kNoTask;
}

// The tasks of this chip that stand for those of the others, which run the same code or its like.
struct Remote {
  TaskId twin = kNoTask;  // It signals what this task waits for.
  // The latest signal of each queue before it. Were they issued later, a full queue could keep
  // two chips from ever issuing what the other waits for.
  TaskByUnit signals = kNoTasks;
};

std::map<TaskId, Remote> find_remote_signals(const Tasks& tasks) {
  std::map<TaskId, Remote> waits;
  std::map<std::uint32_t, std::deque<TaskId>> unanswered;
  TaskByUnit latest = kNoTasks;
  for (TaskId id = 0; id < std::ssize(tasks); ++id) {
    const Task& task = tasks[id];
    if (task.is_barrier) unanswered.clear();
    if (task.remote_wait) {
      std::deque<TaskId>& signals = unanswered[*task.remote_wait];
      waits[id] = {signals.empty() ? kNoTask : signals.front(), latest};
      if (!signals.empty()) signals.pop_front();
    }
    if (task.remote_signal)
      unanswered[*task.remote_signal].push_back(latest[isa::index(task.unit)] = id);
  }
  return waits;
}

}  // namespace

void find_dependences(Tasks& tasks) {
  std::array<std::vector<TaskId>, isa::kUnitCount> queues;
  // For each task: the latest task of each queue that is known to be done when it starts.
  std::vector<TaskByUnit> done(tasks.size(), kNoTasks);
  for (TaskId id = 0; id < std::ssize(tasks); ++id) {
    Task& task = tasks[id];
    std::vector<TaskId>& own = queues[isa::index(task.unit)];
    TaskByUnit& known = done[id];
    if (!own.empty()) known = done[own.back()];

    TaskByUnit needed = kNoTasks;
    for (unsigned unit = 0; unit < isa::kUnitCount; ++unit) {
      if (&queues[unit] != &own)
        needed[unit] = latest_conflict(tasks, queues[unit], known[unit], task);
    }
    // Latest first, since only a later task can imply an earlier one.
    std::ranges::sort(needed, std::greater());
    task.after = kNoTasks;
    for (const TaskId other : needed) {
      if (other == kNoTask) break;
      const unsigned unit = isa::index(tasks[other].unit);
      if (other <= known[unit]) continue;
      task.after[unit] = known[unit] = other;
      std::ranges::transform(known, done[other], known.begin(), std::ranges::max);
    }
    own.push_back(id);
  }
}

std::int64_t rehearse(Tasks& tasks) {
  struct Queue {
    std::vector<TaskId> waiting;  // The next one is last.
    std::int64_t free = 0;
  };
  std::array<Queue, isa::kUnitCount> queues;
  for (auto id = static_cast<TaskId>(tasks.size()); id-- > 0;) {
    queues[isa::index(tasks[id].unit)].waiting.push_back(id);
  }
  std::vector<std::int64_t> finish(tasks.size(), INT64_MAX);
  const std::map<TaskId, Remote> remotes = find_remote_signals(tasks);
  const auto ready_at = [&](const Queue& queue) {
    if (queue.waiting.empty()) return INT64_MAX;
    std::int64_t cycle = queue.free;
    const Task& task = tasks[queue.waiting.back()];
    for (const TaskId other : task.after) {
      if (other != kNoTask) cycle = std::max(cycle, finish[other]);
    }
    if (!task.remote_wait) return cycle;
    const Remote& remote = remotes.at(queue.waiting.back());
    for (const TaskId other : remote.signals) {
      if (other != kNoTask && finish[other] == INT64_MAX) return INT64_MAX;
    }
    return remote.twin == kNoTask ? cycle
                                  : std::max(cycle, finish[remote.twin] + kRemoteSignalCycles);
  };

  std::int64_t issued = kFirstFetchCycles;
  std::int64_t started = 0;
  std::int64_t bus_free = 0;
  std::int64_t end = 0;
  for (std::size_t left = tasks.size(); left > 0; --left) {
    Queue& queue = *std::ranges::min_element(queues, {}, ready_at);
    const TaskId id = queue.waiting.back();
    Task& task = tasks[id];
    issued += kIssueCycles;
    task.start = started = std::max({ready_at(queue), issued, started + 1});
    queue.free = task.start + task.cycles;
    std::int64_t turn_wait = 0;
    if (task.bus_cycles > 0) {
      const Queue& opposite =
          queues[isa::index(task.unit == Unit::kLoad ? Unit::kStore : Unit::kLoad)];
      const bool meets = opposite.free != 0 && task.start < opposite.free + latency(task.unit);
      turn_wait = meets ? kTurnCycles : 0;
      bus_free = std::max(task.start, bus_free) +
                 std::llround(static_cast<double>(task.bus_cycles) * (meets ? 1 + kTurnLoss : 1));
      queue.free = std::max(queue.free, bus_free);
    }
    finish[id] = queue.free + latency(task.unit) + turn_wait;
    end = std::max(end, finish[id]);
    queue.waiting.pop_back();
  }
  return end;
}

}  // namespace minitpu::compiler

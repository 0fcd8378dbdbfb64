// Turns loop nests of any depth into commands, or only adds up what those would cost.
#pragma once

#include <functional>

#include "compiler/backend/place.h"
#include "compiler/backend/task.h"

namespace minitpu::compiler::windows {

using Offsets = std::array<std::int64_t, 4>;  // Bytes, for each operand of a command.

struct Loop {
  std::int64_t count = 1;
  Offsets strides{};
};
using Loops = std::vector<Loop>;

std::int64_t trips(const Loops& loops);
// Drops loops of one trip, and joins those that continue each other.
Loops merged(Loops loops);
// Removes the first of the longest loops. Without any, it gives one of one trip.
Loop take_longest(Loops& loops);

constexpr std::uint32_t field(std::int64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::int32_t stride_of(const Loop& loop, std::size_t operand) {
  return loop.count == 1 ? 0 : static_cast<std::int32_t>(loop.strides[operand]);
}

struct Cost {
  std::array<double, isa::kUnitCount> busy{};
  double bus = 0;
  double commands = 0;

  [[nodiscard]] Cost plus(const Cost& other, double times = 1) const;
  // The cycles if the units work one after another, and side by side.
  [[nodiscard]] double serial() const;
  [[nodiscard]] double overlapped() const;
};

class Commands {
 public:
  // With no `tasks`, it only counts.
  explicit Commands(const Config& config, Tasks* tasks = nullptr)
      : config_(config), tasks_(tasks) {}

  Cost take_cost();

  // One task for each trip. The first loop is the innermost.
  void each(const Loops& loops, const std::function<Task(const Offsets&, std::int64_t trip)>& make);

  // These move `bytes` in each trip. Strides 0 and 1 are those of source and destination.
  void read(const Place& from, std::int64_t to, std::int64_t bytes, Loops loops);
  void write(std::int64_t from, const Place& to, std::int64_t bytes, Loops loops);
  void copy(std::int64_t from, std::int64_t to, std::int64_t bytes, Loops loops);
  void fill(std::uint32_t pattern, std::int64_t to, std::int64_t bytes, Loops loops);

 private:
  template <typename Command>
  void transfer(decltype(Command::op) op, Offsets first, std::int64_t bytes, Loops loops,
                const Place* device);

  const Config& config_;
  Tasks* tasks_;
  Cost cost_;
};

}  // namespace minitpu::compiler::windows

#include "sim/checker/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/error.h"

namespace minitpu::sim {
namespace {

using isa::Cause;
using isa::Unit;

}  // namespace

Checker::Checker(const Config& config, model::Memory& memory, Code code, unsigned chip,
                 const model::Place& place)
    : memory_(memory),
      model_(config, memory, code.base, code.bytes, place),
      chip_(chip),
      arrivals_(config.row_bytes()) {
  for (Progress& unit : units_) unit.streams = WriteStream::for_each_space(config);
  model_.observe(this);
}

void Checker::on_write(Unit unit, model::Space space, std::uint64_t address,
                       std::span<const std::uint8_t> data) {
  Progress& progress = units_[index(unit)];
  progress.streams[static_cast<unsigned>(space)].expect(progress.started, address, data);
}

void Checker::receive(const model::Message& message) {
  model_.receive(message);
  arrivals_.expect(message);
}

void Checker::signalled(Route route, isa::Sync sync) {
  if (sync.count == 0) return;
  if (const Arrivals::Problem problem = arrivals_.signalled(route, sync)) fail(*problem);
  model_.signal(sync);
}

void Checker::check_all_arrived() {
  if (const Arrivals::Problem problem = arrivals_.finish()) fail(*problem);
}

void Checker::started(Unit unit) {
  Progress& progress = units_[index(unit)];
  if (!model_.start_command(unit)) {
    fail(unit, progress.started, "the RTL started it before it was issued or its waits could pass");
  }
  ++progress.started;
}

void Checker::start_instruction() {
  Progress& scalar = units_[index(Unit::kScalar)];
  if (scalar.started > scalar.finished) return;
  instruction_pc_ = model_.scalar_pc();
  if (!model_.step_scalar() || model_.halted()) {
    fail(Unit::kScalar, scalar.started,
         "the RTL went on, but the model waits, traps or halts here");
  }
  ++scalar.started;
}

void Checker::wrote(const Write& write) {
  if (write.route) {
    if (const auto problem = arrivals_.wrote(*write.route, write.address, write.data))
      fail(*problem);
    ++checked_writes_;
    return;
  }
  if (write.unit == Unit::kScalar) start_instruction();
  // What a unit leaves behind is undefined once it is bound to trap.
  if (model_.trap(write.unit).cause != Cause::kNone) return;
  Progress& progress = units_[index(write.unit)];
  WriteStream& stream = progress.streams[static_cast<unsigned>(write.space)];
  if (const auto mismatch = stream.match(write.address, write.data, progress.started - 1)) {
    fail(write.unit, mismatch->command, mismatch->what);
  }
  ++checked_writes_;
}

void Checker::check_nothing_owed(Unit unit) {
  const Progress& progress = units_[index(unit)];
  if (model_.trap(unit).cause != Cause::kNone) return;
  for (const WriteStream& stream : progress.streams) {
    if (const auto mismatch = stream.finish(progress.finished)) {
      fail(unit, mismatch->command, mismatch->what);
    }
  }
}

void Checker::finished(Unit unit) {
  check_nothing_owed(unit);
  std::uint64_t& command = units_[index(unit)].finished;
  if (!model_.finish_command(unit)) {
    fail(unit, command, "the RTL finished it, but in the model it traps or never started");
  }
  ++command;
}

void Checker::retired(std::uint32_t pc) {
  start_instruction();
  std::uint64_t& instruction = units_[index(Unit::kScalar)].finished;
  if (pc != instruction_pc_) {
    fail(Unit::kScalar, instruction, fmt::format("the RTL is at PC {:#x} instead", pc));
  }
  check_nothing_owed(Unit::kScalar);
  ++instruction;
}

void Checker::hung() {
  const std::string what = fmt::format("the RTL has done nothing for {} cycles", kHangCycles);
  for (unsigned unit = 1; unit < isa::kUnitCount; ++unit) {
    if (units_[unit].started == units_[unit].finished) continue;
    fail(static_cast<Unit>(unit), units_[unit].finished, what);
  }
  instruction_pc_ = model_.scalar_pc();
  fail(Unit::kScalar, units_[index(Unit::kScalar)].finished, what);
}

// What the model does next on that unit, in the words of a report; empty if it halts.
std::string Checker::model_ending(Unit unit) {
  bool goes_on = unit == Unit::kScalar && model_.step_scalar();
  if (model_.halted()) return "";
  if (model_.trap(unit).cause != Cause::kNone) return model_.listing().describe(model_.trap(unit));
  for (unsigned queue = 1; queue < isa::kUnitCount; ++queue) {
    goes_on = goes_on || units_[queue].started > units_[queue].finished ||
              model_.start_command(static_cast<Unit>(queue));
  }
  return goes_on ? "goes on" : "deadlock:" + model_.listing().describe(model_.waiters());
}

std::string Checker::ended(const Ending& ending) {
  const model::Listing& listing = model_.listing();
  const Cause cause = ending.trap.cause;
  std::string waiters = listing.describe(ending.waiters);
  std::string rtl;
  if (cause != Cause::kNone) {
    rtl = cause == Cause::kDeadlock ? "deadlock:" + waiters : listing.describe(ending.trap);
  }
  // The model knows of neither the host nor the wires.
  if (cause != Cause::kStopped && cause != Cause::kDeadLink) {
    if (const std::string model = model_ending(ending.trap.unit); rtl != model) {
      fail(fmt::format("the run ends differently\n  RTL: {}\n  model: {}",
                       rtl.empty() ? "halt" : rtl, model.empty() ? "halt" : model));
    }
  }
  if (cause == Cause::kNone || cause == Cause::kDeadlock) return waiters;
  throw RunError(fmt::format("cycle {}: {}", cycle_, rtl));
}

void Checker::compare_memory(const model::Memory& rtl_memory) {
  for (const model::Memory* side : {&rtl_memory, &std::as_const(memory_)}) {
    for (const std::uint64_t page : side->written_pages()) {
      const auto rtl = rtl_memory.read(page, model::Memory::kPageBytes);
      const auto model = memory_.read(page, model::Memory::kPageBytes);
      if (std::ranges::equal(rtl, model)) continue;
      const auto [rtl_byte, model_byte] = std::ranges::mismatch(rtl, model);
      fail(fmt::format("at the end, device memory {:#x} holds {:#04x}, and the model's {:#04x}",
                       page + (rtl_byte - rtl.begin()), *rtl_byte, *model_byte));
    }
  }
}

void Checker::fail(Unit unit, std::uint64_t command, const std::string& what) {
  const std::optional<std::uint32_t> pc =
      unit == Unit::kScalar ? instruction_pc_ : model_.command_pc(unit, command);
  if (!pc) fail(fmt::format("{}, with no command in progress: {}", name(unit), what));
  fail(fmt::format("{} {} of {}: {}", unit == Unit::kScalar ? "instruction" : "command", command,
                   model_.listing().describe(unit, *pc), what));
}

void Checker::fail(const std::string& what) const {
  throw MismatchError(fmt::format("mismatch on chip {} at cycle {}: {}", chip_, cycle_, what));
}

}  // namespace minitpu::sim

#include "model/races.h"

#include <fmt/format.h>

#include <algorithm>

namespace minitpu::model {
namespace {

using isa::Unit;

constexpr Track kScalar = index(Unit::kScalar);
constexpr Track kLoad = index(Unit::kLoad);
constexpr std::uint32_t kMemoryBlockBytes = 1024;

}  // namespace

RaceDetector::RaceDetector(const Config& config, const Listing& listing, std::uint64_t code_base,
                           std::uint64_t code_bytes)
    : listing_(listing),
      code_base_(code_base),
      code_end_(code_base + code_bytes),
      row_bytes_(config.row_bytes()),
      vmem_(config.row_bytes()),
      memory_(kMemoryBlockBytes),
      accumulator_written_(config.accumulator_rows),
      waiters_(config.semaphores) {
  begin(Unit::kScalar, 0, 0);
}

void RaceDetector::begin(Unit unit, std::uint32_t pc, std::uint32_t issuer) {
  step_ = order_.begin(unit, issuer);
  pc_ = pc;
  pcs_[index(unit)].push_back(pc);
}

void RaceDetector::wait(isa::Sync sync) {
  if (sync.count == 0) return;
  const FirstWait first = waiters_[sync.semaphore].value_or(FirstWait{step_.track, pc_});
  waiters_[sync.semaphore] = first;
  if (first.track != step_.track) {
    complain("race", fmt::format("waits on s{}, as does {}; a semaphore has one waiter",
                                 sync.semaphore, describe({{first.track}, first.pc})));
  }
  order_.wait(sync);
}

void RaceDetector::scalar_wait(std::uint32_t pc, isa::Sync sync) {
  begin(Unit::kScalar, pc, 0);
  wait(sync);
}

void RaceDetector::scalar_signal(isa::Sync sync) {
  order_.signal(step_, sync);
  begin(Unit::kScalar, pc_, 0);
}

std::uint32_t RaceDetector::issue() {
  begin(Unit::kScalar, pc_, 0);
  return step_.number - 1;
}

void RaceDetector::start_scalar(std::uint32_t pc) {
  step_ = {kScalar, static_cast<std::uint32_t>(pcs_[kScalar].size())};
  pc_ = pc;
}

void RaceDetector::start_command(Unit unit, std::uint32_t pc, const isa::Fields& fields,
                                 std::uint32_t issuer) {
  begin(unit, pc, issuer);
  wait(isa::Sync::unpack(fields[isa::kWaitSlot]));
  wait(isa::Sync::unpack(fields[isa::kWait2Slot]));
  order_.signal(step_, isa::Sync::unpack(fields[isa::kSignalSlot]));
  order_.signal(step_, isa::Sync::unpack(fields[isa::kSignal2Slot]));
}

void RaceDetector::start_message(const Message& message) {
  step_ = order_.arrive(message.send);
  if (message.is_end()) order_.signal(step_, isa::Sync::unpack(message.send.command.remote_signal));
}

void RaceDetector::read(Space space, std::uint64_t address, std::size_t bytes) {
  if (space == Space::kAccumulators) {
    for (auto row = address / row_bytes_; row * row_bytes_ < address + bytes; ++row) {
      if (accumulator_written_[row] || complaint_) continue;
      complain("undefined", fmt::format("reads accumulator row {} before any write to it", row));
    }
    return;
  }
  shadow(space).update(address, bytes, false, [&](std::uint64_t at, History& history) {
    if (history.write.number == 0) {
      if (space == Space::kVmem && !complaint_) {
        complain("undefined", fmt::format("reads VMEM {:#x} before any write to it", at));
      }
    } else if (history.write.track != step_.track) {
      conflict(history.write, true, history, space, at, false);
    } else if (history.write.number == step_.number && step_.track != kScalar && !complaint_) {
      complain("race", fmt::format("reads its own result at {} {:#x}", name(space), at));
    }
    history.reads[step_.track] = step_.number;
    if (step_.track == kScalar) history.scalar_pc = pc_;
  });
}

void RaceDetector::write(Space space, std::uint64_t address, std::size_t bytes) {
  if (space == Space::kAccumulators) {
    for (auto row = address / row_bytes_; row * row_bytes_ < address + bytes; ++row) {
      accumulator_written_[row] = true;
    }
    return;
  }
  if (space == Space::kMemory && address < code_end_ && address + bytes > code_base_) {
    complain("race", "writes over the running program");
  }
  shadow(space).update(address, bytes, true, [&](std::uint64_t at, History& history) {
    if (history.write.track != step_.track) conflict(history.write, true, history, space, at, true);
    for (unsigned unit = 0; unit < isa::kUnitCount; ++unit) {
      if (unit == step_.track || history.reads[unit] == 0) continue;
      conflict({unit, history.reads[unit]}, false, history, space, at, true);
    }
    if (step_.track == kLoad && history.reads[kLoad] == step_.number) {
      complain("race", fmt::format("copies over its own source at VMEM {:#x}", at));
    }
    history = {.write = step_, .scalar_pc = pc_};
  });
}

void RaceDetector::conflict(Step earlier, bool earlier_writes, const History& history, Space space,
                            std::uint64_t address, bool writes) {
  if (earlier.number == 0) return;
  if (step_.track >= required_.size()) required_.resize(step_.track + 1);
  std::vector<std::uint32_t>& required = required_[step_.track];
  if (earlier.track >= required.size()) required.resize(earlier.track + 1);
  if (earlier.number <= required[earlier.track]) return;
  required[earlier.track] = earlier.number;
  std::uint32_t earlier_pc = history.scalar_pc;
  if (earlier.track != kScalar && !Order::is_arrival(earlier)) {
    earlier_pc = pcs_[earlier.track][earlier.number - 1];
  }
  conflicts_.push_back(
      {{earlier, earlier_pc, earlier_writes}, {step_, pc_, writes}, space, address});
}

std::string RaceDetector::describe(const Access& access) const {
  if (Order::is_arrival(access.step)) return model::describe(order_.send_of(access.step));
  return listing_.describe(static_cast<Unit>(access.step.track), access.pc);
}

void RaceDetector::complain(std::string_view kind, const std::string& what) {
  if (!complaint_) complaint_ = fmt::format("{}: {} {}", kind, describe({step_, pc_}), what);
}

bool RaceDetector::refine() {
  const bool learnt = order_.refine();
  std::erase_if(conflicts_, [&](const Conflict& pair) {
    return order_.before(pair.earlier.step, pair.later.step);
  });
  return learnt;
}

std::optional<std::string> RaceDetector::race() const {
  if (conflicts_.empty()) return std::nullopt;
  const auto line = [&](const Access& access) {
    return fmt::format("{} {} it", describe(access), access.is_write ? "writes" : "reads");
  };
  const Conflict& race = conflicts_.front();
  return fmt::format("race on {}{} {:#x}, with no semaphore between:\n  {}\n  {}", listing_.owner(),
                     name(race.space), race.address, line(race.earlier), line(race.later));
}

}  // namespace minitpu::model

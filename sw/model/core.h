#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/listing.h"
#include "model/races.h"
#include "model/scalar.h"
#include "model/storage.h"

namespace minitpu::model {

class WriteObserver {
 public:
  virtual ~WriteObserver() = default;
  virtual void on_write(isa::Unit unit, Space space, std::uint64_t address,
                        std::span<const std::uint8_t> data) = 0;
};

// The golden model of one run on one TensorCore. It is untimed: a caller may advance the units in
// any order, as the checker does to follow the RTL, or leave that to run_to_end().
class Core : private AccessListener {
 public:
  // Throws InputError if the code is misplaced.
  Core(const Config& config, Memory& memory, std::uint32_t code_base, std::uint32_t code_bytes);

  // Each returns false if the unit is blocked, has nothing to do, or is held by its trap.
  bool step_scalar();
  bool start_command(isa::Unit unit);   // Takes its waits and makes all its writes.
  bool finish_command(isa::Unit unit);  // Signals for the oldest started command.

  // Goes on until the first trap, a deadlock or `halt`, or for that many scalar instructions.
  // Returns false if that limit stopped it.
  bool run_to_end(std::uint64_t instruction_limit = UINT64_MAX);

  [[nodiscard]] bool halted() const { return halted_; }
  [[nodiscard]] std::uint32_t scalar_pc() const { return pc_; }
  [[nodiscard]] const Trap& trap(isa::Unit unit) const { return traps_[index(unit)]; }
  [[nodiscard]] std::vector<Waiter> waiters() const;
  [[nodiscard]] const Listing& listing() const { return listing_; }

  // The PC of a queue's command, counted from 0, if it was issued and has not finished.
  [[nodiscard]] std::optional<std::uint32_t> command_pc(isa::Unit unit, std::uint64_t number) const;

  // A race, or a read of something undefined, in the run so far.
  std::optional<std::string> race_report() { return races_.report(); }
  // After run_to_end(): throws RunError unless the run halted with no race.
  void check_outcome();

  void observe(WriteObserver* observer) { observer_ = observer; }

 private:
  struct Command {
    isa::Fields fields;
    std::uint32_t pc;
    std::uint32_t issuer;
  };
  struct Queue {
    std::deque<Command> commands;  // The started ones come first.
    std::size_t started = 0;
    std::uint64_t finished = 0;
    std::uint64_t faulting = UINT64_MAX;  // The command that trapped.
  };

  bool step(const isa::ScalarInstruction& instruction, std::uint32_t next_pc);
  bool issue(const isa::CommandInstruction& command, const isa::Decoded& decoded);
  [[nodiscard]] std::optional<std::uint32_t> unmet_wait(const isa::Fields& fields) const;
  [[nodiscard]] const Trap* first_trap() const;

  void on_read(Space space, std::uint64_t address, std::size_t bytes) override;
  void on_write(Space space, std::uint64_t address, std::span<const std::uint8_t> data) override;

  Storage storage_;
  Listing listing_;
  RaceDetector races_;
  WriteObserver* observer_ = nullptr;
  Registers registers_{};
  std::uint32_t pc_ = 0;
  bool halted_ = false;
  std::vector<std::uint32_t> semaphores_;
  std::array<Queue, isa::kUnitCount> queues_;
  std::array<Trap, isa::kUnitCount> traps_;
  isa::Unit running_ = isa::Unit::kScalar;
};

}  // namespace minitpu::model

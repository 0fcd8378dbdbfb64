#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "sim/axi/memory.h"
#include "sim/axi/protocol_checker.h"
#include "sim/axi/write_monitor.h"
#include "verif/common/engine_bench.h"
#include "verif/common/region.h"

namespace minitpu::verif {

// One DMA engine between VMEM and an AxiMemory, with its bus under the protocol checker. It also
// checks at every cycle that bus_idle_o tells the truth, and that no burst starts after a halt.
class DmaBench {
 public:
  static constexpr std::uint32_t kRandomBytes = 128 << 10;  // At each end of device memory.

  DmaBench(isa::Unit unit, const Config& config);

  // Also checks what device memory holds at the end, or that the bus falls idle after a fault.
  template <typename Command>
  EngineBench::Outcome run(const std::vector<Command>& commands) {
    const EngineBench::Outcome outcome = engine_.run(commands);
    outcome.fault == isa::Cause::kNone ? check_memory() : drain();
    return outcome;
  }

  enum class Interruption : std::uint8_t { kStop, kReset };

  // Interrupts the commands after so many cycles, and resets: for a stop, once the bus is idle.
  template <typename Command>
  void interrupt(const std::vector<Command>& commands, Interruption how, unsigned cycles) {
    interruption_ = how;
    interrupt_at_ = engine_.simulation().cycle() + cycles;
    try {
      engine_.run(commands);
      FAIL("the commands ended before the interruption");
    } catch (const Interrupted&) {
      reset();
    }
  }

  void reset();

  // Without arguments: no stalls, and no refresh.
  void set_timing(unsigned vmem_stall_percent = 0,
                  sim::AxiMemoryOptions options = {.max_refresh_cycles = 0});
  void set_random_timing(Random& random);

  EngineBench& engine() { return engine_; }
  model::Memory& memory() { return memory_; }
  [[nodiscard]] Region vmem_input() const { return {0, config_.vmem_bytes / 2}; }
  [[nodiscard]] Region vmem_output() const { return {vmem_input().end(), vmem_input().size}; }

  // Since the bench was made.
  [[nodiscard]] unsigned bursts() const { return bursts_; }
  [[nodiscard]] unsigned beats() const { return beats_; }
  [[nodiscard]] unsigned most_bytes_in_flight() const { return most_beats_ * config_.axi_bytes; }

 private:
  struct Interrupted {};
  static constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();

  void drive();
  void sample();
  void drain();
  void check_memory();

  Config config_;
  EngineBench engine_;
  model::Memory memory_;
  std::optional<sim::AxiReadPort> read_;
  std::optional<sim::AxiWritePort> write_;
  sim::AxiMemory subordinate_;
  sim::AxiProtocolChecker checker_;
  std::optional<sim::AxiWriteMonitor> monitor_;
  std::optional<sim::AxiAddressChannel> address_;
  sim::Signal address_ready_, stop_, fault_, bus_idle_;

  Interruption interruption_ = Interruption::kStop;
  std::uint64_t interrupt_at_ = kNever;
  bool halted_ = false;
  bool address_stalled_ = false;
  unsigned idle_cycles_ = 0;  // Since a halt.
  unsigned bursts_ = 0;
  unsigned beats_ = 0;
  unsigned read_beats_ = 0;
  unsigned most_beats_ = 0;
};

// A command in terms that suit both engines: `far` is device memory, or the source of a copy.
struct Move {
  std::uint32_t far = 0;
  std::uint32_t near = 0;
  std::uint32_t bytes = 0;
  std::uint32_t count = 1;
  std::int32_t far_stride = 0;
  std::int32_t near_stride = 0;

  [[nodiscard]] isa::LoadCommand load(isa::LoadOp op) const {
    return {.op = op,
            .src = far,
            .src_stride0 = far_stride,
            .dst = near,
            .dst_stride0 = near_stride,
            .bytes = bytes,
            .count0 = count};
  }
  [[nodiscard]] isa::StoreCommand store() const {
    return {.op = isa::StoreOp::kWrite,
            .src = near,
            .src_stride0 = near_stride,
            .dst = far,
            .dst_stride0 = far_stride,
            .bytes = bytes,
            .count0 = count};
  }
};

// Runs the moves as reads of the load engine, or as writes of the store engine.
EngineBench::Outcome run_moves(DmaBench& bench, isa::Unit unit, const std::vector<Move>& moves);
EngineBench::Outcome run_moves(DmaBench& bench, isa::LoadOp op, const std::vector<Move>& moves);

}  // namespace minitpu::verif

// Runs the rest of the test once for each DMA engine, as `unit`.
#define FOR_EACH_ENGINE(unit)                                                            \
  const auto unit = GENERATE(::minitpu::isa::Unit::kLoad, ::minitpu::isa::Unit::kStore); \
  INFO("engine " << ::minitpu::isa::name(unit))

#include "sim/chip.h"

namespace minitpu::sim {
namespace {

using isa::Register;

constexpr std::uint32_t kControlStart = 1;
constexpr std::uint32_t kControlStop = 2;
constexpr std::uint32_t kStatusMemoryReady = 4;
constexpr std::uint32_t kUnitWaits = 1U << 31;

}  // namespace

Chip::Chip(const Config& config, const SimulationOptions& options)
    : simulation_({.top = "tapped_chip", .config = config}, options),
      memory_(config.memory_bytes()),
      tap_(simulation_, config),
      host_(simulation_, [this](const std::function<void()>& sample) { run_cycle(&sample); }),
      interrupt_(simulation_.port("irq_o")) {
  const auto port = [&](std::string_view name) { return simulation_.port(name); };
  port("use_sdram_i").set(config.memory == MemoryKind::kSdram ? 1 : 0);
  if (config.memory == MemoryKind::kHbm2) {
    hbm_.emplace(config, memory_, port("phy_o"), port("phy_i"), options.seed);
  } else {
    sdram_.emplace(SdramOptions{.part = sdram_part(config), .seed = options.seed}, memory_,
                   port("sdram_o"), port("sdram_i"));
  }
  reset();
}

void Chip::reset() {
  simulation_.reset();
  if (axi_memory_) axi_memory_->reset();
  if (hbm_) hbm_->reset();
  if (sdram_) sdram_->reset();
  tap_.reset();
  while ((host_.read(Register::kStatus) & kStatusMemoryReady) == 0) tick();
}

void Chip::set_memory_options(const AxiMemoryOptions& options) {
  if (!sdram_) return;
  const auto port = [&](std::string_view name) { return simulation_.port(name); };
  // Besides its data, an answer on the read channel has an ID and five more bits.
  const unsigned bytes = (port("axi_read_i").width() - kAxiIdBits - 5) / 8;
  port("use_sdram_i").set(0);
  axi_memory_.emplace(memory_, AxiReadPort(port("axi_read_o"), port("axi_read_i"), bytes),
                      AxiWritePort(port("axi_write_o"), port("axi_write_i"), bytes), options);
}

void Chip::run_cycle(const std::function<void()>* sample) {
  if (axi_memory_) axi_memory_->drive();
  if (hbm_) hbm_->drive();
  if (sdram_) sdram_->drive();
  simulation_.settle();
  tap_.sample();
  if (axi_memory_) axi_memory_->sample();
  if (hbm_) hbm_->sample();
  if (sdram_) sdram_->sample();
  if (sample != nullptr) (*sample)();
  simulation_.clock();
}

void Chip::start(std::uint32_t code_base, std::uint32_t code_bytes) {
  host_.write(Register::kCodeBase, code_base);
  host_.write(Register::kCodeSize, code_bytes);
  host_.write(Register::kControl, kControlStart);
}

void Chip::stop() { host_.write(Register::kControl, kControlStop); }

Ending Chip::ending() {
  const std::uint32_t trap = host_.read(Register::kTrap);
  Ending ending{{static_cast<isa::Cause>(trap & 0xf), static_cast<isa::Unit>(trap >> 4),
                 host_.read(Register::kTrapPc)}};
  if (ending.trap.cause != isa::Cause::kDeadlock) return ending;
  for (unsigned unit = 0; unit < isa::kUnitCount; ++unit) {
    const std::uint32_t wait = host_.read(Register::kUnitWait, unit);
    if ((wait & kUnitWaits) == 0) continue;
    ending.waiters.push_back(
        {static_cast<isa::Unit>(unit), host_.read(Register::kUnitPc, unit), wait & ~kUnitWaits});
  }
  return ending;
}

RunStats Chip::counters() {
  RunStats stats;
  for (unsigned counter = 0; counter < isa::kCounterCount; ++counter) {
    const std::uint64_t low = host_.read(Register::kCounter, 2 * counter);
    const std::uint64_t high = host_.read(Register::kCounter, 2 * counter + 1);
    stats.counters[counter] = high << 32 | low;
  }
  return stats;
}

}  // namespace minitpu::sim

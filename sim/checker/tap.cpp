#include "sim/checker/tap.h"

namespace minitpu::sim {
namespace {

using isa::Unit;
using model::Space;

// Far longer than any wait for memory.
constexpr std::uint64_t kHangCycles = 100000;

template <typename Visit>
void for_each_unit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<Unit>(std::countr_zero(bits)));
}

}  // namespace

Tap::Tap(const Simulation& chip, const Config& config)
    : running_(chip.port("tap_running_o")),
      reading_(chip.port("tap_reading_o")),
      started_(chip.port("tap_started_o")),
      finished_(chip.port("tap_finished_o")),
      pc_(chip.port("tap_pc_o")),
      register_(chip.port("tap_register_o")),
      register_value_(chip.port("tap_register_value_o")),
      writing_(chip.port("tap_writing_o")),
      vmem_writes_{{chip.port("tap_scalar_write_o"), config},
                   {chip.port("tap_mxu_write_o"), config},
                   {chip.port("tap_vector_write_o"), config},
                   {chip.port("tap_load_write_o"), config}},
      accumulator_write_(chip.port("tap_accumulator_write_o"), config, config.accumulator_rows),
      read_port_(chip.port("tap_read_request_o"), chip.port("tap_read_response_o"),
                 config.axi_bytes),
      write_port_(chip.port("tap_write_request_o"), chip.port("tap_write_response_o"),
                  config.axi_bytes),
      protocol_(read_port_, write_port_),
      memory_writes_(write_port_, [this](std::uint64_t address, auto data) {
        if (checker_ != nullptr && running_) report({Unit::kStore, Space::kMemory, address, data});
      }) {}

void Tap::reset() {
  protocol_.reset();
  memory_writes_.reset();
}

void Tap::sample() {
  protocol_.sample();
  memory_writes_.sample();
  if (checker_ == nullptr) return;
  if (running_) report_units();
  if (++idle_cycles_ > kHangCycles) checker_->hung(kHangCycles);
}

void Tap::report_units() {
  // A queue's place is free before the scalar unit can fill it, and writes precede their end.
  for_each_unit(started_.get(), [&](Unit unit) { checker_->started(unit); });
  for_each_unit(writing_.get(),
                [&](Unit unit) { report(unit, Space::kVmem, vmem_writes_[index(unit)]); });
  if (accumulator_write_.valid) report(Unit::kMxu, Space::kAccumulators, accumulator_write_);
  for_each_unit(finished_.get(), [&](Unit unit) {
    if (unit != Unit::kScalar) {
      checker_->finished(unit);
      return;
    }
    if (register_) report({unit, Space::kRegisters, 4 * register_.get(), register_value_.bytes()});
    checker_->retired(pc_.get());
  });
  if (reading_ || finished_) idle_cycles_ = 0;
}

void Tap::report(Unit unit, Space space, const VmemWritePort& port) {
  const std::uint64_t address = port.address();
  for_each_run(port.mask, port.data.bytes(),
               [&](unsigned offset, auto data) { report({unit, space, address + offset, data}); });
}

void Tap::report(const Write& write) {
  idle_cycles_ = 0;
  tamper_ ? tamper_(write, *checker_) : checker_->wrote(write);
}

}  // namespace minitpu::sim

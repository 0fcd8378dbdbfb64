#include "sim/checker/tap.h"

namespace minitpu::sim {
namespace {

using isa::Unit;
using model::Space;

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
      remote_writing_(chip.port("tap_remote_writing_o")),
      remote_signalling_(chip.port("tap_remote_signalling_o")),
      remote_signal_(chip.port("tap_remote_signal_o")),
      remote_route_(chip.port("tap_remote_route_o")),
      remote_write_(chip.port("tap_remote_write_o"), config),
      still_(chip.port("tap_still_o")),
      links_up_(chip.port("tap_links_up_o")),
      links_dead_(chip.port("tap_links_dead_o")),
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

void Tap::sample(std::uint64_t cycle) {
  if (checker_ != nullptr) checker_->set_cycle(cycle);
  protocol_.sample();
  memory_writes_.sample();
  if (checker_ == nullptr) return;
  if (remote_writing_ || remote_signalling_) report_arrivals();
  if (running_) report_units();
  ++idle_cycles_;
}

// These go on after the chip has halted.
void Tap::report_arrivals() {
  Signal bits = remote_route_;
  const auto turn = static_cast<std::int32_t>(bits.take(4).get() ^ 8) - 8;
  const auto hops = static_cast<std::int32_t>(bits.take(3).get());
  const Route route{isa::kPorts[bits.get()], hops, turn};
  if (remote_writing_) report(route.port, Space::kVmem, remote_write_, route);
  if (remote_signalling_) checker_->signalled(route, isa::Sync::unpack(remote_signal_.get()));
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

void Tap::report(Unit unit, Space space, const VmemWritePort& port, std::optional<Route> route) {
  const std::uint64_t address = port.address();
  for_each_run(port.mask, port.data.bytes(), [&](unsigned offset, auto data) {
    report({unit, space, address + offset, data, route});
  });
}

void Tap::report(const Write& write) {
  idle_cycles_ = 0;
  tamper_ ? tamper_(write, *checker_) : checker_->wrote(write);
}

}  // namespace minitpu::sim

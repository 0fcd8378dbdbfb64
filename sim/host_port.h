#pragma once

#include <cstdint>
#include <functional>

#include "numerics/random.h"
#include "runtime/pod_protocol.h"
#include "sim/rtl/simulation.h"

namespace minitpu::sim {

// The host's side of the AXI4-Lite port. It offers address and data in either order, takes its
// time over responses, and drives noise where nothing is valid.
class HostPort final : public HostRegisters {
 public:
  struct Response {
    bool okay = false;
    std::uint32_t data = 0;
  };

  // `run_cycle` simulates one cycle, and calls its argument once the outputs have settled.
  using RunCycle = std::function<void(const std::function<void()>& sample)>;
  HostPort(const Simulation& simulation, RunCycle run_cycle);

  Response try_read(std::uint32_t address);
  Response try_write(std::uint32_t address, std::uint32_t data, unsigned strobe = 0xf);

  // These throw std::runtime_error at an error response.
  std::uint32_t read(isa::Register base, unsigned word = 0) override;
  void write(isa::Register target, std::uint32_t data) override;

 private:
  HostPort(Signal request, Signal response, RunCycle run_cycle);
  void wait_until(const std::function<bool()>& finished);
  void rest();

  Signal w_data_, ar_addr_, aw_addr_, w_strb_, r_ready_, ar_valid_, b_ready_, w_valid_, aw_valid_;
  Signal r_data_, r_resp_, b_resp_, r_valid_, ar_ready_, b_valid_, w_ready_, aw_ready_;
  RunCycle run_cycle_;
  Random random_{1};  // Not the run's seed, so that a run starts on the same cycle with any.
};

}  // namespace minitpu::sim

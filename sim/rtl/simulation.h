#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sim/rtl/builder.h"
#include "sim/rtl/design.h"
#include "sim/rtl/signal.h"

namespace minitpu::sim {

struct SimulationOptions {
  std::uint32_t seed = 1;  // Picks the power-up state of every register and memory.
  std::string waves;       // An FST file to write, if any.
};

// A Verilated module with the clock `clk_i`, and perhaps the reset `rst_ni`. A cycle is: set the
// inputs, settle(), read the outputs, clock(). A failed RTL assertion throws RunError.
class Simulation {
 public:
  Simulation(const DesignSpec& spec, const SimulationOptions& options);
  Simulation(std::string name, std::unique_ptr<Design> design);

  [[nodiscard]] bool has_port(std::string_view name) const;
  [[nodiscard]] Signal port(std::string_view name) const;
  [[nodiscard]] std::uint64_t cycle() const { return cycle_; }

  void settle() { eval(false); }
  void clock() {
    eval(true);
    ++cycle_;
  }
  void tick() {
    settle();
    clock();
  }

  // Holds `rst_ni` low for one cycle.
  void reset();

 private:
  void eval(bool clock_level);

  std::string top_;
  std::unique_ptr<Design> design_;
  Signal clock_;
  std::uint64_t cycle_ = 0;
};

}  // namespace minitpu::sim

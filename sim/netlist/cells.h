// The ECP5 cells that Yosys maps to, with the pad and PLL behaviour of sim/board/*.sv.
#pragma once

#include <memory>
#include <span>

#include "sim/netlist/blif.h"

namespace minitpu::sim {

using Levels = std::span<const std::uint8_t>;  // By net.

// Bit n of a cell's value is the level of outputs[n].
class Cell {
 public:
  virtual ~Cell() = default;

  [[nodiscard]] virtual std::uint64_t value(Levels levels) const = 0;
  // Returns true if the next edge may change the state even with the same inputs.
  virtual bool on_edge(Levels /*levels*/, bool /*rising*/) { return false; }

  std::vector<Net> inputs;  // Those that the value follows at once.
  std::vector<Net> outputs;
  std::vector<Net> clocked_inputs;
  Net clock = kLowNet;
  bool both_edges = false;
};

// Throws InputError for a type, or a mode of one, that is not modelled.
std::unique_ptr<Cell> make_cell(const BlifCell& cell);

}  // namespace minitpu::sim

#pragma once

#include <memory>
#include <string>

#include "sim/rtl/design.h"

namespace minitpu::sim {

// Simulates the ECP5 netlist of board_top, with the ports of sim/board/simulated_board.sv. It
// evaluates only the cells whose inputs change: Verilator would take many minutes to compile them.
std::unique_ptr<Design> read_netlist(const std::string& blif_path);

}  // namespace minitpu::sim

// The C++ end of the StableHLO importer. minitpu/importer/graph.py writes the bytes, and describes
// them. Both ends are built together, so the format has no version and is never saved.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/graph.h"
#include "isa/topology.h"

namespace minitpu::jax {

// Throws InputError, which gives the user's source line if an operation is at fault.
compiler::Graph read_graph(std::span<const std::uint8_t> bytes, const Topology& topology);

}  // namespace minitpu::jax

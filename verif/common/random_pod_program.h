#pragma once

#include <vector>

#include "isa/executable.h"
#include "isa/topology.h"

namespace minitpu::verif {

struct RandomPodProgram {
  Executable executable;
  std::vector<std::vector<Tensor>> inputs;  // By chip.
};

// A program without races or deadlocks in which each chip has code of its own: sends of any shape
// by any route, among loads and vector work on the same data. The output is all that data.
RandomPodProgram random_pod_program(const Config& config, Topology topology, std::uint64_t seed);

}  // namespace minitpu::verif

#pragma once

#include <memory>

#include "sim/open_pod.h"
#include "sim/rtl/simulation.h"

namespace minitpu {

// The Verilated chip with its memory model, checked against the golden model. The first use of a
// preset builds its simulator.
std::unique_ptr<Device> make_rtl_device(const Config& config,
                                        const sim::SimulationOptions& options = {});
std::unique_ptr<Pod> make_rtl_pod(const Config& config, Topology topology,
                                  const PodOptions& options);

}  // namespace minitpu

#pragma once

#include <memory>

#include "runtime/pod.h"

namespace minitpu {

// The golden model as a device: untimed, and it reports races.
std::unique_ptr<Device> make_model_device(const Config& config);
std::unique_ptr<Pod> make_model_pod(const Config& config, Topology topology);

}  // namespace minitpu

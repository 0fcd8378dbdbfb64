#include "sim/open_pod.h"

#include <fmt/format.h>

#include "runtime/model_device.h"
#include "sim/rtl_device.h"

namespace minitpu {

void check_pod(const Config& config, Topology topology, const PodOptions& options) {
  topology.require_ports(config);
  if (options.backend != "rtl" && options.backend != "model") {
    throw InputError(fmt::format("backend {:?} is neither rtl nor model", options.backend));
  }
}

std::unique_ptr<Pod> open_pod(const Config& config, Topology topology, const PodOptions& options) {
  check_pod(config, topology, options);
  if (options.backend == "model") return make_model_pod(config, topology);
  return make_rtl_pod(config, topology, options);
}

}  // namespace minitpu

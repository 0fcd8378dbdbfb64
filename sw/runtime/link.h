#pragma once

#include <vector>

#include "isa/config.h"
#include "isa/executable.h"

namespace minitpu {

// Throws InputError if the executable was made for another preset.
void require_preset(const Executable& executable, const Config& config);
void require_topology(const Executable& executable, const Topology& topology);

// The code as it lies in device memory when the buffers are at these addresses.
Bytes linked_code(const Executable& executable, const std::vector<std::uint32_t>& addresses);

}  // namespace minitpu

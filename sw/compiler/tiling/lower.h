#pragma once

#include <functional>

#include "compiler/backend/task.h"
#include "compiler/tiling/tiling.h"

namespace minitpu::compiler {

using PlaceOf = std::function<Place(NodeId)>;

// Appends the tasks of every tile. They use tiling.vmem_bytes() of VMEM from `vmem_base` on.
void lower(const Tiling& tiling, const PlaceOf& place_of, std::int64_t vmem_base, Tasks& tasks);

}  // namespace minitpu::compiler

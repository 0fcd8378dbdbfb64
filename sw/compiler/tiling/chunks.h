#pragma once

#include "compiler/backend/program.h"
#include "compiler/tiling/lower.h"

namespace minitpu::compiler {

// Appends a kernel's tasks. One with very many tiles becomes scalar loops around a chunk of them,
// so that the time to compile it does not grow with its size.
void lower_in_chunks(Program& program, const Tiling& tiling, const PlaceOf& place_of);

}  // namespace minitpu::compiler

#pragma once

#include "compiler/graph.h"

namespace minitpu::compiler {

// The same elements, from which nothing computed is merged with work on `x` itself. That is what
// lets a backward pass compute again what the forward pass did, rather than keep it in memory.
Value optimization_barrier(Value x);

}  // namespace minitpu::compiler

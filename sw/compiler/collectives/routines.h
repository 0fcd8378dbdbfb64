// The collectives as routines of a graph. Each takes one dense tensor, and gives one.
#pragma once

#include "compiler/collectives/exchange.h"
#include "compiler/collectives/rings.h"

namespace minitpu::compiler {

Value call_rings(Value x, const RingWork& work, const Shape& result);
// Blocks that no move reaches are zeros with `fills`, and undefined without.
Value call_exchange(Value x, const Exchange& exchange, const Shape& result, bool fills = false);

}  // namespace minitpu::compiler

// Chooses how a sweep is cut, walked and buffered.
#pragma once

#include "compiler/windows/step.h"

namespace minitpu::compiler::windows {

struct Plan {
  Cut cut;
  bool features_outer = false;  // All pixels go by for one tile of features before the next.
  Buffering buffers;
  double commands_in_step = 1;
  double cycles = 0;
};

Plan choose_plan(const Config& config, std::int64_t vmem_bytes, const Sweep& sweep);

std::int64_t vmem_taken(const Steps& steps, const Buffering& buffers);

}  // namespace minitpu::compiler::windows

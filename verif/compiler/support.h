// What the compiler's tests share.
#pragma once

#include <string>

#include "compiler/compile.h"
#include "runtime/run.h"
#include "verif/common/bench.h"
#include "verif/compiler/random_graph.h"

namespace minitpu::verif {

compiler::Value input(compiler::Graph& graph, const Shape& shape,
                      isa::Type element = isa::Type::kF32);

// The device memory that it needs between its kernels.
std::int64_t scratch_bytes(const Executable& executable);

// What one pass prints.
std::string printed(const compiler::Graph& graph, const Config& config, std::string_view pass);

void check_outputs(const std::vector<Tensor>& outputs, const RandomGraph& example);

// Compiles and runs the example, and checks it against the evaluator.
RunStats check_on(Device& device, const RandomGraph& example);

// The same on the golden model, with small whole numbers for inputs.
Executable check_exactly(const compiler::Graph& graph, const Config& config);

}  // namespace minitpu::verif

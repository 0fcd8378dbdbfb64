// The benchmarks that bench.cpp lists.
#pragma once

#include "cli/bench.h"
#include "compiler/graph.h"

namespace minitpu::cli {

struct MatmulShape {
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
};

// bf16 × bf16 → f32.
compiler::Graph matmul_graph(const MatmulShape& shape);
// Uniform between -2 and 2, for each parameter.
std::vector<Tensor> random_inputs(const compiler::Graph& graph, std::uint64_t seed);

BenchResult bench_matmul(Device& device, std::uint64_t seed, const MatmulShape& shape);
BenchResult bench_vector_add(Device& device, std::uint64_t seed);
BenchResult bench_softmax(Device& device, std::uint64_t seed);
BenchResult bench_layernorm(Device& device, std::uint64_t seed);
BenchResult bench_attention(Device& device, std::uint64_t seed);

BenchResult bench_memory_read(Device& device, std::uint64_t seed);
BenchResult bench_memory_write(Device& device, std::uint64_t seed);
BenchResult bench_memory_copy(Device& device, std::uint64_t seed);
BenchResult bench_hbm_random(Device& device, std::uint64_t seed);

BenchResult bench_sim_speed(Device& device, std::uint64_t seed);

}  // namespace minitpu::cli

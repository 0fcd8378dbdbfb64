// The vector commands for one step of one tile.
#pragma once

#include <span>
#include <vector>

#include "compiler/backend/task.h"
#include "compiler/tiling/kernel.h"

namespace minitpu::compiler {

// An operand or a result, as a command names it.
struct Lanes {
  Type type = Type::kF32;
  isa::Source source = isa::Source::kRow;
  std::uint32_t first = 0;
  std::int32_t stride0 = 0;
  std::int32_t stride1 = 0;
  std::vector<Term> terms;  // Added to the `first` of an operand that is not in VMEM.
};

struct Extent {
  std::int64_t rows = 1;
  std::int64_t cols = 1;
  std::int64_t planes = 1;
};

// The operation that does a step's work, or most of it.
isa::VectorOp vector_op(const Step& step);

class VectorWork {
 public:
  VectorWork(const Config& config, Tasks& tasks) : config_(config), tasks_(tasks) {}

  // An elementwise step or a reduction.
  void step(const Step& step, const Extent& extent, const Lanes& out, std::vector<Lanes> operands);
  // Adds one tile's part of a reduction, a row of `cols`, to the total.
  void accumulate(Op op, std::int64_t cols, const Lanes& total, const Lanes& part);
  // Needs kPermuteScratch tiles of words.
  void permute(const Extent& extent, const Lanes& out, const Lanes& x, const Lanes& indices,
               std::span<const Lanes> scratch);

  void issue(isa::VectorOp op, const Extent& extent, const Lanes& out, std::vector<Lanes> operands);

 private:
  const Config& config_;
  Tasks& tasks_;
};

}  // namespace minitpu::compiler

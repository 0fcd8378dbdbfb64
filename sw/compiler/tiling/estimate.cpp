#include <algorithm>

#include "compiler/backend/timing.h"

#include "compiler/tiling/plan.h"
#include "compiler/tiling/vector_work.h"

namespace minitpu::compiler {
namespace {

constexpr double kWorstWaitCycles = 1600;  // For a transfer behind full queues in both directions.

double real(std::int64_t number) { return static_cast<double>(number); }

double block_cycles(const Config& config, const Step& step, Block block) {
  const std::int64_t size = isa::byte_size(step.type);
  if (block.needs_turning()) block = block.transposed();
  if (!block.has_dense_rows()) {
    return real(
        transfer_cycles(config, size, size, block.col_stride * size, block.rows * block.cols));
  }
  // The next block starts where this one's runs end.
  return real(transfer_cycles(config, block.cols * size, block.cols * size, block.row_stride * size,
                              block.rows));
}

// The busiest unit sets the pace. To that come the cycles before it can start and after it ends.
class Estimator {
 public:
  explicit Estimator(const Tiling& tiling)
      : tiling_(tiling),
        kernel_(tiling.kernel),
        plan_(tiling.plan),
        config_(tiling.config),
        outer_(real(product(kernel_.outer))),
        tiles_(real(tiling.tiles())),
        full_tiles_(outer_ * real(kernel_.rows) / real(plan_.rows) * real(kernel_.cols) /
                    real(tiling.tile_cols())) {}

  Estimate run() {
    for (int index = 0; index < std::ssize(kernel_.steps); ++index) {
      const Step& step = kernel_.steps[index];
      if (step.is_dot()) {
        add_dot(step);
      } else if (step.role == Role::kComputed) {
        add_vector(index);
      }
      if (step.role == Role::kInput || step.is_stored()) add_transfer(index);
    }
    const double compute = std::max(mxu_, vector_);
    const double fill = first_loads_ + std::max(0.0, first_sweep_ - compute / sweeps());
    const double drain = last_stores_ + std::min(mxu_, vector_) / tiles_;
    const double steps = std::max(tiles_, products_);
    const double turning = 2 * kTurnLoss * std::min(stores_, bus_ - stores_);
    // The bus idles during the last step, unless earlier results are still to be stored.
    const double idle = std::max(0.0, (mxu_ + vector_) / steps - (stores_ - last_stores_));
    const double pace =
        std::max({fill + compute + drain, bus_ + turning + idle, commands_ * kIssueCycles});
    // A buffer is filled, used and waited for once in each round of its ring.
    const double rounds = steps / plan_.buffers - 1;
    const double cycles = std::max(pace, rounds * ((compute + bus_) / steps + kWorstWaitCycles));
    return {
        cycles + kFirstFetchCycles + real(latency(isa::Unit::kLoad) + latency(isa::Unit::kStore)),
        commands_, bus_, bus_ / std::max(bus_, compute), compute};
  }

 private:
  [[nodiscard]] double sweeps() const {
    return outer_ * real(plan_.cols_outer ? tiling_.col_tiles() : tiling_.row_tiles());
  }

  void add_dot(const Step& step) {
    const std::int64_t col_blocks = ceil_div(step.cols, plan_.cols);
    const std::int64_t depth_blocks = ceil_div(step.depth, plan_.depth);
    const std::int64_t row_tiles = tiling_.row_tiles();
    const double products = outer_ * real(row_tiles * col_blocks * depth_blocks);
    products_ += products;
    commands_ += products;
    mxu_ += outer_ * real(matmul_cycles(config_, std::max(kernel_.rows, row_tiles * config_.lanes),
                                        step.depth, step.cols));
    add_operand(step.operands[0].step, kernel_.rows * step.depth, row_tiles * depth_blocks,
                col_blocks);
    add_operand(step.operands[1].step, step.depth * step.cols, depth_blocks * col_blocks,
                row_tiles);
  }

  // A matrix of `elements` in `blocks`, each of which has `uses`.
  void add_operand(int index, std::int64_t elements, std::int64_t blocks, std::int64_t uses) {
    const Step& step = kernel_.steps[index];
    if (!step.is_loaded()) return;
    const Block block = tiling_.largest_block(index);
    const double cycles = block_cycles(config_, step, block);
    const double pass = cycles * real(elements) / real(block.rows * block.cols);
    const bool is_held = tiling_.operand_buffers(index).count >= tiling_.reuse_distance(step);
    const double passes = outer_ * real(is_held ? 1 : uses);
    bus_ += passes * pass;
    first_loads_ += cycles;
    // The inner loop's operand comes in whole during the first sweep.
    const bool is_inner = plan_.cols_outer == (step.role == Role::kActivations);
    first_sweep_ += (is_inner ? pass : pass * outer_ / sweeps()) - cycles;
    add_loads(block, passes * real(blocks));
  }

  void add_loads(const Block& block, double count) {
    commands_ += count;
    if (!block.needs_turning()) return;
    commands_ += count;
    vector_ +=
        count * real(vector_cycles(config_, isa::VectorOp::kTranspose, block.cols, block.rows));
  }

  void add_vector(int index) {
    const Step& step = kernel_.steps[index];
    const bool is_packed = is_elementwise(step.op) && tiling_.storage.layout(index).packed;
    const std::int64_t cols = tiling_.cols_in(tiling_.largest_tile(), step.work_cols).size;
    const double commands =
        step.op == Op::kPermute ? 3 * real(ceil_div(cols, config_.lanes)) + kPermuteScratch : 1;
    const std::int64_t cycles = vector_cycles(config_, vector_op(step), is_packed ? 1 : plan_.rows,
                                              is_packed ? plan_.rows : cols);
    vector_ +=
        commands * (full_tiles_ * real(cycles - kVectorStartCycles) + tiles_ * kVectorStartCycles);
    commands_ += commands * tiles_;
  }

  void add_transfer(int index) {
    const Step& step = kernel_.steps[index];
    const Block block = tiling_.largest_block(index);
    const double cycles = block_cycles(config_, step, block);
    const bool is_one_block =
        tiling_.ring_buffers(tiling_.storage.rings[tiling_.storage.slots[index].ring]).count == 1;
    const double total = cycles * (is_one_block ? 1 : full_tiles_);
    bus_ += total;
    if (step.is_stored()) stores_ += total;
    (step.is_stored() ? last_stores_ : first_loads_) += cycles;
    add_loads(block, is_one_block ? 1 : tiles_);
  }

  const Tiling& tiling_;
  const Kernel& kernel_;
  const Plan& plan_;
  const Config& config_;
  double outer_;
  double tiles_;
  double full_tiles_;  // Counts a ragged tile as a fraction.

  double commands_ = 0;
  double products_ = 0;  // MXU commands.
  // Cycles.
  double mxu_ = 0;
  double vector_ = 0;
  double bus_ = 0;
  double stores_ = 0;  // Part of bus_.
  double first_loads_ = 0;
  double first_sweep_ = 0;
  double last_stores_ = 0;
};

}  // namespace

Estimate estimate(const Tiling& tiling) { return Estimator(tiling).run(); }

}  // namespace minitpu::compiler

#include "compiler/tiling/tiling.h"

#include <fmt/format.h>

#include <algorithm>

namespace minitpu::compiler {
namespace {

Buffers padded(const Config& config, std::int64_t count, std::int64_t rows, std::int64_t cols,
               std::int64_t element_bytes) {
  // The planner calls this millions of times, and both are powers of two.
  const auto up = [](std::int64_t size, std::int64_t unit) { return (size + unit - 1) & -unit; };
  const std::int64_t pitch = up(cols, config.lanes) * element_bytes;
  return {count, pitch, up(rows * pitch, config.row_bytes())};
}

}  // namespace

std::string to_string(const Plan& plan) {
  return fmt::format("rows={} cols={} depth={} buffers={}{}{}{}", plan.rows, plan.cols, plan.depth,
                     plan.buffers, plan.cols_outer ? " cols_outer" : "",
                     plan.hold_activations ? " hold_activations" : "",
                     plan.hold_weights ? " hold_weights" : "");
}

Tile Tiling::tile(std::int64_t number) const {
  const std::int64_t down = row_tiles();
  const std::int64_t across = col_tiles();
  const std::int64_t within = number % (down * across);
  const std::int64_t row = plan.cols_outer ? within % down : within / across;
  const std::int64_t col = (plan.cols_outer ? within / down : within % across) * tile_cols();
  const std::int64_t share = kernel.rows / down;
  const std::int64_t longer = kernel.rows % down;
  return {number / (down * across),
          {row * share + std::min(row, longer), share + (row < longer ? 1 : 0)},
          {col, std::min(tile_cols(), kernel.cols - col)}};
}

std::int64_t Tiling::offset(const Step& step, std::int64_t outer, std::int64_t row,
                            std::int64_t col) const {
  const Access& access = step.place();
  return offset_of(outer, kernel.outer, access.outer) + row * access.row + col * access.col;
}

Block Tiling::block(int step, const Tile& tile) const {
  const Access& access = kernel.steps[step].place();
  const Layout& layout = storage.layout(step);
  const Range cols = cols_in(tile, layout.cols);
  const std::int64_t first = offset(kernel.steps[step], tile.outer, tile.rows.begin, cols.begin);
  const std::int64_t rows = layout.one_row ? 1 : tile.rows.size;
  if (layout.packed) return {first, 1, rows, 0, access.row};
  return {first, rows, cols.size, access.row, access.col};
}

Block Tiling::operand_block(const Step& step, std::int64_t outer, Range rows, Range cols) const {
  const Block block{offset(step, outer, rows.begin, cols.begin), rows.size, cols.size,
                    step.place().row, step.place().col};
  return step.role == Role::kWeights && is_pushed_transposed(step) ? block.transposed() : block;
}

Block Tiling::largest_block(int step) const {
  const Step& value = kernel.steps[step];
  if (value.role == Role::kActivations) {
    return operand_block(value, 0, {0, plan.rows}, {0, std::min(plan.depth, value.cols)});
  }
  if (value.role == Role::kWeights) {
    return operand_block(value, 0, {0, std::min(plan.depth, value.depth)},
                         {0, std::min(plan.cols, value.cols)});
  }
  return block(step, largest_tile());
}

std::int64_t Tiling::reuse_distance(const Step& operand) const {
  if (operand.role == Role::kActivations) {
    return ceil_div(operand.cols, plan.depth) * (plan.cols_outer ? row_tiles() : 1);
  }
  return ceil_div(operand.depth, plan.depth) *
         (plan.cols_outer ? 1 : ceil_div(operand.cols, plan.cols));
}

Buffers Tiling::ring_buffers(const Ring& ring) const {
  const Layout& layout = ring.layout;
  const bool is_one_block =
      layout.one_row && kernel.outer.empty() && (layout.packed || col_tiles() == 1);
  std::int64_t count = ring.depth;
  if (ring.has_dma) {
    // A power of two, so that all rings come round together and the code can loop. Small buffers
    // round up.
    const auto wanted = static_cast<unsigned>(ring.depth + plan.buffers - 1);
    count = std::max<std::int64_t>(
        count, layout.one_row || layout.packed ? std::bit_ceil(wanted) : std::bit_floor(wanted));
  }
  count = is_one_block ? 1 : std::min(count, tiles());
  const std::int64_t rows = layout.one_row ? 1 : plan.rows;
  if (layout.packed) return padded(config, count, 1, rows, layout.element_bytes);
  return padded(config, count, rows, cols_in(largest_tile(), layout.cols).size,
                layout.element_bytes);
}

Buffers Tiling::operand_buffers(int step) const {
  const Step& operand = kernel.steps[step];
  const bool is_weights = operand.role == Role::kWeights;
  const std::int64_t blocks =
      product(kernel.outer) *
      (is_weights ? ceil_div(operand.depth, plan.depth) * ceil_div(operand.cols, plan.cols)
                  : ceil_div(operand.cols, plan.depth) * row_tiles());
  std::int64_t count = plan.buffers;
  if (is_weights ? plan.hold_weights : plan.hold_activations) {
    const std::int64_t held = reuse_distance(operand);
    count = std::max(count, plan.buffers > 2 ? 2 * held : held + 1);
  }
  const Block block = largest_block(step);
  return padded(config, std::min(count, blocks), block.rows, block.cols,
                isa::byte_size(operand.type));
}

Buffers Tiling::turning_buffers(int step) const {
  const Block block = largest_block(step);
  return padded(config, block.needs_turning() ? 2 : 0, block.cols, block.rows,
                isa::byte_size(kernel.steps[step].type));
}

std::int64_t Tiling::vmem_bytes() const {
  std::int64_t bytes = 0;
  for (const Ring& ring : storage.rings) bytes += ring_buffers(ring).total();
  for (int index = 0; index < std::ssize(kernel.steps); ++index) {
    const Step& step = kernel.steps[index];
    if (!step.is_loaded()) continue;
    bytes += turning_buffers(index).total();
    if (step.role != Role::kInput) bytes += operand_buffers(index).total();
  }
  return bytes;
}

bool Tiling::is_feasible() const {
  if (std::max({plan.rows, tile_cols(), plan.depth}) > kMaxTileSide) return false;
  if (kernel.whole_columns && row_tiles() > 1) return false;
  for (const Step& step : kernel.steps) {
    // A reduction's running result lasts from one tile to the very next.
    if (is_reduction(step.op) && row_tiles() > 1 && col_tiles() > 1 &&
        step.down_columns != plan.cols_outer)
      return false;
    if (!step.is_dot()) continue;
    // Sums that outlast a command need rows of their own.
    const std::int64_t kept =
        step.depth > plan.depth ? ceil_div(std::min(plan.cols, step.cols), config.lanes) : 1;
    if (plan.rows * kept > config.accumulator_rows) return false;
  }
  return vmem_bytes() <= config.vmem_bytes;
}

}  // namespace minitpu::compiler

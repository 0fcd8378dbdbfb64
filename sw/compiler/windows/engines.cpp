// The commands that compute one tile, on the MXU or on the vector unit.
#include <algorithm>

#include "compiler/backend/timing.h"
#include "compiler/elements.h"
#include "compiler/windows/nest.h"
#include "compiler/windows/step.h"

namespace minitpu::compiler::windows {
namespace {

// The operands' places in a Loop.
constexpr std::size_t kInput = 0, kKernel = 1, kTotals = 2, kSums = 3;

// Leaves the loops that one MXU command has no room for.
std::int64_t rows_in_command(Loops& pixels) {
  const std::int64_t inner = take_longest(pixels).count;
  return inner * take_longest(pixels).count;
}

}  // namespace

bool Steps::is_possible() const {
  if (sweep_.engine == Engine::kVector) return true;
  const PerAxis& tile = cut_.sizes;
  std::int64_t depth = 1;
  for (const int axis : depth_) depth *= tile[axis];
  if (depth > kMaxTileSide) return false;

  const Nest nest(tile, {}, {});
  Loops pixels = nest.loops(is_pixel);
  std::int64_t rows = rows_in_command(pixels);
  const std::int64_t col_tiles = ceil_div(tile[kFeature], config_.lanes);
  bool has_one_step = true;
  for (int axis = 0; axis < kAxes; ++axis)
    has_one_step &= !is_summed(axis) || tile[axis] == sweep_.sizes[axis];
  const Loops taps = nest.loops([&](int axis) { return is_unpacked_tap(axis); });
  if (!has_one_step || taps.size() > 2) rows *= col_tiles;
  if (!has_one_step) rows *= trips(pixels) * tile[kGroup];
  return rows <= config_.accumulator_rows;
}

Type Steps::totals_type() const {
  return isa::is_float(sweep_.input.type) ? Type::kF32
         : sweep_.kernel                  ? Type::kI32
                                          : sweep_.input.type;
}

Layout Steps::totals_layout(const PerAxis& tile) const {
  return lay_out(config_, totals_type(), result_sizes(tile), sweep_.result.strides, {{kGroup}});
}

void Steps::compute(Commands& commands, const Tile& tile, const Addresses& at, bool is_first,
                    bool is_last) const {
  if (sweep_.engine == Engine::kMxu) {
    multiply(commands, tile.sizes, at, is_first, is_last);
  } else {
    combine(commands, tile.sizes, at, is_first, is_last);
  }
}

void Steps::multiply(Commands& commands, const PerAxis& tile, const Addresses& at, bool is_first,
                     bool is_last) const {
  const Nest nest(tile, {at.input, at.kernel, at.totals, at.sums},
                  {input_layout(tile), kernel_->layout(kernel_sizes(tile)), Layout{},
                   epilogue_.sums_layout(tile)});
  // Pixels are not merged: their order in the accumulators must not depend on the step.
  Loops blocks = nest.loops(is_pixel);
  const Loop rows0 = take_longest(blocks);
  const Loop rows1 = take_longest(blocks);
  blocks.push_back(nest.loop(kGroup));
  Loops rest = nest.loops([&](int axis) { return is_unpacked_tap(axis); });
  const Loop taps0 = take_longest(rest);
  const Loop taps1 = take_longest(rest);
  const std::int64_t shares = trips(rest);
  rest.insert(rest.end(), blocks.begin(), blocks.end());

  Loop depth = nest.loop(depth_[0]);
  for (std::size_t i = 1; i < depth_.size(); ++i) depth.count *= tile[depth_[i]];
  const Loop cols = nest.loop(kFeature);
  const std::int64_t rows = rows0.count * rows1.count;
  const bool has_one_step = is_first && is_last;
  const std::int64_t block_rows = has_one_step ? 0 : rows * ceil_div(cols.count, config_.lanes);
  const bool transpose = pushes_transposed();

  commands.each(rest, [&](const Offsets& offsets, std::int64_t trip) {
    const bool keep = !is_last || trip % shares != shares - 1;
    const auto out_stride = [&](const Loop& loop) { return keep ? 0 : stride_of(loop, kSums); };
    return make_task(config_,
                     isa::MxuCommand{.op = isa::MxuOp::kMatmul,
                                     .a_type = sweep_.input.type,
                                     .w_type = sweep_.kernel->type,
                                     .out_type = sweep_.sums_type,
                                     .transpose = transpose,
                                     .accumulate = !is_first || trip % shares != 0,
                                     .keep = keep,
                                     .a = nest.address(kInput, offsets),
                                     .a_stride0 = stride_of(rows0, kInput),
                                     .a_stride1 = stride_of(rows1, kInput),
                                     .a_tap0 = stride_of(taps0, kInput),
                                     .a_tap1 = stride_of(taps1, kInput),
                                     .w = nest.address(kKernel, offsets),
                                     .w_stride = stride_of(transpose ? cols : depth, kKernel),
                                     .w_tap0 = stride_of(taps0, kKernel),
                                     .w_tap1 = stride_of(taps1, kKernel),
                                     .out = keep ? 0 : nest.address(kSums, offsets),
                                     .out_stride0 = out_stride(rows0),
                                     .out_stride1 = out_stride(rows1),
                                     .acc = field(trip / shares * block_rows),
                                     .acc_stride = field(has_one_step && shares == 1 ? 0 : rows),
                                     .rows0 = field(rows0.count),
                                     .rows1 = field(rows1.count),
                                     .depth = field(depth.count),
                                     .cols = field(cols.count),
                                     .taps0 = field(taps0.count),
                                     .taps1 = field(taps1.count)});
  });
}

// One command for each tap and channel, over all results of the tile.
void Steps::combine(Commands& commands, const PerAxis& tile, const Addresses& at, bool is_first,
                    bool is_last) const {
  using isa::Source;
  using isa::VectorOp;
  const Nest nest(tile, {at.input, at.kernel, at.totals, at.sums},
                  {input_layout(tile), kernel_ ? kernel_->layout(kernel_sizes(tile)) : Layout{},
                   totals_layout(tile), epilogue_.sums_layout(tile)});
  Loops blocks = merged(nest.loops([](int axis) { return axis != kGroup && !is_summed(axis); }));
  const Loop rows = take_longest(blocks);
  const Loop planes = take_longest(blocks);
  Loops rest = nest.loops(is_summed);
  const std::int64_t shares = trips(rest);
  rest.insert(rest.end(), blocks.begin(), blocks.end());
  const std::array types{sweep_.input.type, kernel_ ? sweep_.kernel->type : Type::kF32,
                         totals_type(), sweep_.sums_type};

  commands.each(rest, [&](const Offsets& offsets, std::int64_t trip) {
    const auto lanes = [&](std::size_t operand) {
      return nest.lanes(operand, types[operand], offsets, rows, planes);
    };
    const bool starts = is_first && trip % shares == 0;
    const bool ends = is_last && trip % shares == shares - 1;
    const Lanes initial{
        types[kInput], Source::kConstant,
        encode(isa::is_float(types[kInput]) ? Type::kF32 : Type::kI32, sweep_.initial)};
    VectorOp op = sweep_.combine;
    std::vector<Lanes> operands{lanes(kInput), starts ? initial : lanes(kTotals)};
    if (op == VectorOp::kMove) operands = {initial};
    if (kernel_) {
      op = VectorOp::kMulAdd;
      operands.insert(operands.begin() + 1, lanes(kKernel));
    }
    Tasks one;
    VectorWork(config_, one)
        .issue(op, {rows.count, tile[kGroup], planes.count}, lanes(ends ? kSums : kTotals),
               std::move(operands));
    // The kernel and the totals share a port.
    if (kernel_ && !starts) one[0].cycles += one[0].cycles - kVectorStartCycles;
    return one[0];
  });
}

}  // namespace minitpu::compiler::windows

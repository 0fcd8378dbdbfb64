#include "compiler/windows/route.h"

#include <algorithm>
#include <utility>

#include "compiler/elements.h"

namespace minitpu::compiler::windows {
namespace {

std::int64_t direction(std::int64_t stride) { return stride < 0 ? -1 : 1; }

std::uint32_t fill_pattern(Type type, double number) {
  std::uint32_t pattern = encode(type, number);
  for (unsigned bits = bit_width(type); bits < 32; bits *= 2) pattern |= pattern << bits;
  return pattern;
}

}  // namespace

Block block_at(const Strided& tensor, const Tile& tile, const PerAxis& sizes) {
  Block block{.first = tensor.first, .sizes = sizes, .end = sizes};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (tensor.strides[axis] != 0)
      block.first.offset = std::move(block.first.offset) + tile.first[axis] * tensor.strides[axis];
  }
  return block;
}

PerAxis kernel_sizes(PerAxis tile) {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (is_pixel(axis)) tile[axis] = 1;
  }
  return tile;
}

PerAxis result_sizes(PerAxis tile) {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (is_summed(axis)) tile[axis] = 1;
  }
  return tile;
}

PerAxis varying(const Strided& tensor, PerAxis values, std::int64_t otherwise) {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (tensor.strides[axis] == 0) values[axis] = otherwise;
  }
  return values;
}

Layout lay_out(const Config& config, Type type, const PerAxis& sizes, const PerAxis& like,
               const Demand& demand) {
  Layout layout{.bytes = isa::byte_size(type)};
  const auto place = [&](int axis, std::int64_t sign) {
    layout.strides[axis] = sign * layout.bytes;
    if (sign < 0) layout.first += (sizes[axis] - 1) * layout.bytes;
    layout.bytes *= sizes[axis];
  };
  for (const int axis : demand.lanes) place(axis, 1);
  if (!demand.lanes.empty())
    layout.bytes = round_up(layout.bytes, std::int64_t{config.lanes} * isa::byte_size(type));
  layout.pitch = layout.bytes;
  for (const int axis : demand.nested) place(axis, 1);

  Order others;
  others.reserve(kAxes);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (sizes[axis] > 1 && layout.strides[axis] == 0) others.push_back(axis);
  }
  std::ranges::sort(others, {}, [&](int axis) {
    return std::pair(like[axis] == 0 ? INT64_MAX : std::abs(like[axis]), axis);
  });
  for (const int axis : others) place(axis, direction(like[axis]));
  layout.bytes = round_up(layout.bytes, config.row_bytes());
  return layout;
}

Loops loops_over(const PerAxis& sizes, const PerAxis& from, const PerAxis& to) {
  Loops loops;
  loops.reserve(kAxes);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (sizes[axis] != 1) loops.push_back({sizes[axis], {from[axis], to[axis]}});
  }
  return loops;
}

// A block in the stage: planes of one row for each index along the home's lanes.
struct Route::Staged {
  Layout layout;
  std::int64_t lanes = 1;
  Loop run;                    // With its stride in the home,
  std::int64_t run_start = 0;  // and where it starts there.
  Loops planes;                // Strides of the stage, then of the home.
  std::int64_t stage_start = 0;
};

Route::Route(const Config& config, Type type, const PerAxis& strides, Demand demand,
             const PerAxis& largest, std::bitset<kAxes> uncut)
    : config_(config),
      type_(type),
      element_bytes_(isa::byte_size(type)),
      strides_(strides),
      demand_(std::move(demand)) {
  const Layout home = layout(largest);
  bytes_.home = home.bytes;
  if (demand_.lanes.size() != 1) return;
  const int lane = demand_.lanes[0];
  if (strides[lane] == element_bytes_ && largest[lane] > 1) return;

  const auto upwards = [&](int axis) { return home.strides[axis] * direction(strides[axis]); };
  std::int64_t length = 1;
  for (int axis = 0; axis < kAxes && (run_.empty() || uncut[run_.back()]); ++axis) {
    if (axis == lane || largest[axis] == 1 || length * largest[axis] > kMaxTileSide ||
        std::abs(strides[axis]) != length * element_bytes_ ||
        (!run_.empty() && upwards(axis) != length * upwards(run_[0]))) {
      continue;
    }
    run_.push_back(axis);
    length *= largest[axis];
    axis = -1;
  }
  if (!run_.empty()) bytes_.stage = staged(largest, home).layout.bytes;
}

Route::Staged Route::staged(const PerAxis& sizes, const Layout& home) const {
  const int lane = demand_.lanes[0];
  Staged staged{.layout = lay_out(config_, type_, sizes, strides_, {run_, {lane}}),
                .lanes = sizes[lane]};
  staged.stage_start = staged.layout.first;
  staged.run.strides[0] = home.strides[run_[0]] * direction(strides_[run_[0]]);
  PerAxis planes = sizes;
  planes[lane] = 1;
  for (const int axis : run_) {
    staged.run.count *= std::exchange(planes[axis], 1);
    if (strides_[axis] > 0) continue;
    // The run rises in device memory, whichever way its axes count.
    staged.layout.first += (sizes[axis] - 1) * staged.layout.strides[axis];
    staged.layout.strides[axis] *= -1;
    staged.run_start += (sizes[axis] - 1) * home.strides[axis];
  }
  staged.planes = merged(loops_over(planes, staged.layout.strides, home.strides));
  return staged;
}

void Route::turn(Commands& commands, const Staged& staged, const Berth& berth, bool to_home) const {
  Loops rest = staged.planes;
  const Loop planes = take_longest(rest);
  const Loop lanes{staged.lanes, {staged.layout.pitch}};
  const Loop& rows = to_home ? lanes : staged.run;
  const Loop& cols = to_home ? staged.run : lanes;
  const Offsets first{berth.stage + staged.stage_start, berth.home + staged.run_start};
  const std::size_t from = to_home ? 0 : 1;
  const std::size_t to = 1 - from;
  commands.each(rest, [&](const Offsets& offsets, std::int64_t) {
    return make_task(config_,
                     isa::VectorCommand{.op = isa::VectorOp::kTranspose,
                                        .out_type = type_,
                                        .a_type = type_,
                                        .out = field(first[to] + offsets[to]),
                                        .out_stride0 = stride_of(cols, 0),
                                        .out_stride1 = stride_of(planes, to),
                                        .a = field(first[from] + offsets[from]),
                                        .a_stride0 = stride_of(rows, 0),
                                        .a_stride1 = stride_of(planes, from),
                                        .cols = field(cols.count),
                                        .rows = field(rows.count),
                                        .planes = field(planes.count)},
                     1);
  });
}

void Route::fill_margins(Commands& commands, const Block& block, const Layout& home,
                         double padding) const {
  PerAxis sizes = block.sizes;
  for (const int axis : demand_.lanes) sizes[axis] = 1;
  std::int64_t first = home.first;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (block.end[axis] - block.begin[axis] == block.sizes[axis]) continue;
    for (const auto& [begin, end] : {std::pair<std::int64_t, std::int64_t>{0, block.begin[axis]},
                                     {block.end[axis], block.sizes[axis]}}) {
      sizes[axis] = end - begin;
      commands.fill(fill_pattern(type_, padding), first + begin * home.strides[axis], home.pitch,
                    loops_over(sizes, {}, home.strides));
    }
    sizes[axis] = block.end[axis] - block.begin[axis];
    first += block.begin[axis] * home.strides[axis];
  }
}

void Route::load(Commands& commands, const Block& block, const Berth& berth, double padding) const {
  Layout home = layout(block.sizes);
  home.first += berth.home;
  fill_margins(commands, block, home, padding);
  PerAxis sizes;
  std::int64_t skipped = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    sizes[axis] = block.end[axis] - block.begin[axis];
    if (sizes[axis] == 0) return;
    skipped += block.begin[axis] * strides_[axis];
    home.first += block.begin[axis] * home.strides[axis];
  }
  if (run_.empty()) {
    commands.read(block.first + skipped, home.first, element_bytes_,
                  loops_over(sizes, strides_, home.strides));
    return;
  }
  const Staged stage = staged(sizes, home);
  commands.read(block.first + skipped, berth.stage + stage.layout.first, element_bytes_,
                loops_over(sizes, strides_, stage.layout.strides));
  turn(commands, stage, {home.first, berth.stage}, true);
}

void Route::store(Commands& commands, const Block& block, const Berth& berth) const {
  Layout last = layout(block.sizes);
  last.first += berth.home;
  if (!run_.empty()) {
    const Staged stage = staged(block.sizes, last);
    turn(commands, stage, {last.first, berth.stage}, false);
    last = stage.layout;
    last.first += berth.stage;
  }
  commands.write(last.first, block.first, element_bytes_,
                 loops_over(block.sizes, last.strides, strides_));
}

}  // namespace minitpu::compiler::windows

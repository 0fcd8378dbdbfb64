#include "compiler/windows/epilogue.h"

#include "compiler/windows/nest.h"

namespace minitpu::compiler::windows {

Epilogue::Epilogue(const Config& config, const Sweep& sweep, const PerAxis& largest,
                   std::bitset<kAxes> uncut)
    : config_(config), sweep_(sweep) {
  if (sweep.epilogue.empty()) return;
  for (const Strided& extra : sweep.extras) {
    extras_.emplace_back(config, extra.type, extra.strides, Demand{{sweep.result_lane()}},
                         varying(extra, largest, 1), uncut);
  }
  sums_bytes_ = sums_layout(largest).bytes;
  const Type between = sweep.epilogue[0].type;
  if (sweep.epilogue.size() > 1 && isa::byte_size(between) != isa::byte_size(sweep.sums_type))
    scratch_bytes_ = layout(between, largest).bytes;
}

Layout Epilogue::layout(Type type, const PerAxis& tile) const {
  return lay_out(config_, type, result_sizes(tile), sweep_.result.strides,
                 {{sweep_.result_lane()}});
}

void Epilogue::load_extra(Commands& commands, std::size_t extra, const Tile& tile,
                          const Berth& berth) const {
  const Strided& tensor = sweep_.extras[extra];
  extras_[extra].load(commands, block_at(tensor, tile, varying(tensor, tile.sizes, 1)), berth);
}

void Epilogue::apply(Commands& commands, const PerAxis& tile, const Addresses& at) const {
  constexpr std::size_t kOut = 3;
  const int lane = sweep_.result_lane();
  std::int64_t latest = at.sums;
  for (const Stroke& stroke : sweep_.epilogue) {
    Offsets buffers{};
    std::array<Layout, 4> layouts;
    for (std::size_t i = 0; i < stroke.operands.size(); ++i) {
      const auto& [kind, type, value] = stroke.operands[i];
      if (kind == Stroke::kLatest) {
        buffers[i] = latest;
        layouts[i] = layout(type, tile);
      } else if (kind == Stroke::kExtra) {
        buffers[i] = at.extras[value];
        layouts[i] = extras_[value].layout(varying(sweep_.extras[value], tile, 1));
      }
    }
    const bool is_last = &stroke == &sweep_.epilogue.back();
    latest = buffers[kOut] = is_last ? at.result : scratch_bytes_ > 0 ? at.scratch : at.sums;
    layouts[kOut] = layout(stroke.type, tile);

    const Nest nest(result_sizes(tile), buffers, layouts);
    Loops rest = merged(nest.loops([&](int axis) { return axis != lane; }));
    const Loop rows = take_longest(rest);
    const Loop planes = take_longest(rest);
    commands.each(rest, [&](const Offsets& offsets, std::int64_t) {
      std::vector<Lanes> operands;
      for (const auto& [kind, type, value] : stroke.operands) {
        Lanes lanes = nest.lanes(operands.size(), type, offsets, rows, planes);
        if (kind == Stroke::kConstant) lanes = {type, isa::Source::kConstant, value};
        if (kind == Stroke::kExtra && sweep_.extras[value].strides[lane] == 0)
          lanes.source = isa::Source::kSplat;
        operands.push_back(std::move(lanes));
      }
      Tasks one;
      VectorWork(config_, one)
          .step({.op = stroke.op, .type = stroke.type}, {rows.count, tile[lane], planes.count},
                nest.lanes(kOut, stroke.type, offsets, rows, planes), std::move(operands));
      return one[0];
    });
  }
}

}  // namespace minitpu::compiler::windows

#include "compiler/collectives/routines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/collectives.h"
#include "compiler/routine.h"
#include "compiler/tiling/vector_work.h"
#include "isa/error.h"

namespace minitpu::compiler {
namespace {

// Work that overlaps other work has no loops, so its code grows with these.
constexpr std::int64_t kMaxOverlappedTiles = 128;
constexpr std::int64_t kMaxOverlappedPieces = 4096;

class PodRoutine : public Routine {
 public:
  explicit PodRoutine(const TensorType& result) : Routine({result}) {}

  [[nodiscard]] bool can_merge() const override { return false; }
  [[nodiscard]] std::vector<Tensor> evaluate(const Operands&) const override {
    throw InputError(fmt::format("{}: it has no meaning on one chip", text()));
  }
};

class RingRoutine : public PodRoutine {
 public:
  RingRoutine(const TensorType& result, RingWork work)
      : PodRoutine(result), work_(std::move(work)) {}

  [[nodiscard]] std::string text() const override {
    return fmt::format("{} along {}",
                       !work_.op       ? "all_gather"
                       : work_.gathers ? "all_reduce"
                                       : "reduce_scatter",
                       work_.axes);
  }
  [[nodiscard]] bool can_overlap(const Config& config, std::int64_t vmem_bytes) const override {
    return ring_tiles(config, work_, vmem_bytes).value_or(INT64_MAX) <= kMaxOverlappedTiles;
  }

  [[nodiscard]] std::optional<Value> on_rearranged(Value x) const override {
    if (!work_.op || !work_.gathers) return std::nullopt;
    return call_rings(x, work_, x.shape());
  }

  void lower(Program& program, const Arrays& operands, const Arrays& results) const override {
    program.use_pod(work_.topology);
    lower_rings(program, work_, operands[0].first, results[0].first);
  }

  bool lower_between_marks(Program& program, const Arrays& operands,
                           const Arrays& results) const override {
    if (!work_.op || !work_.gathers) return false;
    program.use_pod(work_.topology);
    lower_rings_between_marks(program, work_, operands[0].first, results[0].first);
    return true;
  }

 private:
  RingWork work_;
};

class ExchangeRoutine : public PodRoutine {
 public:
  ExchangeRoutine(const TensorType& result, Exchange exchange, bool fills)
      : PodRoutine(result), exchange_(std::move(exchange)), fills_(fills) {}

  [[nodiscard]] std::string text() const override {
    return fmt::format("exchange of {} blocks", exchange_.moves.size());
  }
  [[nodiscard]] std::optional<std::size_t> updated_operand(std::size_t) const override {
    return fills_ ? std::optional<std::size_t>(1) : std::nullopt;
  }
  [[nodiscard]] bool can_overlap(const Config&, std::int64_t vmem_bytes) const override {
    const std::optional<std::int64_t> rounds = uniform_rounds(exchange_, vmem_bytes);
    return rounds && *rounds * std::ssize(exchange_.moves) <=
                         kMaxOverlappedPieces * exchange_.topology.chips();
  }

  void lower(Program& program, const Arrays& operands, const Arrays& results) const override {
    program.use_pod(exchange_.topology);
    lower_exchange(program, exchange_, operands[0].first, results[0].first);
  }

 private:
  Exchange exchange_;
  bool fills_;
};

class PartitionId : public PodRoutine {
 public:
  explicit PartitionId(const Topology& topology)
      : PodRoutine({Type::kI32, {}}), topology_(topology) {}

  [[nodiscard]] std::string text() const override { return "partition_id on " + topology_.text(); }
  [[nodiscard]] bool can_merge() const override { return true; }

  void lower(Program& program, const Arrays&, const Arrays& results) const override {
    program.use_pod(topology_);
    const Position chip = program.coordinate(0) + program.coordinate(1) * topology_.width();
    const std::uint32_t address = program.take_vmem(4);
    VectorWork(program.config(), program.tasks())
        .issue(isa::VectorOp::kMove, {}, {Type::kI32, isa::Source::kRow, address},
               {{.type = Type::kI32, .source = isa::Source::kConstant, .terms = chip.terms}});
    program.add(isa::StoreCommand{.op = isa::StoreOp::kWrite, .src = address, .bytes = 4},
                results[0].first);
  }

 private:
  Topology topology_;
};

}  // namespace

Value call_rings(Value x, const RingWork& work, const Shape& result) {
  return call(*x.graph, std::make_shared<RingRoutine>(TensorType{x.element(), result}, work),
              {x})[0];
}

Value call_exchange(Value x, const Exchange& exchange, const Shape& result, bool fills) {
  Values operands{x};
  if (fills) operands.push_back(broadcast(x.graph->scalar(x.element(), 0), result));
  const TensorType type{x.element(), result};
  return call(*x.graph, std::make_shared<ExchangeRoutine>(type, exchange, fills), operands)[0];
}

Value partition_id(Graph& graph, const Topology& topology) {
  if (topology.chips() == 1) return graph.scalar(Type::kI32, 0);
  return call(graph, std::make_shared<PartitionId>(topology), {})[0];
}

}  // namespace minitpu::compiler

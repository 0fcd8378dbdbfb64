#include "compiler/routines/region.h"

#include <string>
#include <utility>

#include "compiler/passes/passes.h"
#include "compiler/passes/views.h"
#include "isa/error.h"

namespace minitpu::compiler {
namespace {

constexpr std::int64_t kMaxCopiedConstantBytes = 256;

}  // namespace

Value RegionBuilder::argument(const TensorType& type) {
  arguments_.push_back(outer_.size());
  return outer_.add({.op = Op::kParameter, .type = type});
}

// Views, iotas and small constants cost nothing inside, where a kernel can see through them.
NodeId RegionBuilder::bring(NodeId id, Region& region) {
  if (settled_.contains(id)) id = settled_[id];
  if (const auto known = brought_.find(id); known != brought_.end()) return known->second;
  const Node& node = outer_[id];
  const bool is_free = moves_no_data(node.op) || node.op == Op::kIota ||
                       (node.op == Op::kConstant && node.type.bytes() <= kMaxCopiedConstantBytes);
  if (id < first_ && !is_free) {
    region.captures.push_back({&outer_, id});
    return brought_[id] = region.graph.parameter("outer" + std::to_string(id), node.type).id;
  }
  if (node.op == Op::kParameter) throw InputError("parameter: a loop or a branch cannot add one");
  Node copy = node;
  for (NodeId& operand : copy.operands) operand = bring(operand, region);
  return brought_[id] = region.graph.add(std::move(copy)).id;
}

Region RegionBuilder::finish(const Values& results, bool in_place) {
  Region region;
  Graph& graph = region.graph;
  Values parameters;
  for (const NodeId id : arguments_) {
    if (settled_.contains(id)) continue;
    parameters.push_back(
        graph.parameter("argument" + std::to_string(graph.size()), outer_[id].type));
    brought_[id] = parameters.back().id;
  }
  std::vector<bool> live(outer_.size() - first_);
  const auto need = [&](NodeId id) {
    if (id >= first_) live[id - first_] = true;
  };
  for (const Value result : results) {
    if (result.graph != &outer_ || result.id >= outer_.size())
      throw InputError("a loop or a branch gives a value that is not of its graph");
    need(result.id);
  }
  for (NodeId id = outer_.size(); id-- > first_;) {
    if (live[id - first_]) std::ranges::for_each(outer_[id].operands, need);
  }
  for (NodeId id = first_; id < outer_.size(); ++id) {
    if (live[id - first_]) bring(id, region);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    graph.output("result" + std::to_string(i), {&graph, bring(results[i].id, region)},
                 in_place ? std::optional(parameters[i]) : std::nullopt);
  }
  drop();
  region.graph = simplify(graph);
  return region;
}

void RegionBuilder::drop() {
  if (std::exchange(is_open_, false)) outer_.drop_from(first_);
}

}  // namespace minitpu::compiler

#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/elements.h"
#include "compiler/evaluate.h"
#include "compiler/passes/identities.h"
#include "compiler/passes/passes.h"
#include "compiler/routine.h"

namespace minitpu::compiler {
namespace {

constexpr std::size_t kMaxMergedConstantBytes = 256;
constexpr std::int64_t kMaxFoldedResultBytes = 4096;

// Every node goes through simplified(), so each rule may count on simple operands.
class Simplifier {
 public:
  Value operator()(Graph& out, Node node) {
    out_ = &out;
    return simplified(std::move(node));
  }

 private:
  using Key = std::tuple<Op, Type, Shape, std::vector<NodeId>, Axes, Axes, Bytes, std::string>;

  [[nodiscard]] const Node& at(NodeId id) const { return (*out_)[id]; }

  Value simplified(Node node) {
    if (node.type.elements() == 0) return intern({.op = Op::kConstant, .type = node.type});
    if (node.op == Op::kResult) return result(std::move(node));
    if (node.op == Op::kConstant || node.op == Op::kRoutine) return intern(std::move(node));
    for (const auto rule :
         {&Simplifier::degenerate, &Simplifier::identity, &Simplifier::merged_views,
          &Simplifier::before_broadcast, &Simplifier::folded}) {
      if (const std::optional<Value> value = (this->*rule)(node)) return *value;
    }
    return intern(std::move(node));
  }

  Value intern(Node node) {
    if (node.data.size() > kMaxMergedConstantBytes || (node.routine && !node.routine->can_merge()))
      return out_->add(std::move(node));
    const auto [entry, is_new] =
        known_.try_emplace({node.op, node.type.element, node.type.shape, node.operands, node.axes,
                            node.steps, node.data, node.routine ? node.routine->text() : ""},
                           out_->size());
    return is_new ? out_->add(std::move(node)) : Value{out_, entry->second};
  }

  Value spread(NodeId x, const Shape& shape, Axes axes) {
    return simplified({.op = Op::kBroadcast,
                       .type = {at(x).type.element, shape},
                       .operands = {x},
                       .axes = std::move(axes)});
  }

  Value filled(const TensorType& type, double number) {
    const Tensor scalar = make_tensor({type.element, {}}, {&number, 1});
    return spread(intern({.op = Op::kConstant, .type = scalar.type, .data = scalar.data}).id,
                  type.shape, {});
  }

  // Sums of nothing, reductions of one element and the like.
  std::optional<Value> degenerate(const Node& node) {
    if (node.op == Op::kIota && node.type.shape[node.axes[0]] == 1) return filled(node.type, 0);
    if (node.op == Op::kDot && at(node.operands[0]).type.elements() == 0)
      return filled(node.type, 0);
    if (!is_reduction(node.op)) return std::nullopt;
    const std::int64_t length = at(node.operands[0]).type.shape[node.axes[0]];
    if (length > 1) return std::nullopt;
    if (length == 1 && node.op != Op::kArgmax) {
      return simplified({.op = Op::kReshape, .type = node.type, .operands = node.operands});
    }
    if (node.op == Op::kReduceMax) return filled(node.type, lowest(node.type.element));
    return filled(node.type, node.op == Op::kReduceMin ? highest(node.type.element) : 0);
  }

  std::optional<Value> identity(const Node& node) {
    const std::optional<Operand> same = identity_of(*out_, node);
    if (!same) return std::nullopt;
    return same->value ? *same->value : filled(node.type, same->number);
  }

  std::optional<Value> merged_views(const Node& node) {
    if (!is_view(node.op)) return std::nullopt;
    const Node inner = header(node.operands[0]);
    if (inner.type == node.type && std::ranges::is_sorted(node.axes) && node.op != Op::kSlice)
      return Value{out_, node.operands[0]};
    if (node.op == Op::kBroadcast && inner.op == Op::kIota) {
      return simplified({.op = Op::kIota, .type = node.type, .axes = {node.axes[inner.axes[0]]}});
    }
    if (inner.op == Op::kBroadcast && inner.axes.empty())
      return spread(inner.operands[0], node.type.shape, {});
    if (inner.op != node.op || node.op == Op::kSlice) return std::nullopt;
    Axes axes;
    const bool outward = node.op == Op::kBroadcast;
    for (const std::int64_t axis : outward ? inner.axes : node.axes) {
      axes.push_back((outward ? node.axes : inner.axes)[axis]);
    }
    return simplified({.op = node.op, .type = node.type, .operands = inner.operands, .axes = axes});
  }

  // f(broadcast(x)) = broadcast(f(x)), which computes each distinct value once.
  std::optional<Value> before_broadcast(const Node& node) {
    if (!is_elementwise(node.op)) return std::nullopt;
    Shape varying(node.type.shape.size(), 1);
    for (const NodeId operand : node.operands) {
      const Node& view = at(operand);
      if (view.op != Op::kBroadcast) return std::nullopt;
      const Shape& shape = at(view.operands[0]).type.shape;
      for (std::size_t i = 0; i < shape.size(); ++i) {
        varying[view.axes[i]] = std::max(varying[view.axes[i]], shape[i]);
      }
    }
    if (varying == node.type.shape) return std::nullopt;
    Node small{.op = node.op, .type = {node.type.element, varying}};
    for (const NodeId operand : node.operands) {
      const Node view = header(operand);
      small.operands.push_back(spread(view.operands[0], varying, view.axes).id);
    }
    return spread(simplified(small).id, node.type.shape, counting(0, std::ssize(varying)));
  }

  std::optional<Value> folded(const Node& node) {
    if (node.operands.empty() || node.op == Op::kDot) return std::nullopt;
    if (node.op == Op::kBroadcast && node.type.elements() > 1) return std::nullopt;
    const std::optional<Operands> operands = constant_operands(node);
    if (!operands) return std::nullopt;
    return intern({.op = Op::kConstant, .type = node.type, .data = evaluate(node, *operands).data});
  }

  Value result(Node node) {
    const Node& caller = at(node.operands[0]);
    if (caller.routine->can_fold() && node.type.bytes() <= kMaxFoldedResultBytes) {
      if (const std::optional<Operands> operands = constant_operands(caller)) {
        return intern({.op = Op::kConstant,
                       .type = node.type,
                       .data = caller.routine->evaluate(*operands)[node.axes[0]].data});
      }
    }
    return intern(std::move(node));
  }

  // They last until the next call.
  std::optional<Operands> constant_operands(const Node& node) {
    const auto is_constant = [&](NodeId id) { return at(id).op == Op::kConstant; };
    if (!std::ranges::all_of(node.operands, is_constant)) return std::nullopt;
    constants_.clear();
    constants_.reserve(node.operands.size());
    Operands operands;
    for (const NodeId id : node.operands)
      operands.push_back(&constants_.emplace_back(at(id).type, at(id).data));
    return operands;
  }

  // A copy without the data, since adding a node invalidates references.
  [[nodiscard]] Node header(NodeId id) const {
    const Node& node = at(id);
    return {.op = node.op, .type = node.type, .operands = node.operands, .axes = node.axes};
  }

  Graph* out_ = nullptr;
  std::map<Key, NodeId> known_;
  std::vector<Tensor> constants_;
};

}  // namespace

Graph simplify(const Graph& graph) { return remove_dead_nodes(rewrite(graph, Simplifier())); }

}  // namespace minitpu::compiler

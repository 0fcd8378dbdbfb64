#include "compiler/tiling/fuse.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <stdexcept>

namespace minitpu::compiler {
namespace {

// Merging takes time in the square of this.
constexpr std::size_t kMaxKernelNodes = 256;

struct Group {
  std::vector<NodeId> members;
  Shape leading;
  Kernel kernel;
};

bool has_dot(const Kernel& kernel) { return std::ranges::any_of(kernel.steps, &Step::is_dot); }

// A group is known by its last node, and groups run in that order. So a group may always join the
// first of the groups that read it: nothing between them can need its results.
class Fuser {
 public:
  Fuser(const Dataflow& flow, Planner& planner)
      : flow_(flow), planner_(planner), group_of_(flow.graph->size()) {
    for (NodeId id = 0; id < flow.graph->size(); ++id) {
      group_of_[id] = id;
      if (!is_computed((*flow.graph)[id].op)) continue;
      const Shape leading = leading_axes(*flow.graph, id);
      std::optional<Kernel> kernel = make_kernel(flow, {id}, leading);
      if (!kernel) throw std::logic_error("a node makes no kernel by itself");
      groups_[id] = {{id}, leading, std::move(*kernel)};
    }
  }

  void merge_backwards(bool allow_whole_rows) {
    for (NodeId last = flow_.graph->size(); last-- > 0;) {
      const auto producer = groups_.find(last);
      if (producer == groups_.end()) continue;
      const auto consumer = groups_.find(first_reader(producer->second));
      if (consumer == groups_.end()) continue;
      std::optional<Group> both = merged(producer->second, consumer->second, allow_whole_rows);
      if (!both) continue;
      for (const NodeId id : producer->second.members) group_of_[id] = consumer->first;
      consumer->second = std::move(*both);
      groups_.erase(producer);
    }
  }

  std::vector<Kernel> kernels() {
    std::vector<Kernel> kernels;
    for (Group& group : std::views::values(groups_)) kernels.push_back(std::move(group.kernel));
    return kernels;
  }

 private:
  [[nodiscard]] NodeId first_reader(const Group& group) const {
    NodeId first = flow_.graph->size();
    for (const NodeId member : group.members) {
      for (const NodeId user : flow_.users[member]) {
        if (group_of_[user] != group_of_[member]) first = std::min(first, group_of_[user]);
      }
    }
    return first;
  }

  [[nodiscard]] std::optional<Group> merged(const Group& producer, const Group& consumer,
                                            bool allow_whole_rows) const {
    std::vector<NodeId> members;
    std::ranges::merge(producer.members, consumer.members, std::back_inserter(members));
    if (members.size() > kMaxKernelNodes) return std::nullopt;
    for (const Shape& leading : {consumer.leading, producer.leading}) {
      std::optional<Kernel> kernel = make_kernel(flow_, members, leading);
      if (!kernel) continue;
      const bool is_bound = kernel->whole_rows || kernel->whole_columns;
      if ((is_bound && !allow_whole_rows) || !fits(*kernel, planner_.config())) continue;
      // Whole rows leave room for few of them, and then weights are fetched over and over.
      if (is_bound && has_dot(*kernel) &&
          planner_.least_cycles(*kernel) >
              planner_.least_cycles(producer.kernel) + planner_.least_cycles(consumer.kernel)) {
        continue;
      }
      return Group{members, leading, std::move(*kernel)};
    }
    return std::nullopt;
  }

  const Dataflow& flow_;
  Planner& planner_;
  std::map<NodeId, Group> groups_;
  std::vector<NodeId> group_of_;
};

}  // namespace

std::vector<Kernel> fuse(const Dataflow& flow, Planner& planner) {
  Fuser fuser(flow, planner);
  // Merges that leave the tiling free come first, so that a product keeps its bias and activation
  // even where the rows are too long for the next product or a reduction to join them.
  fuser.merge_backwards(false);
  fuser.merge_backwards(true);
  return fuser.kernels();
}

}  // namespace minitpu::compiler

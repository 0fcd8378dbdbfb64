// Broadcasts, reshapes, slices, transposes and bitcasts only change how data is read.
#pragma once

#include <optional>
#include <vector>

#include "compiler/graph.h"
#include "compiler/shapes.h"

namespace minitpu::compiler {

constexpr bool moves_no_data(Op op) { return is_view(op) || op == Op::kBitcast; }
// By a kernel.
constexpr bool is_computed(Op op) { return op > Op::kResult && !moves_no_data(op); }

// A node's elements, as found in the dense tensor of a node that is no view.
struct View {
  NodeId source = 0;
  Strides strides;
  std::int64_t offset = 0;
};

// Whether the node is all of its source, in the same order.
bool is_whole(const Graph& graph, NodeId id, const View& view);

// Appends the views of the nodes that `views` lacks. materialize() must have run.
void extend_views(const Graph& graph, std::vector<View>& views);

// The strides that walk the same elements in another shape, if there are any.
std::optional<Strides> reshaped(const Shape& from, const Strides& strides, const Shape& to);

}  // namespace minitpu::compiler

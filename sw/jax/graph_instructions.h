// Reads single instructions of the importer, and their attributes. A missing part throws
// Json::exception or std::out_of_range.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/indexing.h"
#include "compiler/windows.h"
#include "isa/topology.h"

namespace minitpu::jax {

using Json = nlohmann::json;

inline std::int64_t integer(const Json& json) { return json.get<std::int64_t>(); }
inline compiler::Axes integers(const Json& json) { return json.get<compiler::Axes>(); }
inline compiler::Values part(const compiler::Values& values, std::size_t first, std::size_t end) {
  return {values.begin() + first, values.begin() + end};
}

TensorType type_of(const Json& json);
compiler::IndexAxes index_axes(const Json& json);
compiler::Slides slides_of(const Json& json);

// Builds the instruction, if it is one of those with operands, one result and no region.
std::optional<compiler::Value> plain_instruction(const std::string& op, const Json& json,
                                                 const compiler::Values& in,
                                                 const Topology& topology);

}  // namespace minitpu::jax

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace minitpu::sim {

using Net = std::uint32_t;
inline constexpr Net kLowNet = 0;
inline constexpr Net kHighNet = 1;

struct BlifCell {
  std::string type;
  std::map<std::string, Net> pins;
  std::map<std::string, std::string> parameters;  // Binary digits, or text without its quotes.
};

// The top module of a flat design, as Yosys writes it with `write_blif -gates -param -noalias`.
struct Blif {
  std::vector<BlifCell> cells;
  std::map<std::string, std::vector<Net>> inputs, outputs;  // An inout is in both.
  std::unordered_map<std::string, Net> nets;
  Net net_count = 2;
};

Blif read_blif(const std::string& path);

}  // namespace minitpu::sim

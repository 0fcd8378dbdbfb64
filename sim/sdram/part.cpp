#include "sim/sdram/part.h"

#include <fmt/format.h>

#include <array>

#include "isa/error.h"

namespace minitpu::sim {
namespace {

// tRC is a guess for every part, as are tRAS and tRRD of the second and third.
// clang-format off
constexpr auto kParts = std::to_array<SdramPart>({
    // name      bytes masks columns tRP tRCD tRAS tRC tRRD tWR tRFC tREFI
    {"MT48LC16M16", 2, true,  512,   20, 20,  44,  66, 15,  15, 66},
    {"IS42S16160",  2, true,  512,   20, 20,  50,  70, 15,  20, 70},
    {"AS4C32M16",   2, true,  1024,  18, 18,  50,  70, 15,  12, 60},
    {"M12L64322A",  4, false, 256,   15, 15,  40,  55, 10,  15, 55,  15625},
});
// clang-format on

}  // namespace

const SdramPart& sdram_part(std::string_view name) {
  std::string names;
  for (const SdramPart& part : kParts) {
    if (part.name == name) return part;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", part.name);
  }
  throw InputError(fmt::format("{}: no such SDRAM; there are {}", name, names));
}

SdramPart sdram_part(const Config& config) {
  SdramPart part = sdram_part(config.memory_mib <= 8 ? "M12L64322A" : "IS42S16160");
  part.power_up = 0;
  return part;
}

}  // namespace minitpu::sim

#pragma once

#include <set>
#include <string>

namespace minitpu {

// The presets in the checkout's presets/ folder.
std::set<std::string> preset_names();

}  // namespace minitpu

#pragma once

#include <cstdlib>
#include <string>

#include "isa/environment.h"

namespace minitpu::verif {

// While it lives, SEED is 1. A test can then hold the exact cycles of random work, which shows up
// a change that costs time and no result. If the change is meant, write in the new figures.
class PinnedSeed {
 public:
  PinnedSeed() { setenv(kName, "1", 1); }
  ~PinnedSeed() { setenv(kName, chosen_.c_str(), 1); }
  PinnedSeed(const PinnedSeed&) = delete;
  PinnedSeed& operator=(const PinnedSeed&) = delete;

 private:
  static constexpr const char* kName = "MINITPU_SEED";
  std::string chosen_ = environment(kName);
};

}  // namespace minitpu::verif

#pragma once

#include <cstdint>

#include "numerics/random.h"
#include "sim/ici/link_options.h"

namespace minitpu::sim {

// One chip's oscillator. Times are in millionths of a nominal cycle, since the first window.
class ChipClock {
 public:
  static constexpr std::uint64_t kCycle = 1'000'000;

  ChipClock(const LinkOptions& options, unsigned chip) {
    Random random(std::uint64_t{options.seed} << 32 | chip);
    period_ = kCycle - options.clock_offset_ppm + random.below(2 * options.clock_offset_ppm + 1);
    phase_ = random.below(period_);
  }

  [[nodiscard]] std::uint64_t time_of(std::uint64_t cycle) const {
    return phase_ + cycle * period_;
  }
  [[nodiscard]] std::uint64_t cycles_before(std::uint64_t time) const {
    return (time + period_ - 1 - phase_) / period_;
  }

 private:
  std::uint64_t period_, phase_;
};

}  // namespace minitpu::sim

#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace minitpu::sim {

// A time in which the link at one port carries noise or nothing, both ways.
struct LinkOutage {
  static constexpr std::uint64_t kForEver = std::numeric_limits<std::uint64_t>::max();

  unsigned chip = 0, port = 0;
  std::uint64_t from = 0;  // In cycles since the first window.
  std::uint64_t cycles = kForEver;
};

struct LinkOptions {
  std::uint32_t seed = 1;           // Picks every clock and every fault.
  unsigned latency = 32;            // In cycles, 1 to 1,024.
  unsigned clock_offset_ppm = 100;  // Each chip's clock is up to this far off, 5,000 at most.
  double bit_error_rate = 0;
  double burst_rate = 0;      // The chance, for each word, that a burst of noise starts.
  unsigned burst_words = 16;  // The longest burst.
  double lost_ack_rate = 0;   // The chance that a new acknowledgement is lost, repeats and all.
  std::vector<LinkOutage> outages;
};

// Throws InputError, naming the value that is out of range.
void check_link_options(const LinkOptions& options);

}  // namespace minitpu::sim

#include "sim/ici/wire.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace minitpu::sim {
namespace {

// From rtl/ici/ici_pkg.sv: the word after Sync ends with the acknowledgement.
constexpr std::uint32_t kSync = 0xb5c3;
constexpr unsigned kOrderBits = 21;
constexpr std::uint32_t kAcknowledgement = 0x3ff;

constexpr double kNever = 1e18;
// Longer than a full frame, so that a lost acknowledgement holds the sender up on any wire.
constexpr unsigned kLeastAckLoss = 128;

}  // namespace

Wire::Wire(const LinkOptions& options, unsigned sender, unsigned chip, unsigned port)
    : options_(options),
      sender_(options, sender),
      random_(Random(std::uint64_t{options.seed} << 32 | (port + 1) << 16 | chip).next()),
      next_wrong_bit_(trials_before(options.bit_error_rate)),
      next_burst_(trials_before(options.burst_rate)) {
  std::erase_if(options_.outages, [&](const LinkOutage& outage) {
    return (outage.chip != chip || outage.port != port) &&
           (outage.chip != sender || outage.port != (port ^ 1));
  });
}

std::optional<std::uint32_t> Wire::pop(std::uint64_t time) {
  for (;;) {
    const std::uint64_t sent = sender_.time_of(popped_);
    if (sent + options_.latency * ChipClock::kCycle > time) return std::nullopt;
    if (words_.empty()) throw std::logic_error("a window began before the last was exchanged");
    const std::uint32_t word = add_noise(lose_acknowledgement(words_.front()));
    words_.pop_front();
    ++popped_;
    if (!is_out(sent)) return word;
    // The forwarded clock is on the same cable, so it comes and goes too.
    if (random_.percent(1)) clock_lost_ = !clock_lost_;
    if (!clock_lost_) return random_.word();
  }
}

bool Wire::is_out(std::uint64_t time) const {
  return std::ranges::any_of(options_.outages, [&](const LinkOutage& outage) {
    const std::uint64_t cycle = time / ChipClock::kCycle;
    return cycle >= outage.from && cycle - outage.from < outage.cycles;
  });
}

std::uint32_t Wire::lose_acknowledgement(std::uint32_t word) {
  if (options_.lost_ack_rate == 0) return word;
  const bool has_one = previous_word_ >> 16 == kSync && word >> kOrderBits == 0;
  previous_word_ = word;
  if (!has_one) return word;
  if ((word & kAcknowledgement) != acknowledged_ &&
      random_.uniform(0, 1) < options_.lost_ack_rate) {
    lost_ack_end_ = popped_ + kLeastAckLoss + 2 * options_.latency;
  }
  acknowledged_ = word & kAcknowledgement;
  return popped_ < lost_ack_end_ ? word ^ kAcknowledgement : word;
}

std::uint32_t Wire::add_noise(std::uint32_t word) {
  while (next_wrong_bit_ / 32 == popped_) {
    word ^= 1U << next_wrong_bit_ % 32;
    next_wrong_bit_ += 1 + trials_before(options_.bit_error_rate);
  }
  if (next_burst_ == popped_) {
    burst_end_ = std::max(burst_end_, popped_ + 1 + random_.below(options_.burst_words));
    next_burst_ += 1 + trials_before(options_.burst_rate);
  }
  return popped_ < burst_end_ ? word ^ random_.word() : word;
}

// One draw for each fault, not for each bit.
std::uint64_t Wire::trials_before(double chance) {
  if (chance == 0) return static_cast<std::uint64_t>(kNever);
  const double trials = std::log1p(-random_.uniform(0, 1)) / std::log1p(-chance);
  return static_cast<std::uint64_t>(std::min(trials, kNever));
}

}  // namespace minitpu::sim

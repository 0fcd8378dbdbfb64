#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <utility>

#include "isa/tensor.h"
#include "numerics/random.h"

namespace minitpu::sim {

struct UsbBridgeOptions {
  double error_rate = 0;              // For each byte, either way. Half are dropped, half changed.
  unsigned fastest_baud = 3'000'000;  // Above this, nothing gets through.
};

// The chip that turns a host's bytes into a board's 8N1 line, and back. Times are in ns.
class UsbBridge {
 public:
  UsbBridge(const UsbBridgeOptions& options, std::uint64_t seed)
      : options_(options), random_(seed) {}

  void set_baud(unsigned baud) { baud_ = baud; }
  void send(std::span<const std::uint8_t> bytes);
  Bytes take_received() { return std::exchange(received_, {}); }

  // Takes the level of the board's transmit pin, and gives that of its receive pin.
  bool step(double now, bool from_board);

  [[nodiscard]] bool busy() const { return !queue_.empty() || sending_ != 0 || bits_left_ != 0; }
  [[nodiscard]] std::uint64_t damaged_bytes() const { return damaged_bytes_; }

 private:
  bool survives(std::uint8_t& byte);
  void receive(double now, bool level);

  UsbBridgeOptions options_;
  Random random_;
  unsigned baud_ = 3'000'000;
  std::uint64_t damaged_bytes_ = 0;

  std::deque<std::uint8_t> queue_;
  unsigned sending_ = 0;  // Bits, from the one on the line to the stop bit.
  double bit_end_ = 0;

  Bytes received_;
  unsigned bits_left_ = 0;
  std::uint8_t byte_ = 0;
  bool last_level_ = false;
  double next_sample_ = 0;
};

}  // namespace minitpu::sim

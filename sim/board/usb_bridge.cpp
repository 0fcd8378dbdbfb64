#include "sim/board/usb_bridge.h"

namespace minitpu::sim {

bool UsbBridge::survives(std::uint8_t& byte) {
  if (baud_ > options_.fastest_baud) return false;
  if (random_.uniform(0, 1) >= options_.error_rate) return true;
  ++damaged_bytes_;
  byte ^= random_.between(1, 255);
  return random_.percent(50);
}

void UsbBridge::send(std::span<const std::uint8_t> bytes) {
  for (std::uint8_t byte : bytes) {
    if (survives(byte)) queue_.push_back(byte);
  }
}

bool UsbBridge::step(double now, bool from_board) {
  receive(now, from_board);
  if (now >= bit_end_) {
    // Bits follow one another exactly, however coarse the steps are.
    if (sending_ == 0) bit_end_ = now;
    sending_ >>= 1;
    if (sending_ == 0 && !queue_.empty()) {
      sending_ = 1U << 9 | queue_.front() << 1;
      queue_.pop_front();
    }
    if (sending_ != 0) bit_end_ += 1e9 / baud_;
  }
  return sending_ == 0 || (sending_ & 1) != 0;
}

void UsbBridge::receive(double now, bool level) {
  if (bits_left_ == 0 && last_level_ && !level) {
    bits_left_ = 9;
    next_sample_ = now + 1.5e9 / baud_;
  } else if (bits_left_ != 0 && now >= next_sample_) {
    next_sample_ += 1e9 / baud_;
    if (--bits_left_ != 0) {
      byte_ = byte_ >> 1 | (level ? 0x80 : 0);
    } else if (level && survives(byte_)) {
      received_.push_back(byte_);
    }
  }
  last_level_ = level;
}

}  // namespace minitpu::sim

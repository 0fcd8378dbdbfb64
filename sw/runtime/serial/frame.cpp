#include "runtime/serial/frame.h"

#include <zlib.h>

#include <cstring>

namespace minitpu::serial {
namespace {

constexpr std::uint8_t kEscape = 0xdb;
constexpr std::uint8_t kEscapeFlip = 0x20;

bool is_special(std::uint8_t byte) { return byte == kFrameEnd || byte == kEscape; }

std::uint32_t crc(std::span<const std::uint32_t> words) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(words.data()), words.size_bytes());
}

}  // namespace

Bytes encode_frame(std::span<const std::uint32_t> words) {
  Bytes frame;
  const auto put = [&](std::uint32_t word) {
    for (unsigned shift = 0; shift < 32; shift += 8) {
      const auto byte = static_cast<std::uint8_t>(word >> shift);
      if (is_special(byte)) frame.push_back(kEscape);
      frame.push_back(is_special(byte) ? byte ^ kEscapeFlip : byte);
    }
  };
  for (const std::uint32_t word : words) put(word);
  put(crc(words));
  frame.insert(frame.end(), 2, kFrameEnd);
  return frame;
}

std::optional<Words> decode_frame(std::span<const std::uint8_t> body) {
  Bytes bytes;
  for (std::size_t i = 0; i < body.size(); ++i) {
    const bool escaped = body[i] == kEscape;
    if (escaped && ++i == body.size()) return std::nullopt;
    bytes.push_back(escaped ? body[i] ^ kEscapeFlip : body[i]);
    if (is_special(bytes.back()) != escaped) return std::nullopt;
  }
  if (bytes.size() < 8 || bytes.size() % 4 != 0) return std::nullopt;
  Words words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  const std::uint32_t claimed = words.back();
  words.pop_back();
  if (crc(words) != claimed) return std::nullopt;
  return words;
}

}  // namespace minitpu::serial

// The frames of docs/host-link.md: words and their CRC, with the end mark escaped.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/tensor.h"

namespace minitpu::serial {

using Words = std::vector<std::uint32_t>;

inline constexpr std::uint8_t kFrameEnd = 0xc0;

// With both end marks.
Bytes encode_frame(std::span<const std::uint32_t> words);

// Takes any bytes that lay between two end marks. Gives nothing unless they are an intact frame of
// one word or more.
std::optional<Words> decode_frame(std::span<const std::uint8_t> body);

}  // namespace minitpu::serial

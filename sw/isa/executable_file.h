// Executables as files. docs/assembly.md gives the layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isa/executable.h"

namespace minitpu {

inline constexpr std::uint32_t kExecutableVersion = 1;
inline constexpr std::uint64_t kMaxExecutableBytes = std::uint64_t{2} << 30;
inline constexpr std::uint64_t kMaxCodeBytes = std::uint64_t{256} << 20;
inline constexpr std::int64_t kMaxBufferBytes = UINT32_MAX;  // Device addresses have 32 bits.
inline constexpr std::size_t kMaxBuffers = 1 << 20;
inline constexpr std::size_t kMaxNameBytes = 1024;
inline constexpr std::size_t kMaxRank = 64;

// Each says which of those limits is passed, or is empty. The last does not look into the buffers.
std::string exceeded_limit(const TensorType& type);
std::string exceeded_limit(const Buffer& buffer);
std::string exceeded_limit(const Executable& executable);

// Says why an output cannot lie over that buffer, or is empty. `earlier` are those before it.
std::string cannot_lie_over(const std::vector<Buffer>& earlier, const Buffer& output,
                            std::uint32_t input);

// Whether a file starts as an executable does. No assembly starts that way.
bool looks_like_executable(std::string_view file);

// Both throw InputError.
std::string encode_executable(const Executable& executable);
Executable decode_executable(std::string_view file, std::string_view file_name);

}  // namespace minitpu

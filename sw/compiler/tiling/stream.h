#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/backend/task.h"
#include "compiler/tiling/tiling.h"

namespace minitpu::compiler {

// Buffers at their place in VMEM.
struct Placed {
  Buffers buffers;
  std::int64_t base = 0;

  [[nodiscard]] std::uint32_t address(std::int64_t turn) const {
    return static_cast<std::uint32_t>(base + turn % buffers.count * buffers.bytes);
  }
  [[nodiscard]] std::int32_t pitch() const { return static_cast<std::int32_t>(buffers.pitch); }
};

// A tensor in device memory.
struct DeviceTensor {
  Place first;
  Type type = Type::kF32;
};

// Brings blocks of one tensor into VMEM. A new block takes the place of the oldest.
class Stream {
 public:
  Stream(DeviceTensor tensor, const Placed& home, const Placed& turning);

  // The block's address. It is loaded unless it is still there.
  std::uint32_t fetch(const Config& config, const Block& block, Tasks& tasks);

  [[nodiscard]] std::int32_t pitch() const { return home_.pitch(); }

 private:
  DeviceTensor tensor_;
  Placed home_;
  Placed turning_;
  std::int64_t loads_ = 0;
  std::vector<std::optional<Block>> contents_;
  std::map<Block, std::uint32_t> addresses_;
};

// The block has dense rows.
Task store_block(const Config& config, const DeviceTensor& tensor, const Block& block,
                 std::uint32_t address, std::int32_t pitch);

}  // namespace minitpu::compiler

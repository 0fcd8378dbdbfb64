#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/device.h"

namespace minitpu {

// Hands out one chip's device memory in multiples of kBufferAlignment. Any thread may free a block
// at any time, and a block may outlive every other owner of its heap.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  class Block {
   public:
    Block(std::shared_ptr<Heap> heap, std::uint32_t address, std::uint64_t bytes)
        : heap_(std::move(heap)), address_(address), bytes_(bytes) {}
    ~Block();
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;

    // Holds until the heap is next compacted.
    [[nodiscard]] std::uint32_t address() const { return address_; }
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

   private:
    friend class Heap;
    std::shared_ptr<Heap> heap_;
    std::uint32_t address_;
    std::uint64_t bytes_;
  };

  struct Use {
    std::uint64_t capacity = 0;
    std::uint64_t bytes = 0;
    std::uint64_t peak_bytes = 0;
    std::uint64_t allocations = 0;  // Since the start.
    std::uint64_t largest_allocation = 0;
    std::uint64_t largest_gap = 0;
  };

  explicit Heap(std::uint64_t capacity);

  // What a block of that many bytes takes.
  static std::uint64_t footprint(std::uint64_t bytes);

  // Takes the smallest gap that is large enough, and gives null if there is none.
  std::shared_ptr<Block> allocate(std::uint64_t bytes);
  // Moves the blocks down, with their contents, until all free memory is one gap.
  void compact(Device& device);

  [[nodiscard]] Use use() const;

 private:
  void add_gap(std::uint64_t address, std::uint64_t bytes);

  mutable std::mutex mutex_;
  std::map<std::uint64_t, Block*> blocks_;       // By address; none is empty.
  std::map<std::uint64_t, std::uint64_t> gaps_;  // Sizes by address; no two touch.
  Use use_;
};

}  // namespace minitpu

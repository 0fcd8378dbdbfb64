#include "runtime/heap.h"

#include <algorithm>

#include "isa/executable.h"

namespace minitpu {

Heap::Block::~Block() {
  if (bytes_ == 0) return;
  const std::scoped_lock lock(heap_->mutex_);
  heap_->blocks_.erase(address_);
  heap_->use_.bytes -= footprint(bytes_);
  heap_->add_gap(address_, footprint(bytes_));
}

Heap::Heap(std::uint64_t capacity) : gaps_{{0, capacity}}, use_{.capacity = capacity} {}

std::uint64_t Heap::footprint(std::uint64_t bytes) {
  return (bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
}

void Heap::add_gap(std::uint64_t address, std::uint64_t bytes) {
  if (const auto after = gaps_.find(address + bytes); after != gaps_.end()) {
    bytes += after->second;
    gaps_.erase(after);
  }
  if (auto before = gaps_.lower_bound(address); before != gaps_.begin()) {
    if (--before; before->first + before->second == address) {
      before->second += bytes;
      return;
    }
  }
  gaps_[address] = bytes;
}

std::shared_ptr<Heap::Block> Heap::allocate(std::uint64_t bytes) {
  if (bytes == 0) return std::make_shared<Block>(shared_from_this(), 0, 0);
  const std::uint64_t size = footprint(bytes);
  const std::scoped_lock lock(mutex_);
  const auto gap = std::ranges::min_element(gaps_, {}, [&](const auto& entry) {
    return entry.second < size ? UINT64_MAX : entry.second;
  });
  if (gap == gaps_.end() || gap->second < size) return nullptr;

  const auto [address, gap_size] = *gap;
  auto block = std::make_shared<Block>(shared_from_this(), address, bytes);
  gaps_.erase(gap);
  if (gap_size > size) gaps_[address + size] = gap_size - size;
  blocks_[address] = block.get();
  use_.bytes += size;
  use_.peak_bytes = std::max(use_.peak_bytes, use_.bytes);
  use_.largest_allocation = std::max(use_.largest_allocation, size);
  ++use_.allocations;
  return block;
}

void Heap::compact(Device& device) {
  const std::scoped_lock lock(mutex_);
  // A block at a time, so that the books are right if the device fails half way.
  while (!gaps_.empty()) {
    const auto [address, gap_size] = *gaps_.begin();
    const auto next = blocks_.find(address + gap_size);
    if (next == blocks_.end()) return;
    Block& block = *next->second;
    Bytes contents(block.bytes_);
    device.read(block.address_, contents);
    device.write(address, contents);
    block.address_ = address;
    blocks_.erase(next);
    blocks_[address] = &block;
    gaps_.erase(address);
    add_gap(address + footprint(block.bytes_), gap_size);
  }
}

Heap::Use Heap::use() const {
  const std::scoped_lock lock(mutex_);
  Use use = use_;
  for (const auto& [address, size] : gaps_) use.largest_gap = std::max(use.largest_gap, size);
  return use;
}

}  // namespace minitpu

#include "compiler/tiling/stream.h"

namespace minitpu::compiler {
namespace {

// One side of a transfer.
struct Side {
  std::uint32_t first = 0;
  std::int32_t stride0 = 0;
  std::int32_t stride1 = 0;
};

struct Transfer {
  Side device, vmem;
  std::uint32_t bytes = 0;
  std::uint32_t count0 = 1;
  std::uint32_t count1 = 1;
};

Transfer describe(Type type, const Block& block, std::uint32_t address, std::int32_t pitch) {
  const auto size = static_cast<std::int32_t>(isa::byte_size(type));
  const auto rows = static_cast<std::uint32_t>(block.rows);
  const auto cols = static_cast<std::uint32_t>(block.cols);
  const auto first = static_cast<std::uint32_t>(block.offset * size);
  const auto row_stride = static_cast<std::int32_t>(block.row_stride * size);
  if (!block.has_dense_rows()) {
    const auto col_stride = static_cast<std::int32_t>(block.col_stride * size);
    return {
        {first, col_stride, row_stride}, {address, size, pitch}, isa::byte_size(type), cols, rows};
  }
  const bool is_one_run =
      rows == 1 || (block.row_stride == block.cols && pitch == block.cols * size);
  if (is_one_run) return {{first}, {address}, rows * cols * size};
  return {{first, row_stride}, {address, pitch}, cols * size, rows};
}

template <typename Command>
Command to_command(decltype(Command::op) op, const Transfer& transfer, const Side& from,
                   const Side& to) {
  return {.op = op,
          .src = from.first,
          .src_stride0 = from.stride0,
          .src_stride1 = from.stride1,
          .dst = to.first,
          .dst_stride0 = to.stride0,
          .dst_stride1 = to.stride1,
          .bytes = transfer.bytes,
          .count0 = transfer.count0,
          .count1 = transfer.count1};
}

Task load_block(const Config& config, const DeviceTensor& tensor, const Block& block,
                std::uint32_t address, std::int32_t pitch) {
  const Transfer transfer = describe(tensor.type, block, address, pitch);
  return make_task(
      config,
      to_command<isa::LoadCommand>(isa::LoadOp::kRead, transfer, transfer.device, transfer.vmem),
      tensor.first);
}

}  // namespace

Stream::Stream(DeviceTensor tensor, const Placed& home, const Placed& turning)
    : tensor_(std::move(tensor)), home_(home), turning_(turning), contents_(home.buffers.count) {}

std::uint32_t Stream::fetch(const Config& config, const Block& block, Tasks& tasks) {
  if (const auto found = addresses_.find(block); found != addresses_.end()) return found->second;
  const std::int64_t turn = loads_++;
  const std::uint32_t address = home_.address(turn);
  std::optional<Block>& content = contents_[turn % std::ssize(contents_)];
  if (content) addresses_.erase(*content);
  content = block;
  addresses_[block] = address;

  if (!block.needs_turning()) {
    tasks.push_back(load_block(config, tensor_, block, address, home_.pitch()));
    return address;
  }
  tasks.push_back(
      load_block(config, tensor_, block.transposed(), turning_.address(turn), turning_.pitch()));
  const Type type = tensor_.type;
  const isa::VectorCommand transpose{.op = isa::VectorOp::kTranspose,
                                     .out_type = type,
                                     .a_type = type,
                                     .out = address,
                                     .out_stride0 = home_.pitch(),
                                     .a = turning_.address(turn),
                                     .a_stride0 = turning_.pitch(),
                                     .cols = static_cast<std::uint32_t>(block.rows),
                                     .rows = static_cast<std::uint32_t>(block.cols)};
  tasks.push_back(make_task(config, transpose, 1));
  return address;
}

Task store_block(const Config& config, const DeviceTensor& tensor, const Block& block,
                 std::uint32_t address, std::int32_t pitch) {
  const Transfer transfer = describe(tensor.type, block, address, pitch);
  return make_task(
      config,
      to_command<isa::StoreCommand>(isa::StoreOp::kWrite, transfer, transfer.vmem, transfer.device),
      tensor.first);
}

}  // namespace minitpu::compiler

#include "model/ici.h"

#include <fmt/format.h>

#include "isa/disassembler.h"

namespace minitpu::model {

void execute(const Send& send, Topology topology, Storage& storage,
             const std::function<void(Message)>& post) {
  const isa::IciCommand& command = send.command;
  if (command.op == isa::IciOp::kSync) return;
  const std::optional<unsigned> target = topology.target(send.id.chip, send.stream().route);
  if (!target) throw Fault{isa::Cause::kBadRoute};
  require_aligned(command.src | command.dst | command.bytes, 4);
  require_aligned(command.src_stride | command.dst_stride, 4);

  for (std::int64_t run = 0; run < command.count && command.bytes > 0; ++run) {
    const std::int64_t dst = command.dst + run * command.dst_stride;
    if (dst < 0 || dst + command.bytes > storage.config().vmem_bytes) {
      throw Fault{isa::Cause::kVmemRange};
    }
    const auto data =
        storage.read(Space::kVmem, command.src + run * command.src_stride, command.bytes);
    post({send, *target, static_cast<std::uint32_t>(dst), {data.begin(), data.end()}});
  }
  post({send, *target});
}

std::string describe(const Send& send) {
  isa::CommandInstruction instruction{.unit = isa::kPorts[send.id.port]};
  const isa::Fields fields = send.command.pack();
  const isa::Fields defaults = isa::default_fields(instruction.unit);
  for (unsigned slot = 0; slot < isa::kFieldSlots; ++slot) {
    if (fields[slot] != defaults[slot]) instruction.fields[slot] = isa::Operand{fields[slot]};
  }
  return fmt::format("chip {}'s {} at PC {:#x} ({})", send.id.chip, name(instruction.unit), send.pc,
                     isa::disassemble(instruction, send.pc));
}

}  // namespace minitpu::model

#include "verif/common/random_scalar.h"

namespace minitpu::verif {
namespace {

using isa::Format;
using isa::Opcode;

constexpr std::uint8_t kAddress = kFirstReservedRegister - 1;

// Mostly a few registers, so that neighbours depend on each other.
std::uint8_t random_register(Random& random) {
  return random.below(random.percent(70) ? 4 : kAddress);
}

std::int32_t random_immediate(Random& random) {
  return random.pick({0, 1, -1, 31, 32, 16383, -16384, random.between(-16384, 16383),
                      random.between(-16384, 16383), random.between(0, 40)});
}

unsigned access_bytes(Opcode opcode) {
  const char size = scalar_info(opcode).name[1];
  return size == 'b' ? 1 : size == 'h' ? 2 : 4;
}

void emit_straight(isa::ProgramBuilder& program, Random& random, Region vmem, Opcode opcode) {
  isa::ScalarInstruction instruction{opcode, random_register(random), random_register(random)};
  switch (scalar_info(opcode).format) {
    case Format::kRegister:
      instruction.rt = random_register(random);
      break;
    case Format::kImmediate:
      instruction.value = random_immediate(random);
      break;
    case Format::kMemory: {
      // The first few bytes often, so that loads meet the stores before them.
      const std::uint32_t offset = random.below(random.percent(50) ? 8 : vmem.size);
      const auto address = static_cast<std::int32_t>((vmem.base + offset) & -access_bytes(opcode));
      instruction.rs = kAddress;
      instruction.value = random_immediate(random);
      program.emit({.opcode = Opcode::kLi, .rd = kAddress, .value = address - instruction.value});
      break;
    }
    case Format::kResult:
      instruction.rs = 0;
      break;
    default:
      instruction = {.opcode = Opcode::kLi, .rd = instruction.rd};
      instruction.value =
          random.pick({INT32_MIN, INT32_MAX, static_cast<std::int32_t>(random.word()),
                       static_cast<std::int32_t>(random.word())});
  }
  program.emit(instruction);
}

}  // namespace

void emit_random_scalar(isa::ProgramBuilder& program, Random& random, Region vmem,
                        unsigned instructions) {
  std::vector<isa::Label> ahead;
  for (unsigned count = 0; count < instructions; ++count) {
    const auto opcode = static_cast<Opcode>(random.between(1, isa::kScalarOps.size() - 1));
    const Format format = scalar_info(opcode).format;
    if (opcode == Opcode::kJalr) {
      // Over a word that would trap.
      const std::int32_t offset = random_immediate(random);
      const auto target = static_cast<std::int32_t>(program.pc() + 16);
      program.emit({.opcode = Opcode::kLi, .rd = kAddress, .value = target - offset});
      program.emit(
          {.opcode = opcode, .rd = random_register(random), .rs = kAddress, .value = offset});
      program.emit({.opcode = Opcode::kLw, .rd = 1, .value = -1});
    } else if (format == Format::kBranch || format == Format::kJump) {
      ahead.push_back(program.new_label());
      const std::uint8_t rs = format == Format::kBranch ? random_register(random) : 0;
      program.emit({opcode, random_register(random), rs}, ahead.back());
    } else {
      emit_straight(program, random, vmem, opcode);
    }
    while (!ahead.empty() && random.percent(50)) {
      program.place(ahead.back());
      ahead.pop_back();
    }
  }
  for (const isa::Label label : ahead) program.place(label);
}

}  // namespace minitpu::verif

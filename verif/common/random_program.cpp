#include "verif/common/random_program.h"

#include <algorithm>
#include <numeric>

#include "verif/common/random_dma.h"
#include "verif/common/random_mxu.h"
#include "verif/common/random_scalar.h"
#include "verif/common/random_vector.h"

namespace minitpu::verif {
namespace {

using isa::Opcode;
using isa::Sync;
using isa::Unit;

// Each operation reads one region and writes another, so dependences are easy to follow.
constexpr unsigned kVmemRegions = 8;
constexpr unsigned kMemoryRegions = 3;
constexpr std::uint32_t kMemoryRegionBytes = 9 * 1024;  // So that each crosses a 4 KiB boundary.
constexpr std::uint8_t kLoopCounter = 31;
constexpr int kNobody = -1;

struct Operation {
  Unit unit;
  isa::Fields fields;
  std::vector<isa::Binding> bindings;
  Region scalar_region;  // Where the scalar unit works, if it does more than wait.
  std::vector<Sync> waits, signals;
};

// Indices of operations.
struct Users {
  int writer = kNobody;
  std::vector<int> readers;
};

class Generator {
 public:
  Generator(const Config& config, std::uint64_t seed)
      : config_(config), random_(seed), semaphores_(config.semaphores) {
    std::iota(semaphores_.begin(), semaphores_.end(), 0);
    for (std::size_t i = semaphores_.size(); i > 1; --i) {
      std::swap(semaphores_[i - 1], semaphores_[random_.below(i)]);
    }
    const std::uint32_t share = config.vmem_bytes / kVmemRegions;
    const std::uint32_t size = std::min(share, std::max(1024U, 16 * config.lanes * config.lanes));
    for (unsigned i = 0; i < kVmemRegions; ++i) {
      const std::uint32_t spare_rows = (share - size) / config.row_bytes();
      const std::uint32_t row = random_.pick({0U, spare_rows, random_.below(spare_rows + 1)});
      vmem_.push_back({i * share + row * config.row_bytes(), size});
    }
  }

  RandomProgram generate() {
    Tensor input = random_input(kVmemRegions * vmem_[0].size + kMemoryRegionBytes);
    input_ = program_.add_buffer({"x", Buffer::Role::kInput, input.type});
    output_ = program_.add_buffer(
        {"y",
         Buffer::Role::kOutput,
         {isa::Type::kU8, {std::int64_t{kMemoryRegions} * kMemoryRegionBytes}}});

    for (unsigned region = 0; region < kVmemRegions; ++region) {
      const auto [base, size] = vmem_[region];
      add(
          isa::LoadCommand{
              .op = isa::LoadOp::kRead, .src = region * size, .dst = base, .bytes = size},
          kNobody, static_cast<int>(region), {isa::Binding::buffer(isa::LoadField::kSrc, input_)});
    }
    emit_loop(1);
    for (int loop = random_.between(1, 3); loop > 0; --loop) {
      for (int count = random_.between(4, 30); count > 0; --count) add_random_operation();
      emit_loop(random_.pick({1, 1, 2, 3}));
    }
    program_.emit({Opcode::kHalt});
    return {program_.finish(), {std::move(input)}};
  }

 private:
  // Mostly floats of ordinary size, read as f32 or as bf16, so that sums stay finite.
  Tensor random_input(std::uint32_t bytes) {
    Tensor input{{isa::Type::kU8, {bytes}}, Bytes(bytes)};
    random_.fill(input.data);
    const unsigned tame_percent = random_.pick({0, 99, 100, 100});
    for (std::size_t i = 1; i < bytes; i += 2) {
      if (random_.percent(tame_percent)) input.data[i] = (input.data[i] & 0x83) + 0x3e;
    }
    return input;
  }

  void add_random_operation() {
    const int from = random_.between(0, kVmemRegions - 1);
    const int to = (from + random_.between(1, kVmemRegions - 1)) % static_cast<int>(kVmemRegions);
    const std::uint32_t slot = random_.below(kMemoryRegions);
    const int in_memory = static_cast<int>(kVmemRegions + slot);
    const Region memory{slot * kMemoryRegionBytes, kMemoryRegionBytes};
    switch (static_cast<Unit>(random_.below(isa::kCoreUnitCount))) {
      case Unit::kScalar:
        add({.unit = Unit::kScalar, .scalar_region = vmem_[to]}, kNobody, to);
        break;
      case Unit::kMxu:
        for (const auto& command :
             random_mxu(random_, config_, vmem_[from], vmem_[to], {0, config_.accumulator_rows})) {
          add(command, from, to);
        }
        break;
      case Unit::kVector:
        add(random_vector(random_, config_, vmem_[from], vmem_[to]), from, to);
        break;
      case Unit::kLoad: {
        const bool reads_output = random_.percent(50);
        const isa::LoadCommand command =
            random_load(config_, random_, reads_output ? memory : Region{0, kMemoryRegionBytes},
                        vmem_[from], vmem_[to]);
        if (command.op != isa::LoadOp::kRead) {
          add(command, from, to);
        } else {
          add(command, reads_output ? in_memory : kNobody, to,
              {isa::Binding::buffer(isa::LoadField::kSrc, reads_output ? output_ : input_)});
        }
        break;
      }
      default:
        add(random_store(config_, random_, vmem_[from], memory), from, in_memory,
            {isa::Binding::buffer(isa::StoreField::kDst, output_)});
    }
  }

  template <typename Command>
  void add(const Command& command, int read, int written, std::vector<isa::Binding> bindings = {}) {
    add({Command::kUnit, command.pack(), std::move(bindings)}, read, written);
  }

  void add(Operation operation, int read, int written) {
    std::vector<int> earlier = users_[written].readers;
    earlier.push_back(users_[written].writer);
    if (read != kNobody) earlier.push_back(users_[read].writer);
    wait_for(operation, earlier);
    const int self = static_cast<int>(operations_.size());
    operations_.push_back(std::move(operation));
    users_[written] = {self};
    if (read != kNobody) users_[read].readers.push_back(self);
  }

  // Each pair of units has its own semaphore, and every signal is waited for in turn.
  void wait_for(Operation& operation, std::vector<int> earlier) {
    std::ranges::sort(earlier, std::greater());
    for (const int producer : earlier) {
      if (producer == kNobody) continue;
      const Unit unit = operations_[producer].unit;
      const unsigned pair = index(unit) * isa::kCoreUnitCount + index(operation.unit);
      if (unit == operation.unit || producer < known_done_[pair]) continue;
      if (unit == Unit::kScalar && random_.percent(70)) continue;  // Program order is enough.
      known_done_[pair] = producer + 1;
      const Sync sync{semaphores_[pair], random_.pick({1U, 1U, 2U, isa::kMaxCount})};
      operations_[producer].signals.push_back(sync);
      operation.waits.push_back(sync);
    }
  }

  // Emits the operations so far as a loop. Each turn ends with all units idle.
  void emit_loop(std::int32_t turns) {
    std::vector<int> all(operations_.size());
    std::iota(all.begin(), all.end(), 0);
    Operation barrier{.unit = Unit::kScalar};
    wait_for(barrier, all);
    operations_.push_back(barrier);

    const isa::Label top = program_.new_label();
    program_.emit({.opcode = Opcode::kAddi, .rd = kLoopCounter, .value = turns});
    program_.place(top);
    for (const Operation& operation : operations_) {
      operation.unit == Unit::kScalar ? emit_scalar(operation) : emit_command(operation);
    }
    program_.emit({.opcode = Opcode::kAddi, .rd = kLoopCounter, .rs = kLoopCounter, .value = -1});
    program_.emit({.opcode = Opcode::kBne, .rs = kLoopCounter}, top);
    operations_.clear();
    users_ = {};
    known_done_ = {};
  }

  void emit_scalar(const Operation& operation) {
    const auto emit_all = [&](Opcode opcode, const std::vector<Sync>& syncs) {
      for (const Sync sync : syncs) {
        program_.emit({.opcode = opcode, .value = static_cast<std::int32_t>(sync.pack())});
      }
    };
    emit_all(Opcode::kWait, operation.waits);
    if (operation.scalar_region.size > 0) {
      emit_random_scalar(program_, random_, operation.scalar_region, random_.between(1, 40));
    }
    emit_all(Opcode::kSignal, operation.signals);
  }

  // Waits and signals past the second go in `sync` commands around it.
  void emit_command(Operation operation) {
    operation.waits.resize(4);
    operation.signals.resize(4);
    const std::vector<Sync>& waits = operation.waits;
    const std::vector<Sync>& signals = operation.signals;
    const isa::Fields only_sync = isa::default_fields(operation.unit);
    if (waits[2].count != 0) program_.issue(operation.unit, only_sync, {waits[2], waits[3]});

    isa::Fields& fields = operation.fields;
    isa::Ordering ordering{waits[0], waits[1], signals[0], signals[1]};
    if (random_.percent(30)) std::swap(ordering.wait, ordering.wait2);
    if (random_.percent(30)) std::swap(ordering.signal, ordering.signal2);
    for (std::uint8_t reg = kFirstReservedRegister; reg < kLoopCounter && random_.percent(50);
         ++reg) {
      const unsigned slot = random_.below(isa::kSignalSlot);
      if (queue_info(operation.unit).fields[slot].kind == isa::FieldKind::kUnused ||
          std::ranges::count(operation.bindings, slot, &isa::Binding::slot) > 0) {
        continue;
      }
      const auto offset = static_cast<std::uint32_t>(random_.between(-(1 << 26), (1 << 26) - 1));
      program_.emit({.opcode = Opcode::kLi,
                     .rd = reg,
                     .value = static_cast<std::int32_t>(fields[slot] - offset)});
      fields[slot] = offset;
      operation.bindings.push_back(isa::Binding::reg(slot, reg));
    }
    program_.issue(operation.unit, fields, ordering, operation.bindings);

    if (signals[2].count != 0) {
      program_.issue(operation.unit, only_sync, {.signal = signals[2], .signal2 = signals[3]});
    }
  }

  const Config& config_;
  Random random_;
  std::vector<std::uint32_t> semaphores_;
  std::vector<Region> vmem_;
  isa::ProgramBuilder program_;
  isa::BufferId input_{}, output_{};
  std::vector<Operation> operations_;
  std::array<Users, kVmemRegions + kMemoryRegions> users_;
  // By pair of units: the second has waited for the first's operations before this index.
  std::array<int, std::size_t{isa::kCoreUnitCount} * isa::kCoreUnitCount> known_done_{};
};

}  // namespace

RandomProgram random_program(const Config& config, std::uint64_t seed) {
  return Generator(config, seed).generate();
}

}  // namespace minitpu::verif

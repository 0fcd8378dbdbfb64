#include "runtime/session.h"

#include <random>

#include "isa/assembler.h"
#include "runtime/model_device.h"
#include "verif/common/programs.h"

namespace minitpu::verif {
namespace {

constexpr std::size_t kMib = 1 << 20;

// The model of `tiny`, which has 8 MiB, and a count of the bytes that the host writes to it.
class CountingPod final : public Pod {
 public:
  [[nodiscard]] const Config& config() const override { return pod_->config(); }
  [[nodiscard]] Topology topology() const override { return {}; }
  void write(unsigned chip, std::uint32_t address, std::span<const std::uint8_t> data) override {
    written += data.size();
    pod_->write(chip, address, data);
  }
  void read(unsigned chip, std::uint32_t address, std::span<std::uint8_t> data) override {
    pod_->read(chip, address, data);
  }
  std::vector<RunStats> run(std::span<const Code> code) override { return pod_->run(code); }
  RunStats run_alone(unsigned chip, Code code) override { return pod_->run_alone(chip, code); }

  std::size_t written = 0;

 private:
  std::unique_ptr<Pod> pod_ = make_model_pod(preset("tiny"), {});
};

struct SessionBench {
  CountingPod pod;
  Session session{pod.config(), {}, [this]() -> Pod& { return pod; }};

  Bytes get(const Array& array) {
    Bytes data(array.block->bytes());
    session.get(array, data);
    return data;
  }

  Array run(const std::shared_ptr<const Executable>& executable, const Session::Input& input) {
    return session.run(executable, {{.inputs = {input}}})[0].outputs[0];
  }
};

// y = x + c on four bytes, where the constant c is `constant_bytes` of ones.
std::shared_ptr<Executable> increment(std::size_t constant_bytes) {
  auto executable = std::make_shared<Executable>(isa::assemble(R"(
      .input x u8[4]
      .output y u8[4]
      .scratch c u8[4]
      load.read src=x, dst=0, bytes=4
      load.read src=c, dst=4, bytes=4, signal=s0
      wait s0
      lw r1, 0
      lw r2, 4
      add r1, r1, r2
      sw r1, 0
      store.write src=0, dst=y, bytes=4
      halt)",
                                                               "test.s"));
  executable->buffers[2] = {"c",
                            Buffer::Role::kConstant,
                            {isa::Type::kU8, {static_cast<std::int64_t>(constant_bytes)}},
                            Bytes(constant_bytes, 1)};
  return executable;
}

}  // namespace

TEST_CASE_METHOD(SessionBench, "a session uploads code and constants once") {
  const auto program = increment(kMib);
  const Array x = session.put(0, Bytes{1, 2, 3, 4});
  const Array y = run(program, {x});
  pod.written = 0;
  CHECK(get(run(program, {y})) == Bytes{3, 4, 5, 6});
  CHECK(pod.written == 8);  // The addresses of x and y.
}

TEST_CASE_METHOD(SessionBench, "a session evicts the program that ran longest ago") {
  const std::array programs{increment(3 * kMib), increment(3 * kMib), increment(3 * kMib)};
  Array x = session.put(0, Bytes(4));
  const auto uploads = [&](int program) {
    pod.written = 0;
    x = run(programs[program], {x});
    return pod.written > kMib;
  };
  CHECK((uploads(0) && uploads(1) && !uploads(0) && uploads(2) && !uploads(0) && uploads(1)));
  CHECK(get(x) == Bytes(4, 6));
  CHECK(get(session.put(0, Bytes(7 * kMib, 9))) == Bytes(7 * kMib, 9));
  CHECK(uploads(1));
}

TEST_CASE_METHOD(SessionBench, "an output overwrites its input only if that is donated") {
  const auto program = increment(4);
  program->buffers[1].over = 0;
  const Array x = session.put(0, Bytes(4));
  CHECK(get(run(program, {x})) == Bytes(4, 1));
  CHECK(get(x) == Bytes(4));
  CHECK(run(program, {x, true}).block == x.block);
  CHECK(get(x) == Bytes(4, 1));
}

TEST_CASE_METHOD(SessionBench, "a session refuses only what cannot fit, and names the sizes") {
  std::mt19937 random(test_seed());
  std::vector<std::pair<Array, Bytes>> arrays;
  std::size_t held = 0;
  for (int step = 0; step < 300; ++step) {
    const Bytes data(random() % (2 * kMib), step);
    while (held + Heap::footprint(data.size()) > 8 * kMib) {
      CHECK_THROWS_AS(session.put(0, data), OutOfMemory);
      const auto victim = arrays.begin() + random() % arrays.size();
      REQUIRE((get(victim->first) == victim->second));
      held -= Heap::footprint(victim->second.size());
      arrays.erase(victim);
    }
    arrays.emplace_back(session.put(0, data), data);
    held += Heap::footprint(data.size());
    REQUIRE(session.memory_use(0).bytes == held);
  }
  arrays.clear();
  CHECK(session.memory_use(0).largest_gap == 8 * kMib);
  CHECK_THROWS_WITH(
      run(increment(8 * kMib), {session.put(0, Bytes(4))}),
      ContainsSubstring("8,389,632 bytes for code and constants; tiny has 8,388,608"));
}

}  // namespace minitpu::verif

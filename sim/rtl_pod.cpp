#include "sim/checked_chip.h"
#include "sim/rtl_device.h"

namespace minitpu {
namespace {

constexpr std::uint64_t kCyclesBetweenReports = 1024;

class LoneChip final : public Pod {
 public:
  LoneChip(const Config& config, const PodOptions& options)
      : chip_(config, {.seed = options.seed, .waves = options.waves}) {
    chip_.every_cycle([this](std::uint64_t cycle) {
      if ((cycle + 1) % kCyclesBetweenReports == 0) report({.cycles = cycle});
    });
  }

  [[nodiscard]] const Config& config() const override { return chip_.config(); }
  [[nodiscard]] Topology topology() const override { return {}; }

  void write(unsigned /*chip*/, std::uint32_t address,
             std::span<const std::uint8_t> data) override {
    chip_.write(address, data);
  }

  void read(unsigned /*chip*/, std::uint32_t address, std::span<std::uint8_t> data) override {
    chip_.read(address, data);
  }

  std::vector<RunStats> run(std::span<const Code> code) override { return {run_alone(0, code[0])}; }

  RunStats run_alone(unsigned /*chip*/, Code code) override {
    return chip_.run(code.base, code.bytes);
  }

 private:
  sim::CheckedChip chip_;
};

}  // namespace

std::unique_ptr<Pod> make_rtl_pod(const Config& config, Topology topology,
                                  const PodOptions& options) {
  if (topology.chips() > 1) throw InputError("the RTL runs only a pod of one chip");
  return std::make_unique<LoneChip>(config, options);
}

}  // namespace minitpu

#include "runtime/model_device.h"

#include <algorithm>

#include "model/core.h"

namespace minitpu {
namespace {

class ModelDevice final : public Device {
 public:
  explicit ModelDevice(const Config& config) : config_(config), memory_(config.memory_bytes()) {}

  [[nodiscard]] const Config& config() const override { return config_; }

  void write(std::uint32_t address, std::span<const std::uint8_t> data) override {
    memory_.write(address, data);
  }

  void read(std::uint32_t address, std::span<std::uint8_t> data) override {
    std::ranges::copy(memory_.read(address, data.size()), data.begin());
  }

  RunStats run(std::uint32_t code_base, std::uint32_t code_bytes) override {
    model::Core core(config_, memory_, code_base, code_bytes);
    core.run_to_end();
    core.check_outcome();
    return {};
  }

 private:
  Config config_;
  model::Memory memory_;
};

class ModelPod final : public Pod {
 public:
  ModelPod(Config config, Topology topology) : config_(std::move(config)), topology_(topology) {
    while (memories_.size() < topology.chips()) memories_.emplace_back(config_.memory_bytes());
  }

  [[nodiscard]] const Config& config() const override { return config_; }
  [[nodiscard]] Topology topology() const override { return topology_; }

  void write(unsigned chip, std::uint32_t address, std::span<const std::uint8_t> data) override {
    memories_.at(chip).write(address, data);
  }

  void read(unsigned chip, std::uint32_t address, std::span<std::uint8_t> data) override {
    std::ranges::copy(memories_.at(chip).read(address, data.size()), data.begin());
  }

  std::vector<RunStats> run(std::span<const Code> code) override {
    if (topology_.chips() > 1) throw InputError("the model runs only one chip at a time");
    return {run_alone(0, code[0])};
  }

  RunStats run_alone(unsigned chip, Code code) override {
    constexpr std::uint64_t kSlice = 256;
    model::Core core(config_, memories_.at(chip), code.base, code.bytes);
    for (Progress progress; !core.run_to_end(kSlice); report(progress)) {
      progress.instructions += kSlice;
    }
    core.check_outcome();
    return {};
  }

 private:
  Config config_;
  Topology topology_;
  std::deque<model::Memory> memories_;
};

}  // namespace

std::unique_ptr<Pod> make_model_pod(const Config& config, Topology topology) {
  return std::make_unique<ModelPod>(config, topology);
}

std::unique_ptr<Device> make_model_device(const Config& config) {
  return std::make_unique<ModelDevice>(config);
}

}  // namespace minitpu

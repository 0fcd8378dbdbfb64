#include "sim/rtl/simulation.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <mutex>

#include "isa/error.h"

namespace minitpu::sim {
namespace {

// Builds and loads each design once in a process.
CreateDesign* load(const DesignSpec& spec, bool with_waves) {
  static std::mutex mutex;
  static std::map<std::string, CreateDesign*> loaded;
  const std::scoped_lock lock(mutex);
  CreateDesign*& create = loaded[fmt::format("{} {} {} {}", spec.top, spec.parameters, with_waves,
                                             config_package(spec.config))];
  if (create == nullptr) {
    void* library = dlopen(build_design(spec, with_waves).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    create = reinterpret_cast<CreateDesign*>(dlsym(library, "minitpu_create_design"));
  }
  return create;
}

}  // namespace

Simulation::Simulation(const DesignSpec& spec, const SimulationOptions& options)
    : Simulation(spec.top, std::unique_ptr<Design>(load(spec, !options.waves.empty())(
                               options.seed, options.waves.c_str()))) {}

Simulation::Simulation(std::string name, std::unique_ptr<Design> design)
    : top_(std::move(name)), design_(std::move(design)), clock_(port("clk_i")) {}

bool Simulation::has_port(std::string_view name) const {
  return design_->port(name).storage != nullptr;
}

Signal Simulation::port(std::string_view name) const {
  const PortInfo info = design_->port(name);
  if (info.storage == nullptr) throw std::logic_error(fmt::format("{} has no port {}", top_, name));
  return {info.storage, info.width};
}

void Simulation::reset() {
  const Signal reset = port("rst_ni");
  reset.set(0);
  tick();
  reset.set(1);
}

void Simulation::eval(bool clock_level) {
  clock_.set(clock_level ? 1 : 0);
  // In steps of 100 ps, so that waves show one cycle as one nanosecond.
  if (const char* failure = design_->eval(10 * cycle_ + (clock_level ? 10 : 5))) {
    throw RunError(fmt::format("cycle {}: {}", cycle_, failure));
  }
}

}  // namespace minitpu::sim

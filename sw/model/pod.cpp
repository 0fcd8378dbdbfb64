#include "model/pod.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "isa/error.h"

namespace minitpu::model {
namespace {

// So that one chip's endless loop cannot hide another's trap.
constexpr std::uint64_t kTurnInstructions = 4096;
constexpr unsigned kPulsesBetweenReports = 16;

template <typename Item>
std::vector<Item> gathered(const Gather& gather, std::vector<Item> items) {
  Bytes bytes(items.size() * sizeof(Item));
  if (!bytes.empty()) std::memcpy(bytes.data(), items.data(), bytes.size());
  bytes = gather(std::move(bytes));
  items.resize(bytes.size() / sizeof(Item));
  if (!bytes.empty()) std::memcpy(static_cast<void*>(items.data()), bytes.data(), bytes.size());
  return items;
}

bool anywhere(const Gather& gather, bool here) { return !gather(Bytes(here ? 1 : 0)).empty(); }

// Each process offers its text, if it has one, and the first is taken.
std::optional<std::string> first_text(const Gather& gather, const std::optional<std::string>& own) {
  Bytes texts;
  if (own) texts.assign(own->c_str(), own->c_str() + own->size() + 1);
  texts = gather(std::move(texts));
  if (texts.empty()) return std::nullopt;
  return std::string(texts.begin(), std::ranges::find(texts, 0));
}

}  // namespace

std::optional<std::string> find_race(std::span<Core* const> cores, const Gather& gather) {
  const auto in_doubt = [](Core* core) { return core->races().race().has_value(); };
  while (true) {
    bool learnt = false;
    for (Core* core : cores) learnt = core->races().refine() || learnt;
    if (!anywhere(gather, learnt) || !anywhere(gather, std::ranges::any_of(cores, in_doubt))) break;

    std::vector<Relay> relays;
    for (Core* core : cores) core->races().order().list_relays(core->chip(), relays);
    RelayGraph graph(gathered(gather, std::move(relays)));
    for (Core* core : cores) {
      graph.follow_from(core->chip());
      core->races().order().learn(graph);
    }
  }
  std::optional<std::string> race;
  std::optional<std::string> complaint;
  for (Core* core : cores) {
    if (!race) race = core->races().race();
    if (!complaint) complaint = core->races().complaint();
  }
  race = first_text(gather, race);
  return race ? race : first_text(gather, complaint);
}

std::string describe_deadlock(std::span<const std::string> waiters_by_chip) {
  std::string text = "deadlock:";
  std::vector<unsigned> halted;
  for (unsigned chip = 0; chip < waiters_by_chip.size(); ++chip) {
    text += waiters_by_chip[chip];
    if (waiters_by_chip[chip].empty()) halted.push_back(chip);
  }
  if (halted.size() == 1) text += fmt::format("\n  chip {} has halted", halted[0]);
  if (halted.size() > 1) text += fmt::format("\n  chips {} have halted", fmt::join(halted, ", "));
  return text;
}

void PodRun::add_chip(const Config& config, Memory& memory, std::uint32_t code_base,
                      std::uint32_t code_bytes) {
  const Place place{topology_, static_cast<unsigned>(cores_.size()), this};
  cores_.emplace_back(config, memory, code_base, code_bytes, place);
}

void PodRun::advance() {
  for (bool progress = true; progress;) {
    progress = false;
    for (Core& core : cores_) {
      progress = core.advance(kTurnInstructions) || progress;
      if (core.first_trap() != nullptr) return;
    }
  }
}

void PodRun::run() {
  advance();
  std::vector<Core*> cores;
  cores.reserve(cores_.size());
  for (Core& core : cores_) cores.push_back(&core);
  if (const std::optional<std::string> race = find_race(cores)) throw RunError(*race);

  std::vector<std::string> waiters;
  for (const Core& core : cores_) {
    if (const Trap* trap = core.first_trap()) throw RunError(core.listing().describe(*trap));
    waiters.push_back(core.halted() ? "" : core.listing().describe(core.waiters()));
  }
  if (!std::ranges::all_of(cores_, &Core::halted)) throw RunError(describe_deadlock(waiters));
}

void PodRun::post(Message message) {
  Core& target = cores_[message.target];
  target.receive(message);
  if (message.is_end()) target.signal(isa::Sync::unpack(message.send.command.remote_signal));
}

void PodRun::pulse() {
  if (++pulses_ % kPulsesBetweenReports != 0 || !watcher_) return;
  std::uint64_t instructions = 0;
  for (const Core& core : cores_) instructions += core.instructions();
  watcher_(instructions);
}

}  // namespace minitpu::model

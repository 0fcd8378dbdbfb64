// The device model alone, at 100 MHz: each rule's earliest legal cycle, and the one before.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sim/sdram/rules.h"
#include "verif/common/bench.h"

namespace minitpu::verif {
namespace {

using Catch::Matchers::ContainsSubstring;
using sim::SdramOp;
using sim::SdramPins;

constexpr sim::SdramPart kPart{.name = "test",
                               .rp = 30,
                               .rcd = 21,
                               .ras = 50,
                               .rc = 100,
                               .rrd = 20,
                               .wr = 40,
                               .rfc = 70,
                               .refi = 1000,
                               .power_up = 500};

constexpr SdramPins kActivate{SdramOp::kActivate};
constexpr SdramPins kRead{SdramOp::kRead};
constexpr SdramPins kWrite{.op = SdramOp::kWrite, .driven = true};
constexpr SdramPins kPrecharge{SdramOp::kPrecharge};
constexpr SdramPins kPrechargeAll{.op = SdramOp::kPrecharge, .address = 0x400};
constexpr SdramPins kRefresh{SdramOp::kRefresh};
constexpr SdramPins kSetMode{.op = SdramOp::kSetMode, .address = 0x20};

// Each command comes that many cycles after the one before.
using Script = std::vector<std::pair<int, SdramPins>>;

void play(const Script& script, double mhz = 100) {
  sim::SdramRules rules(kPart, mhz);
  for (const auto& [gap, pins] : script) {
    for (int cycle = 1; cycle < gap; ++cycle) rules.step({});
    rules.step(pins);
  }
}

Script refreshed(int times, const Script& rest) {
  Script script{{100, kPrechargeAll}};
  script.insert(script.end(), times, {10, kRefresh});
  script.insert(script.end(), rest.begin(), rest.end());
  return script;
}

Script initialised(Script rest) {
  rest.insert(rest.begin(), {10, kSetMode});
  return refreshed(8, rest);
}

}  // namespace

TEST_CASE("Each SDRAM timing allows its earliest cycle and refuses the one before") {
  for (auto [rule, script] : std::initializer_list<std::pair<std::string, Script>>{
           {"power-up", {{51, kPrechargeAll}}},
           {"tMRD", initialised({{2, kActivate}})},
           {"tRCD", initialised({{2, kActivate}, {3, kRead}})},
           {"tRCD", initialised({{2, kActivate}, {3, kWrite}})},
           {"tRAS", initialised({{2, kActivate}, {5, kPrecharge}})},
           {"tRAS", initialised({{2, {SdramOp::kActivate, 3}}, {5, kPrechargeAll}})},
           {"tRP", initialised({{2, kActivate}, {20, kPrecharge}, {3, kActivate}})},
           {"tRP", initialised({{2, kActivate}, {20, kPrecharge}, {3, kRefresh}})},
           {"tRC", initialised({{2, kActivate}, {5, kPrecharge}, {5, kActivate}})},
           {"tRRD", initialised({{2, kActivate}, {2, {SdramOp::kActivate, 1}}})},
           {"tWR", initialised({{2, kActivate}, {9, kWrite}, {4, kPrecharge}})},
           {"tRFC", initialised({{2, kRefresh}, {7, kActivate}})},
           {"bus turnaround", initialised({{2, kActivate}, {3, kRead}, {4, kWrite}})}}) {
    CAPTURE(rule);
    CHECK_NOTHROW(play(script));
    --script.back().first;
    CHECK_THROWS_WITH(play(script), ContainsSubstring("SDRAM rule broken: " + rule + ":"));
  }
}

TEST_CASE("One SDRAM refresh may be late, but the average must hold") {
  CHECK_NOTHROW(play(initialised({{200, kRefresh}, {100, kRefresh}, {100, kRefresh}})));
  CHECK_THROWS_WITH(play(initialised({{201, kRefresh}})), ContainsSubstring("tREFI:"));
  CHECK_THROWS_WITH(play(initialised({{200, kRefresh}, {101, kRefresh}})),
                    ContainsSubstring("tREFI:"));
}

TEST_CASE("The SDRAM refuses commands that its state does not allow") {
  for (const auto& [message, script] : std::initializer_list<std::pair<std::string, Script>>{
           {"with an open bank", {{100, kRefresh}}},
           {"before the mode is set", refreshed(8, {{10, kActivate}})},
           {"before the mode is set", {{100, kRead}}},
           {"fewer than 8 refreshes", refreshed(7, {{10, kSetMode}})},
           {"only bursts of 1", refreshed(8, {{10, {.op = SdramOp::kSetMode, .address = 0x21}}})},
           {"closed bank", initialised({{2, kRead}})},
           {"of an open bank", initialised({{2, kActivate}, {20, kActivate}})},
           {"with an open bank", initialised({{2, kActivate}, {20, kRefresh}})},
           {"nothing drives", initialised({{2, kActivate}, {3, {SdramOp::kWrite}}})},
           {"DQM", initialised({{2, kActivate}, {3, {.op = SdramOp::kRead, .mask = 1}}})},
           {"auto-precharge", initialised({{2, kActivate}, {3, {SdramOp::kRead, 0, 0x400}}})},
           {"burst stop", initialised({{2, {SdramOp::kBurstStop}}})}}) {
    CHECK_THROWS_WITH(play(script), ContainsSubstring(message));
  }
  CHECK_THROWS_WITH(play(initialised({}), 101), ContainsSubstring("tCK:"));
}

}  // namespace minitpu::verif

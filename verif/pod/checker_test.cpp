// Makes a remote write seem to go wrong, and sees the checker blame the sender's command.
#include <catch2/matchers/catch_matchers_exception.hpp>

#include "verif/pod/support.h"

namespace minitpu::verif {
namespace {

using Catch::Matchers::StartsWith;

constexpr const char* kProgram = R"(
    vector.move a_source=iota, a_type=i32, a=1, cols=4, signal=s0
    west.sync wait=s0
    west.send src_stride=4, dst=1024, dst_stride=128, bytes=4, count=4, hops=2, remote_signal=s1
    wait s1
    halt)";

enum class Fault : std::uint8_t { kValue, kAddress, kDropped, kExtra, kRoute, kSignal };

void inject(Fault fault, const sim::Write& write, sim::Checker& checker) {
  Bytes data(write.data.begin(), write.data.end());
  data[2] ^= 0x10;
  sim::Write wrong = write;
  if (fault == Fault::kValue || fault == Fault::kExtra) wrong.data = data;
  if (fault == Fault::kAddress || fault == Fault::kExtra) wrong.address += 8192;
  if (fault == Fault::kRoute) wrong.route = Route{};
  if (fault == Fault::kExtra) checker.wrote(write);
  if (fault == Fault::kSignal) checker.signalled(write.route.value(), {1, 1});
  if (fault != Fault::kDropped) checker.wrote(wrong);
}

}  // namespace

TEST_CASE("the checker names a wrong value, a wrong address, a dropped and an extra remote write") {
  sim::RtlPod pod(preset("fpga"), {3, 1}, pod_options());
  const std::string sender = "command 1 of chip 1's west at PC 0x";
  for (const auto& [fault, who, what] : std::vector<std::tuple<Fault, std::string, std::string>>{
           {Fault::kValue, sender,
            "wrong value at VMEM 0x480, lane 0: RTL 0x40100000, model 0x40000000"},
           {Fault::kAddress, sender, "wrong address"},
           {Fault::kDropped, sender, "missing write to VMEM 0x480"},
           {Fault::kExtra, sender, "extra write to VMEM 0x2480"},
           {Fault::kSignal, sender, "missing write to VMEM 0x480"},
           {Fault::kRoute, "no chip has sent to this one by east", "extra write"}}) {
    unsigned seen = 0;
    pod.device(2).chip().tap().tamper([&](const sim::Write& write, sim::Checker& checker) {
      write.route && ++seen == 2 ? inject(fault, write, checker) : checker.wrote(write);
    });
    CHECK_THROWS_MATCHES(
        run_assembly(pod, kProgram), MismatchError,
        Catch::Matchers::MessageMatches(StartsWith("mismatch on chip 2 at cycle ") &&
                                        ContainsSubstring(who) && ContainsSubstring(what)));
  }
  pod.device(2).chip().tap().tamper(nullptr);
  CHECK(failure_of(pod, kProgram) == "no error");
}

TEST_CASE("the checker notices a lost remote write that nothing waits for") {
  sim::RtlPod pod(preset("fpga"), {2, 1}, pod_options());
  pod.device(0).chip().tap().tamper([](const sim::Write& write, sim::Checker& checker) {
    if (!write.route) checker.wrote(write);
  });
  CHECK_THROWS_WITH(run_assembly(pod, "sw r0, 0(r0)\neast.send dst=8, bytes=4\nhalt"),
                    ContainsSubstring("chip 1's east") && ContainsSubstring("missing write"));
}

}  // namespace minitpu::verif

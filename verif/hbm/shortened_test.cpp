// The controller with one timing too short, and the device model's objection.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "verif/hbm/hbm_bench.h"

namespace minitpu::verif {
namespace {

using Catch::Matchers::ContainsSubstring;

void run_traffic(const HbmBenchTimings& timings) {
  const Config& config = preset("base");
  const DramBenchOptions options{.bytes = 512 << 10};
  HbmBench bench(config, options, timings);
  Random random(test_seed());
  add_random_traffic(bench, config, options, 8000, random);
  bench.run();
}

// With the preset's values these rules are met by the others or by the share of the command
// buses, so shortening them in the controller would change nothing.
HbmTimings stretched() {
  HbmTimings timings = preset("base").hbm;
  timings.rc = 57;
  timings.ccd_s = 3;
  timings.ccd_l = 5;
  timings.rrd_s = 5;
  timings.rrd_l = 9;
  timings.faw = 41;
  return timings;
}

struct Shortening {
  std::string rule;
  std::uint32_t HbmTimings::* timing;
  unsigned cycles = 1;  // More where the controller's turns on a bus round a timing up.
};

void check_objection(const HbmTimings& device, const Shortening& shortening) {
  HbmTimings controller = device;
  controller.*shortening.timing -= shortening.cycles;
  CAPTURE(shortening.rule, test_seed());
  CHECK_THROWS_WITH(run_traffic({.device = device, .controller = controller}),
                    ContainsSubstring("HBM2 rule broken: ") && ContainsSubstring(shortening.rule));
}

}  // namespace

TEST_CASE("The device objects to each timing shortened in the controller") {
  for (const Shortening& shortening :
       std::initializer_list<Shortening>{{"tRCDRD:", &HbmTimings::rcd_read},
                                         {"tRCDWR:", &HbmTimings::rcd_write},
                                         {"tRP:", &HbmTimings::rp},
                                         {"tRAS", &HbmTimings::ras},
                                         {"tCL:", &HbmTimings::cl},
                                         {"tCWL:", &HbmTimings::cwl},
                                         {"tWR", &HbmTimings::wr},
                                         {"tWTR_S:", &HbmTimings::wtr_s},
                                         {"tWTR_L:", &HbmTimings::wtr_l},
                                         {"tRTP", &HbmTimings::rtp},
                                         {"tRFC:", &HbmTimings::rfc, 12},
                                         {"tRFCsb:", &HbmTimings::rfc_bank, 4},
                                         {"tRREFD:", &HbmTimings::rrefd, 4},
                                         {"tMOD:", &HbmTimings::mod},
                                         {"tINIT:", &HbmTimings::init, 2}}) {
    check_objection(preset("base").hbm, shortening);
  }
  CHECK_THROWS_WITH(run_traffic({.read_to_write_cut = 1}), ContainsSubstring("tRTW:"));
}

TEST_CASE("The device objects to each timing that only binds when it is longer") {
  CHECK_NOTHROW(run_traffic({.device = stretched()}));
  for (const Shortening& shortening :
       std::initializer_list<Shortening>{{"tRC:", &HbmTimings::rc},
                                         {"tCCD_S:", &HbmTimings::ccd_s},
                                         {"tCCD_L:", &HbmTimings::ccd_l},
                                         {"tRRD_S:", &HbmTimings::rrd_s},
                                         {"tRRD_L:", &HbmTimings::rrd_l},
                                         {"tFAW:", &HbmTimings::faw}}) {
    check_objection(stretched(), shortening);
  }
}

TEST_CASE("The device objects to a controller that refreshes 2% too slowly") {
  HbmTimings controller = preset("base").hbm;
  controller.refi += controller.refi / 50;
  CHECK_THROWS_WITH(run_traffic({.controller = controller}), ContainsSubstring("tREFI:"));
}

}  // namespace minitpu::verif

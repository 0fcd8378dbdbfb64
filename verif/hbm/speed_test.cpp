// Bandwidth, latency and fairness as cycle counts, and the counters. With `-s` as an argument, the
// program prints each figure.
#include <algorithm>

#include "isa/error.h"
#include "sim/hbm/address_map.h"
#include "sim/hbm/random_read.h"
#include "verif/common/pinned_seed.h"
#include "verif/hbm/hbm_bench.h"

namespace minitpu::verif {
namespace {

constexpr unsigned kFetch = 0;
constexpr unsigned kReader = 1;
constexpr unsigned kWriter = 3;
constexpr std::uint32_t kMib = 1 << 20;

struct Tiles {
  std::uint32_t run = 512;
  std::uint32_t stride = 512;
  std::uint32_t offset = 0;
};

// Walks a matrix in strips that are one run wide and 256 rows high.
void add_tiles(HbmBench& bench, bool write, const Tiles& tiles, std::uint32_t bytes) {
  constexpr std::uint32_t kRows = 256;
  const std::uint32_t strips = tiles.stride / tiles.run;
  for (std::uint32_t i = 0; i * tiles.run < bytes; ++i) {
    const std::uint32_t row = i / kRows / strips * kRows + i % kRows;
    const std::uint32_t offset = tiles.offset + row * tiles.stride + i / kRows % strips * tiles.run;
    bench.add_run(write ? kWriter : kReader, write, (write ? 4 * kMib : 0) + offset, tiles.run);
  }
}

// Of whole beats, so a run that is not aligned counts with the bytes around it.
double bytes_a_cycle(const Config& config, const Tiles& tiles, std::uint32_t read_bytes,
                     std::uint32_t write_bytes) {
  HbmBench bench(config, {.bytes = 8 * kMib, .bytes_in_flight = 8192 * config.hbm_channels});
  add_tiles(bench, false, tiles, read_bytes);
  add_tiles(bench, true, tiles, write_bytes);
  const auto cycles = static_cast<double>(bench.run());
  const std::uint64_t beats = bench.counts().read_beats + bench.counts().write_beats;
  return static_cast<double>(beats * config.axi_bytes) / cycles;
}

// In a bank that is not refreshed soon after initialisation.
std::uint32_t in_one_bank(unsigned row, unsigned column = 0) {
  return sim::hbm_address({.bank = 15, .row = row, .column = column}, 1);
}

void idle(HbmBench& bench, unsigned cycles) {
  for (; cycles > 0; --cycles) bench.tick();
}

}  // namespace

TEST_CASE("Speed of streams") {
  const Config& base = preset("base");
  CHECK(bytes_a_cycle(base, {}, 4 * kMib, 0) / 32 > 0.96);
  CHECK(bytes_a_cycle(base, {}, 0, 4 * kMib) / 32 > 0.97);
  CHECK(bytes_a_cycle(base, {}, 2 * kMib, 2 * kMib) / 32 > 0.90);
}

TEST_CASE("Speed of streams over four channels") {
  CHECK(bytes_a_cycle(wide_preset(), {}, 4 * kMib, 0) / 128 > 0.95);
  CHECK(bytes_a_cycle(wide_preset(), {}, 0, 4 * kMib) / 128 > 0.95);
  CHECK(bytes_a_cycle(wide_preset(), {}, 2 * kMib, 2 * kMib) / 128 > 0.85);
}

TEST_CASE("Speed of random reads") {
  const sim::RandomReadResult result = sim::run_random_read(preset("base"), test_options(), kMib);
  CHECK(result.bound_cycles == kMib / 32);
  CHECK(static_cast<double>(result.bound_cycles) / static_cast<double>(result.cycles) > 0.39);
  CHECK_THROWS_AS(sim::run_random_read(preset("tiny"), test_options()), InputError);

  HbmBench bench(preset("base"), {.bytes = 16 * kMib});
  Random random(test_seed());
  for (int i = 0; i < 8192; ++i) bench.add_run(kReader, false, 128 * random.below(kMib / 8), 128);
  CHECK(4 * 8192 / static_cast<double>(bench.run()) > 0.85);
}

TEST_CASE("Speed of strided tiles") {
  const Tiles tiles = GENERATE(values<Tiles>({{64, 1536},
                                              {64, 2048},
                                              {64, 4096},
                                              {64, 8192},
                                              {128, 1024},
                                              {128, 1536},
                                              {128, 2048},
                                              {256, 1536},
                                              {512, 4096},
                                              {140, 1400, 2}}));
  CAPTURE(tiles.run, tiles.stride);
  CHECK(bytes_a_cycle(preset("base"), tiles, kMib / 2, 0) > 29.5);
  CHECK(bytes_a_cycle(preset("base"), tiles, kMib / 4, kMib / 4) > 26.5);
}

TEST_CASE("Speed of a lone access") {
  const bool write = GENERATE(false, true);
  HbmBench bench(preset("base"));
  Random random(test_seed());
  std::vector<std::uint64_t> latencies;
  for (int i = 0; i < 1000; ++i) {
    bench.add(kReader, {write, 32 * random.below(kMib / 32)});
    latencies.push_back(bench.run() - 1);  // From the address's handshake to the response's.
    idle(bench, 40 + random.below(8));
  }
  std::ranges::sort(latencies);
  CAPTURE(write, latencies.front(), latencies[500]);
  CHECK(latencies[850] <= (write ? 32 : 44));
  CHECK(latencies.back() <= 260);  // Behind a refresh.
}

TEST_CASE("Speed of instruction fetches beside a stream") {
  HbmBench bench(preset("base"), {.bytes = 8 * kMib});
  add_tiles(bench, false, {}, 4 * kMib);
  std::uint64_t cycles = 0;
  for (std::uint32_t i = 0; i < 300; ++i) {
    idle(bench, 100);
    bench.add_run(kFetch, false, 6 * kMib + 64 * i, 64);
    cycles += bench.run(kFetch);
  }
  CHECK(bench.busy(kReader));
  CHECK(cycles / 300 < 128);  // Half of what it would take behind the stream's 8 KiB.
}

TEST_CASE("Endless row hits starve nothing") {
  const bool hits_write = GENERATE(false, true);
  const bool victim_writes = GENERATE(false, true);
  const std::uint32_t victim = GENERATE(in_one_bank(1), sim::hbm_address({.bank = 14}, 1));
  CAPTURE(hits_write, victim_writes, victim);
  HbmBench bench(preset("base"));
  for (int i = 0; i < 5000; ++i) bench.add(kReader, {hits_write, in_one_bank(0)});
  idle(bench, 100);
  bench.add(kFetch, {victim_writes, victim});
  CHECK(bench.run(kFetch) < 1500);
  CHECK(bench.busy(kReader));
}

TEST_CASE("Groups take turns to be activated, and so do their banks, from the first") {
  sim::Simulation picker({"hbm_activate_picker", preset("base")}, test_options());
  picker.port("banks_i").set(0xffff);
  picker.port("groups_i").set(0xf);
  picker.reset();
  for (unsigned pick = 0; pick < 32; ++pick) {
    for (const unsigned enable : {0, 1}) {
      picker.port("enable_i").set(enable);
      picker.tick();
      CHECK(picker.port("valid_o").get() == enable);
    }
    CHECK(picker.port("bank_o").get() == (pick + 1) % 4 * 4 + pick / 4 % 4);
  }
}

TEST_CASE("Row hits pass an older conflict, and the counters tell them apart") {
  const bool write = GENERATE(false, true);
  HbmBench bench(preset("base"));
  idle(bench, 20);
  for (unsigned column = 0; column < 4; ++column) {
    bench.add(kReader, {write, in_one_bank(0, column)});
    bench.add(kReader, {write, in_one_bank(1, column)});
  }
  bench.run();
  CHECK(bench.counts().row_misses == 1);
  CHECK(bench.counts().row_conflicts == 1);
  CHECK(bench.counts().row_hits == 6);

  idle(bench, 50);
  bench.add(kReader, {write, in_one_bank(2)});
  bench.run();
  CHECK(bench.counts().row_misses == 2);
  CHECK(bench.counts().refresh_stalls == 0);
}

TEST_CASE("Refresh stalls count the cycles that a request loses") {
  HbmBench bench(preset("base"));
  idle(bench, 2 * preset("base").hbm.refi);
  CHECK(bench.counts().refresh_stalls == 0);
  std::uint64_t cycles = 0;
  for (int i = 0; i < 100 && bench.counts().refresh_stalls < 50; ++i) {
    idle(bench, 20);
    bench.add(kReader, {false, in_one_bank(0)});
    cycles = bench.run();
  }
  CHECK(bench.counts().refresh_stalls >= 50);
  CHECK(cycles - bench.counts().refresh_stalls >= 36);
  CHECK(cycles - bench.counts().refresh_stalls <= 50);
}

TEST_CASE("Random bursts take exactly their cycles in HBM2") {
  const PinnedSeed pinned;
  const auto figures = [](const Config& config) {
    return random_traffic_figures(HbmBench(config), config);
  };
  CHECK(figures(preset("base")) == std::vector<std::uint64_t>{37147, 4805, 39913});
  CHECK(figures(wide_preset()) == std::vector<std::uint64_t>{42458, 5995, 77429});
  CHECK(figures(narrow_preset()) == std::vector<std::uint64_t>{25607, 2321, 22040});
}

}  // namespace minitpu::verif

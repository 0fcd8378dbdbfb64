#include "verif/common/bench.h"

namespace minitpu::verif {

TEST_CASE("The first LED blinks with the ticks, and the others follow their inputs") {
  sim::Simulation leds({"board_leds", preset("tiny")}, test_options());
  const std::array inputs{leds.port("memory_ready_i"), leds.port("running_i"), leds.port("ended_i"),
                          leds.port("calibrated_i"), leds.port("slow_i")};
  const sim::Signal tick = leds.port("tick_i");
  const sim::Signal shown = leds.port("leds_o");
  Random random(test_seed());
  for (const unsigned length : {100'000, 140'000}) {
    leds.reset();
    for (unsigned ticks = 0; ticks < length; ticks += tick.get()) {
      const unsigned state = random.below(32);
      for (unsigned i = 0; i < inputs.size(); ++i) inputs[i].set(state >> i & 1);
      tick.set(random.below(2));
      leds.tick();
      const bool first = (state & 2) != 0 || ((state & 1) != 0 && ticks % 131'072 < 65'536);
      if (shown.get() != ((state & ~1U) | (first ? 1 : 0))) FAIL("wrong after " << ticks);
    }
  }
  SUCCEED();
}

}  // namespace minitpu::verif

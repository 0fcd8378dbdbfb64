#include <deque>

#include "verif/common/bench.h"

namespace minitpu::verif {

TEST_CASE("the narrow PHY carries a word in 8 cycles, with pins half a cycle early or late") {
  // In half cycles: how much later than the clock the other pins arrive.
  const int skew = GENERATE(-1, 0, 1);
  CAPTURE(skew);
  sim::Simulation sender({"ici_phy", preset("fpga")}, test_options());
  sim::Simulation receiver({"ici_phy", preset("fpga")}, {.seed = test_seed() + 1});
  struct Pins {
    std::uint64_t clock, frame, data;
  };
  std::deque<Pins> cable(3);
  std::vector<std::uint32_t> sent, received;
  Random random(test_seed());
  sender.reset();
  sender.reset();

  std::uint32_t word = random.word();
  for (unsigned cycle = 0; cycle < 800; ++cycle) {
    sender.port("tx_data_i").set(word);
    if (sender.port("tx_ready_o")) sent.push_back(std::exchange(word, random.word()));
    sender.tick();
    for (unsigned half = 0; half < 2; ++half) {
      cable.pop_back();
      cable.push_front({sender.port("tx_clk_o").get(), sender.port("tx_frame_o").get(),
                        sender.port("tx_pins_o").get()});
      const bool rises = cable[1].clock > receiver.port("rx_clk_o").get();
      if (rises && cycle > 4 && receiver.port("rx_valid_o")) {
        received.push_back(receiver.port("rx_data_o").get());
      }
      receiver.port("rx_clk_i").set(cable[1].clock);
      receiver.port("rx_frame_i").set(cable[1 + skew].frame);
      receiver.port("rx_pins_i").set(cable[1 + skew].data);
      receiver.settle();
    }
  }
  CHECK(sent.size() >= 99);
  REQUIRE(received.size() >= 99);
  sent.resize(received.size());
  CHECK(received == sent);
}

}  // namespace minitpu::verif

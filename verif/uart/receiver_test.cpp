#include "runtime/serial/frame.h"
#include "verif/common/bench.h"

namespace minitpu::verif {
namespace {

class Receiver {
 public:
  Receiver() {
    for (const char* input : {"byte_valid_i", "next_word_i", "release_i"}) rtl_.port(input).set(0);
    reset();
  }

  void reset() {
    rtl_.reset();
    rtl_.tick();
  }
  void release() { pulse("release_i"); }
  void take(std::span<const std::uint8_t> bytes) {
    for (const std::uint8_t byte : bytes) {
      rtl_.port("byte_i").set(byte);
      pulse("byte_valid_i");
    }
  }

  [[nodiscard]] bool holds_a_frame() const { return static_cast<bool>(rtl_.port("valid_o")); }
  [[nodiscard]] bool holds(std::uint32_t first_word) const {
    return holds_a_frame() && rtl_.port("intact_o") && rtl_.port("word_o").get() == first_word;
  }

 private:
  void pulse(const char* input) {
    for (unsigned cycle = 0; cycle < 10; ++cycle) {
      rtl_.port(input).set(cycle == 0 ? 1 : 0);
      rtl_.tick();
    }
  }

  sim::Simulation rtl_{{"uart_frame_receiver", preset("tiny")}, test_options()};
};

Bytes frame_of(std::uint32_t word) { return serial::encode_frame(serial::Words(4, word)); }

TEST_CASE("a frame that begins while another is held is ignored to its end") {
  Receiver receiver;
  receiver.take(frame_of(1));
  const Bytes late = frame_of(2);
  receiver.take(std::span(late).first(3));
  CHECK(receiver.holds(1));
  receiver.release();
  receiver.take(std::span(late).subspan(3));
  CHECK_FALSE(receiver.holds_a_frame());
  receiver.take(frame_of(3));
  CHECK(receiver.holds(3));
}

TEST_CASE("a reset after any byte leaves the next frame whole") {
  Receiver receiver;
  Bytes two = frame_of(0xc0db);  // Both bytes are escaped.
  two.insert(two.end(), 4, 1);
  for (std::size_t bytes = 0; bytes <= two.size(); ++bytes) {
    CAPTURE(bytes);
    receiver.take(std::span(two).first(bytes));
    receiver.reset();
    receiver.take(frame_of(3));
    CHECK(receiver.holds(3));
    receiver.release();
  }
}

}  // namespace
}  // namespace minitpu::verif

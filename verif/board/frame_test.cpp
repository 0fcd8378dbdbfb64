#include "runtime/serial/frame.h"

#include "verif/common/bench.h"

namespace minitpu::verif {
namespace {

using serial::decode_frame;
using serial::encode_frame;
using serial::Words;

Bytes body_of(const Words& words) {
  Bytes frame = encode_frame(words);
  frame.resize(frame.size() - 2);
  return frame;
}

}  // namespace

TEST_CASE("A frame is its words, their CRC-32 and two end marks") {
  // The CRC is what Python's zlib.crc32 gives for c0 db 01 00.
  CHECK(encode_frame(Words{0x0001dbc0}) ==
        Bytes{0xdb, 0xe0, 0xdb, 0xfb, 0x01, 0x00, 0x8a, 0xda, 0xce, 0xcf, 0xc0, 0xc0});
}

TEST_CASE("A frame decodes to its words, and to nothing once any byte is changed or lost") {
  Random random(test_seed());
  for (int round = 0; round < 300; ++round) {
    Words words(random.between(1, 12));
    for (std::uint32_t& word : words) word = random.pick({random.word(), 0xc0dbe0fbU, 0U});
    const Bytes body = body_of(words);
    REQUIRE(decode_frame(body) == words);
    for (std::size_t i = 0; i < body.size(); ++i) {
      Bytes damaged = body;
      damaged[i] ^= random.between(1, 255);
      REQUIRE(!decode_frame(damaged));
      damaged.erase(damaged.begin() + i);
      REQUIRE(!decode_frame(damaged));
    }
  }
}

TEST_CASE("Arbitrary bytes are no frame") {
  Random random(test_seed());
  for (int round = 0; round < 20000; ++round) {
    Bytes bytes(random.below(24));
    for (std::uint8_t& byte : bytes) byte = random.pick({random.below(256), 0xc0U, 0xdbU, 0xe0U});
    REQUIRE(!decode_frame(bytes));
  }
  CHECK(!decode_frame(body_of({})));
}

}  // namespace minitpu::verif

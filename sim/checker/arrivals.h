#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/message.h"
#include "sim/checker/write_stream.h"

namespace minitpu::sim {

// The writes and signals that other chips still owe to one chip. They come in order for each
// route, and the route tells the sender. Each check returns what is wrong, with the sender's
// command.
class Arrivals {
 public:
  using Problem = std::optional<std::string>;

  explicit Arrivals(unsigned row_bytes) : row_bytes_(row_bytes) {}

  void expect(const model::Message& message);

  Problem wrote(Route route, std::uint64_t address, std::span<const std::uint8_t> data);
  Problem signalled(Route route, isa::Sync sync);
  // Checks that nothing is owed.
  [[nodiscard]] Problem finish() const;

 private:
  struct Stream {
    WriteStream writes;  // Its commands are places in `sends`.
    std::vector<model::Send> sends;
    std::deque<std::size_t> signalling;

    [[nodiscard]] std::string blame(std::size_t send, const std::string& what) const;
  };

  unsigned row_bytes_;
  std::map<Route, Stream> streams_;
};

}  // namespace minitpu::sim

#pragma once

#include <memory>
#include <string>

#include "isa/tensor.h"
#include "sim/pod/transport.h"

namespace minitpu::sim {

// The processes that share a pod. Each runs the whole host program, and simulates some chips.
class Ranks {
 public:
  // Without a transport, this process is the only one.
  explicit Ranks(std::unique_ptr<Transport> transport = nullptr)
      : transport_(std::move(transport)) {}
  // Those that mpirun started together with this one, if it did. Throws InputError if the MPI
  // library has not been built.
  static Ranks of_launcher();

  [[nodiscard]] unsigned rank() const { return transport_ ? transport_->rank() : 0; }
  [[nodiscard]] unsigned size() const { return transport_ ? transport_->size() : 1; }
  [[nodiscard]] unsigned owner(unsigned chip, unsigned chips) const {
    return chip * size() / chips;
  }

  // As Transport::exchange(). These throw std::runtime_error if another rank has left.
  Transport::Parcels exchange(Transport::Parcels parcels);
  // What all ranks passed in, end to end.
  Bytes gather(const Bytes& own);

  // The last call. A rank that fails by itself thus tells the others why, and none waits for ever.
  void leave(const std::string& reason);

 private:
  std::unique_ptr<Transport> transport_;
  std::string lost_;  // Which rank has left, and why.
};

}  // namespace minitpu::sim

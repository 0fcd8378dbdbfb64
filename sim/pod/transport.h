#pragma once

#include <cstdint>
#include <vector>

namespace minitpu::sim {

// Carries bytes between the processes that share a pod. All make the same calls in the same order.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual unsigned rank() const = 0;
  [[nodiscard]] virtual unsigned size() const = 0;

  // Takes a parcel for each rank, and gives the parcel from each.
  using Parcels = std::vector<std::vector<std::uint8_t>>;
  virtual Parcels exchange(Parcels parcels) = 0;
};

// The MPI library exports this as `minitpu_create_transport`.
using CreateTransport = Transport*();

}  // namespace minitpu::sim

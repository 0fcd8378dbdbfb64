// A library of its own, which `make mpi` builds, so that nothing else depends on MPI.
#include "sim/pod/transport.h"

#include <mpi.h>

namespace {

// An MPI call that fails ends all ranks, which is MPI's default.
class MpiTransport final : public minitpu::sim::Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  // mpirun ends every rank once one exits with an error, so none may until all have printed.
  ~MpiTransport() override {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
  }

  [[nodiscard]] unsigned rank() const override { return rank_; }
  [[nodiscard]] unsigned size() const override { return size_; }

  Parcels exchange(Parcels parcels) override {
    std::vector<std::uint64_t> sizes;
    for (const auto& parcel : parcels) sizes.push_back(parcel.size());
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, sizes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);

    Parcels received(size_);
    std::vector<MPI_Request> requests;
    for (int other = 0; other < size_; ++other) {
      received[other].resize(sizes[other]);
      for (std::size_t at = 0; at < received[other].size(); at += kPieceBytes) {
        MPI_Irecv(&received[other][at], piece(received[other].size() - at), MPI_BYTE, other, 0,
                  MPI_COMM_WORLD, &requests.emplace_back());
      }
      for (std::size_t at = 0; at < parcels[other].size(); at += kPieceBytes) {
        MPI_Isend(&parcels[other][at], piece(parcels[other].size() - at), MPI_BYTE, other, 0,
                  MPI_COMM_WORLD, &requests.emplace_back());
      }
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    return received;
  }

 private:
  static constexpr std::size_t kPieceBytes = 1 << 30;  // MPI counts in an int.
  static int piece(std::size_t left) { return left < kPieceBytes ? left : kPieceBytes; }

  int rank_ = 0;
  int size_ = 0;
};

}  // namespace

extern "C" minitpu::sim::Transport* minitpu_create_transport() { return new MpiTransport; }

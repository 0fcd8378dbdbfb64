#pragma once

#include <deque>

#include "sim/pod/member.h"
#include "sim/pod/ranks.h"
#include "sim/pod/workers.h"

namespace minitpu::sim {

// One run of a pod on the RTL. Each chip runs a window of cycles by itself, as long as a wire's
// latency. Then the chips pass on what their wires and their models have sent. What a chip sees
// thus never depends on which thread or process simulates it.
class PodRun {
 public:
  // `members` are this rank's chips, in order.
  PodRun(std::deque<Member>& members, Topology topology, Ranks& ranks, unsigned threads)
      : members_(members), topology_(topology), ranks_(ranks), workers_(threads) {}

  // Every rank gets the same statistics, or the same exception.
  std::vector<RunStats> run(std::span<const Code> code, const LinkOptions& links,
                            const std::function<void(const Progress&)>& report);

 private:
  // Each holds only if it does for every chip.
  struct Status {
    bool sound = true;
    bool links_up = true;
    bool still = true;
    bool hung = true;
  };

  void each_member(const std::function<void(Member&)>& step);
  Status run_window();
  Status exchange();
  void pack_traffic(Member& member, Transport::Parcels& parcels) const;
  void unpack_traffic(Unpacker& parcel);
  Member& member(unsigned chip) { return members_[chip - members_.front().chip()]; }

  void run_until_still(const LinkOptions& links,
                       const std::function<void(const Progress&)>& report);
  Failure collect(std::vector<RunStats>& stats);

  std::deque<Member>& members_;
  Topology topology_;
  Ranks& ranks_;
  Workers workers_;
  Failure interruption_;  // By the watcher.
};

}  // namespace minitpu::sim

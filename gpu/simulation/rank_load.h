#pragma once

#include "gpu/partition/transport.h"

namespace spindrift {

// One rank's part in a simulation.
struct RankLoad {
  int32_t rank = 0;
  // As they are now.
  int64_t particles = 0, held_bytes = 0, spilled_bytes = 0;
  // Over some steps. Computing is all of their time that the traffic did not take.
  double compute_seconds = 0;
  Traffic traffic;

  // Takes in the steps after its own.
  void Add(RankLoad later) {
    later.compute_seconds += compute_seconds;
    later.traffic.exchange_seconds += traffic.exchange_seconds;
    later.traffic.wait_seconds += traffic.wait_seconds;
    later.traffic.exchanges += traffic.exchanges;
    later.traffic.sent_bytes += traffic.sent_bytes;
    later.traffic.sums += traffic.sums;
    later.traffic.summed_bytes += traffic.summed_bytes;
    *this = later;
  }
};

}  // namespace spindrift

#pragma once

#include "gpu/partition/transport.h"

namespace spindrift {

// The memory and the time that one rank spends on a simulation.
struct RankLoad {
  int32_t rank = 0;
  // The rank's particles, and the bytes that it holds and has spilled, after the latest step.
  int64_t particles = 0, held_bytes = 0, spilled_bytes = 0;
  // The compute time and the traffic are totals over all the steps that this load covers. The
  // compute time is all the time that communication did not take.
  double compute_seconds = 0;
  Traffic traffic;

  // Adds the totals of later steps, and takes their current values.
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

// One timed run of a scene, without output.
#pragma once

#include "client/job/job.h"

namespace spindrift::client {

// The figures are for the steps after the first frame, so they leave out seeding and the preroll.
struct Trial {
  // Of whatever the study varies.
  int count = 1;
  // The threads, the devices or the ranks that the work is shared among.
  int workers = 1;
  // The mean over the steps.
  double particles = 0;
  int64_t frames = 0, steps = 0;
  double seconds = 0;
  // The means over the ranks.
  double compute_seconds = 0, exchange_seconds = 0, wait_seconds = 0;
  // Of the kernels' time, that which every rank repeats: constraints and rigid bodies.
  double repeated_share = 0;
  // In a step. The first is of all partitions together; the others are one rank's.
  double sent_bytes = 0, exchanges = 0, sums = 0, summed_bytes = 0;
  double worst_imbalance = 1;
  std::vector<uint64_t> hashes;

  double step_seconds() const { return seconds / static_cast<double>(steps); }
  double frame_seconds() const { return seconds / static_cast<double>(frames); }
  // In particle-steps a second.
  double throughput() const { return particles / step_seconds(); }
};

// Its workers are the session's devices.
absl::StatusOr<Trial> RunTrial(const Client& client, const SceneFile& scene,
                               v1::SessionOptions options, const JobHooks& hooks);

}  // namespace spindrift::client

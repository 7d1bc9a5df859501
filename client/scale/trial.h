// One timed run of a scene, without output.
#pragma once

#include "client/job/job.h"

namespace spindrift::client {

// The figures are for the steps after the first frame, so they leave out seeding and the preroll.
struct Trial {
  // The number of threads, partitions or ranks, whichever the study varies.
  int count = 1;
  // The number of threads, devices or ranks that the work is divided among.
  int workers = 1;
  // The mean particle count over the steps.
  double particles = 0;
  int64_t frames = 0, steps = 0;
  double seconds = 0;
  // These are means over the ranks.
  double compute_seconds = 0, exchange_seconds = 0, wait_seconds = 0;
  // The fraction of the kernels' time that every rank replicates, for constraints and rigid bodies.
  double replicated_fraction = 0;
  // These are per step. `sent_bytes` covers all partitions together, and the others are for one
  // rank.
  double sent_bytes = 0, exchanges = 0, sums = 0, summed_bytes = 0;
  double worst_imbalance = 1;
  std::vector<uint64_t> hashes;

  double step_seconds() const { return seconds / static_cast<double>(steps); }
  double frame_seconds() const { return seconds / static_cast<double>(frames); }
  // Returns particle-steps per second.
  double throughput() const { return particles / step_seconds(); }
};

// The result's `workers` is the number of the session's devices.
absl::StatusOr<Trial> RunTrial(const Client& client, const SceneFile& scene,
                               v1::SessionOptions options, const JobHooks& hooks);

}  // namespace spindrift::client

// The runs that `spindrift scale` makes of a scene.
#pragma once

#include "client/scale/trial.h"

namespace spindrift::client {

struct StudyPlan {
  // What the study varies: threads, partitions or ranks.
  std::string over = "threads";
  // The default is the powers of two up to the number available.
  std::vector<int> counts;
  // Each figure comes from the median of this many runs.
  int repeats = 1;
  // Zero means real time, which is one frame at the scene's own rate.
  double frame_budget_ms = 0;
  double latency_us = 2;
  double bandwidth_gbps = 100;
};

struct Study {
  // With this many partitions, each has about as many neighbours as it would with any larger
  // number.
  static constexpr int kTrafficPartitions = 32;

  // The plan, with its defaults filled in.
  StudyPlan plan;
  std::string scene, release, devices;
  int dimensions = 3;
  // One trial for each of the plan's counts. `strong` runs the scene as it is, and `weak` scales
  // its particles with the count.
  std::vector<Trial> strong, weak;
  // Trials at the first count, with fewer and fewer particles.
  std::vector<Trial> sweep;
  // The scene as it is, on kTrafficPartitions partitions.
  Trial traffic;

  // Returns the first frame, counted from zero, at which a run of the unscaled scene differs from
  // the first run.
  std::optional<size_t> FirstDifference() const;
};

// Uses the spec's scene, server and options.
absl::StatusOr<Study> RunStudy(const JobSpec& spec, StudyPlan plan, const JobHooks& hooks);

}  // namespace spindrift::client

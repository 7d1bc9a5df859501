// The runs that `spindrift scale` makes of a scene.
#pragma once

#include "client/scale/trial.h"

namespace spindrift::client {

struct StudyPlan {
  // threads, partitions or ranks.
  std::string over = "threads";
  // By default, the powers of two up to what there is.
  std::vector<int> counts;
  // Each figure is from the median run of so many.
  int repeats = 1;
  // Zero is one frame of the scene's own time.
  double frame_budget_ms = 0;
  double latency_us = 2;
  double bandwidth_gbps = 100;
};

struct Study {
  // So many partitions have about the neighbours that any more would.
  static constexpr int kTrafficPartitions = 32;

  // With its defaults filled in.
  StudyPlan plan;
  std::string scene, release, devices;
  int dimensions = 3;
  // By the plan's counts: the scene itself, and the scene with particles in proportion.
  std::vector<Trial> strong, weak;
  // At the first count, with ever fewer particles.
  std::vector<Trial> sweep;
  // The scene itself, on that many partitions.
  Trial traffic;

  // The first frame, from zero, at which a run of the scene itself differs from the first run.
  std::optional<size_t> FirstDifference() const;
};

// Uses the spec's scene, server and options.
absl::StatusOr<Study> RunStudy(const JobSpec& spec, StudyPlan plan, const JobHooks& hooks);

}  // namespace spindrift::client

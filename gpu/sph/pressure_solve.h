// Finds pressures, none below zero, under which a step leaves no compression.
//
// The GPUs of a lone rank judge their own iterations. They are given somewhat more than the last
// solve took, and those past the end do nothing. Otherwise the host judges each iteration.
#pragma once

#include "gpu/sph/pressure_kernels.h"
#include "gpu/sph/sph_views.h"

namespace spindrift {

struct PressureProblem {
  const char* apply_label;
  const char* relax_label;
  // Holds the warm start, in the ghosts too, and then the next one.
  Attribute<float> pressure;
  // The share of that to start from.
  float warm_start_fraction;
  PressureGoal goal;
  RelaxPressure::Rule rule;
};

class PressureSolve {
 public:
  // All must outlive it.
  PressureSolve(const Model& model, const SphViews& views, PartitionedSet& set,
                std::span<Device* const> devices);

  // With `earlier`, it does nothing unless that solve has ended within the iterations that it has
  // been given so far. It must then be started again.
  absl::Status Start(const PressureProblem& problem, PressureSolve* earlier = nullptr);
  // Waits, and returns whether it has ended within those.
  absl::StatusOr<bool> HasEnded();
  // Leaves the velocities under that pressure in the trial_velocity attribute.
  absl::StatusOr<PressureProgress> Finish();

 private:
  struct OnDevice {
    explicit OnDevice(Device& device)
        : device(device), progress(device), own_tally(device), tallies(device) {}

    Device& device;
    Buffer<PressureProgress> progress;
    Buffer<Tally> own_tally, tallies;
  };

  absl::Status SolveOnHost();
  absl::Status QueueUpTo(int32_t iterations);
  absl::Status Iterate(bool is_first);
  absl::Status ShareTallies();

  const Model& model_;
  const SphViews& views_;
  PartitionedSet& set_;
  const bool devices_judge_;
  std::deque<OnDevice> on_devices_;
  HostBuffer<PressureProgress> host_progress_;
  std::vector<Packet> packets_;
  PressureProblem problem_ = {};
  // As the host last saw it.
  PressureProgress progress_;
  int32_t queued_ = 0;
  // A peak of the iterations that solves have taken, which decays.
  int32_t expected_ = 1;
};

}  // namespace spindrift

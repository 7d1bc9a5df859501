// Finds non-negative pressures under which a step leaves no compression, by projected Jacobi
// iteration with Chebyshev acceleration.
//
// On a single rank, GPUs test their own convergence. The host queues somewhat more iterations than
// the last solve took, and those after convergence do nothing. In every other case the host tests
// each iteration.
#pragma once

#include "gpu/sph/pressure_kernels.h"
#include "gpu/sph/sph_views.h"

namespace spindrift {

struct PressureProblem {
  const char* apply_label;
  const char* relax_label;
  // The attribute that holds the warm start, in the ghosts too. The solve leaves its result there.
  Attribute<float> pressure;
  // The fraction of that pressure to start from.
  float warm_start_fraction;
  PressureGoal goal;
  RelaxPressure::Settings settings;
};

class PressureSolve {
 public:
  // All the arguments must outlive this.
  PressureSolve(const Model& model, const SphViews& views, PartitionedSet& set,
                std::span<Device* const> devices);

  // With `earlier`, this solve does nothing unless that one has converged within the iterations
  // queued for it so far. If it has not, this solve must be started again.
  absl::Status Start(const PressureProblem& problem, PressureSolve* earlier = nullptr);
  // Waits for the queued iterations, and returns whether the solve has ended within them.
  absl::StatusOr<bool> HasEnded();
  // Iterates until the solve ends. The velocities under its pressure are left in the trial_velocity
  // attribute.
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
  absl::Status AllGatherTallies();

  const Model& model_;
  const SphViews& views_;
  PartitionedSet& set_;
  const bool checks_on_devices_;
  std::deque<OnDevice> on_devices_;
  HostBuffer<PressureProgress> host_progress_;
  std::vector<Packet> packets_;
  PressureProblem problem_ = {};
  // The progress as the host last saw it.
  PressureProgress progress_;
  int32_t queued_ = 0;
  // A decaying peak of the number of iterations that recent solves took.
  int32_t expected_ = 1;
};

}  // namespace spindrift

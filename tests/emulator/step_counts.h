// Counts the calls that a scene's steps make to the CUDA runtime.
#pragma once

#include "gpu/device/hardware.h"
#include "tests/emulator/emulator.h"
#include "tests/harness/bare_simulation.h"

namespace spindrift::test {

inline std::vector<std::unique_ptr<Device>> EmulatedGpus(int count, const std::string& fault = "") {
  emulator::Configure({.gpus = count, .fault = fault});
  std::vector<std::string> names(count);
  for (int gpu = 0; gpu < count; ++gpu) names[gpu] = "cuda:" + std::to_string(gpu);
  return Must(Hardware(1).OpenAll(names));
}

// Means per step over some frames. The cost of each frame's snapshot is spread over its steps.
struct StepCounts {
  int64_t steps;
  double calls, waits, host_waits, kernels, event_records;
  int64_t pageable_copies;
};

inline StepCounts CountSteps(const client::SceneFile& scene, int gpus, int first_frames,
                             int frames) {
  const auto simulation = Advanced(scene, first_frames, EmulatedGpus(gpus), gpus);
  Must(simulation->Snapshot());
  const int64_t earlier = simulation->steps();
  emulator::TakeCounts();
  for (int frame = 0; frame < frames; ++frame) {
    Must(simulation->AdvanceFrame([] { return true; }));
    Must(simulation->Snapshot());
  }
  const emulator::Counts all = emulator::TakeCounts();
  const int64_t steps = simulation->steps() - earlier;
  const auto per_step = [&](int64_t count) {
    return static_cast<double>(count) / static_cast<double>(steps);
  };
  return {steps,
          per_step(all.calls),
          per_step(all.waits()),
          per_step(all.host_waits),
          per_step(all.kernels),
          per_step(all.event_records),
          all.pageable_copies};
}

}  // namespace spindrift::test

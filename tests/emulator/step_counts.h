// What a scene's steps ask of the CUDA runtime.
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

// Means over some frames, with each frame's snapshot shared among its steps.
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
  const auto each = [&](int64_t count) {
    return static_cast<double>(count) / static_cast<double>(steps);
  };
  return {steps,
          each(all.calls),
          each(all.waits()),
          each(all.host_waits),
          each(all.kernels),
          each(all.event_records),
          all.pageable_copies};
}

}  // namespace spindrift::test

// The stages of a step that emit whitewater and advect it with the liquid. Whitewater then moves
// like other plain particles. The liquid's neighbour lists and walls must be current.
#pragma once

#include <deque>

#include "gpu/coupling/whitewater_kernels.h"
#include "gpu/device/append_buffer.h"
#include "gpu/effects/plain_set.h"
#include "gpu/model/time_step.h"

namespace spindrift {

class Whitewater {
 public:
  // All the arguments must outlive this.
  Whitewater(const Model& model, PartitionedSet& liquid, PlainSet& plain,
             std::span<Device* const> devices);

  // Finds the liquid particles that emit for one of the model's sources. Returns how many particles
  // they emit in this step.
  absl::StatusOr<int64_t> FindEmitters(size_t number, const TimeStep& step);
  // Makes those particles, without ids. They are valid until the next call.
  HostParticles& MakeParticles(size_t number, const TimeStep& step, int64_t count);
  // Classifies each particle as spray, foam or a bubble, and gives the last two the liquid's
  // velocity.
  absl::Status Advect(const TimeStep& step);

 private:
  struct OnDevice {
    explicit OnDevice(Device& device) : parents(device) {}

    AppendBuffer<Parent> parents;
    // One table for each source. See WhitewaterSource::is_source.
    std::vector<Buffer<int32_t>> is_source;
  };

  void AdvectSource(const WhitewaterSource& source, double seconds);

  const Model& model_;
  const std::vector<WhitewaterSource>& sources_;
  PartitionedSet& liquid_;
  PlainSet& plain_;
  std::deque<OnDevice> on_devices_;
  std::vector<Parent> parents_;
  HostParticles born_;
};

}  // namespace spindrift

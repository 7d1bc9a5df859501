// The stage of a step that makes whitewater and gives it the liquid's velocity. It then flies like
// other plain particles. It needs the liquid's neighbours and walls.
#pragma once

#include <deque>

#include "gpu/effects/effects.h"
#include "gpu/whitewater/whitewater_kernels.h"

namespace spindrift {

class Whitewater {
 public:
  // All must outlive this.
  Whitewater(const Model& model, PartitionedSet& liquid, PlainSet& plain, Effects& effects,
             std::span<Device* const> devices);

  absl::Status Step(const Effects::Interval& step);

 private:
  struct OnDevice {
    explicit OnDevice(Device& device) : parents(device) {}

    Harvest<Parent> parents;
    // For each source.
    std::vector<Buffer<int32_t>> is_source;
  };

  absl::Status Bear(size_t number, const Effects::Interval& step);
  void Carry(const WhitewaterSource& source, double seconds);

  const Model& model_;
  const std::vector<WhitewaterSource>& sources_;
  PartitionedSet& liquid_;
  PlainSet& plain_;
  Effects& effects_;
  std::deque<OnDevice> on_devices_;
  std::vector<Parent> parents_;
  HostParticles born_;
};

}  // namespace spindrift

// The expressions, object lists and mesh regions that fields and rules share, on every device.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "gpu/effects/effect_views.h"
#include "gpu/geometry/device_mesh.h"
#include "gpu/model/model.h"
#include "gpu/model/time_step.h"
#include "gpu/particles/particle_span.h"

namespace spindrift {

class EffectTables {
 public:
  // The model must outlive this.
  EffectTables(const Model& model, std::span<Device* const> devices);

  // What a kernel needs to run expressions on those particles. Expressions see `time` as the time.
  EffectView ViewOf(const ParticleSpan& span, const TimeStep& step, double time) const;

 private:
  struct OnDevice {
    OnDevice(Device& device, const EffectsModel& effects);

    Buffer<Instruction> code;
    Buffer<int32_t> listed_objects;
    std::vector<DeviceMesh> meshes;
    Buffer<MeshInterior> region_meshes;
  };

  const Model& model_;
  std::deque<OnDevice> on_devices_;
};

// A field or a rule, with its region where the region's keys put it at `time`.
template <class Effect>
Effect WithRegionAt(const Animated<Effect>& animated, double time) {
  Effect effect = animated.effect;
  if (animated.region) effect.selection.to_region = animated.region->PoseAt(time).to_local;
  return effect;
}

}  // namespace spindrift

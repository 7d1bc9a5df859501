// Handles the colliders that stick, kill or report. It applies their responses to the sorted
// particles, and collects their contact events for both sorted and plain particles.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/device/append_buffer.h"
#include "gpu/effects/effect_tables.h"
#include "gpu/effects/response_kernels.h"

namespace spindrift {

class ColliderResponses {
 public:
  // `colliders` has one entry for each device. All must outlive this.
  ColliderResponses(const Model& model, const EffectTables& tables,
                    std::span<Device* const> devices,
                    const std::vector<DeviceColliders>& colliders);

  // For sorted particles, once the pressure is solved and before they are moved.
  void Apply(const ParticleSpan& span, const TimeStep& step);
  // Returns a reporter for a kernel that may report one event for each particle of the span.
  ContactReporter ReporterFor(const ParticleSpan& span, const TimeStep& step);
  // Waits for those kernels, and appends their events, in no order.
  absl::Status DrainEvents(std::vector<ContactEvent>& events);

  // Whether anything in the scene reports contacts, rigid bodies included.
  bool reports() const { return reports_; }

 private:
  const Model& model_;
  const EffectTables& tables_;
  const std::vector<DeviceColliders>& colliders_;
  const bool reports_;
  // Indexed by device.
  std::deque<AppendBuffer<ContactEvent>> events_;
};

}  // namespace spindrift

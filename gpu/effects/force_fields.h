// Applies the scene's force fields, flocks among them.
#pragma once

#include "gpu/effects/effect_tables.h"
#include "gpu/effects/field_sum.h"
#include "gpu/effects/flock.h"

namespace spindrift {

class ForceFields {
 public:
  // The model, the tables and the transport must outlive this.
  ForceFields(const Model& model, const EffectTables& tables, std::span<Device* const> devices,
              Transport& transport);

  // Poses the fields at the middle of the step, for the kernels that are launched next.
  void Place(const TimeStep& step);
  // The fields as they were last placed. Flocks are not among them.
  FieldList ListOn(int device) const {
    return {lists_[device], static_cast<int32_t>(placed_.size())};
  }
  bool empty() const { return placed_.empty(); }

  // Changes the velocities of every flock's members. `spans` are all of this rank's particles.
  absl::Status SteerFlocks(std::span<const ParticleSpan> spans, const TimeStep& step);
  // Changes the velocities of sorted particles or rigid bodies. It may tally a Fault. Plain
  // particles sample the fields as they move, and need no such call.
  void Apply(const ParticleSpan& span, const TimeStep& step) const;

 private:
  const std::vector<Animated<Field>>& fields_;
  const LengthScale scale_;
  const EffectTables& tables_;
  Flock flock_;
  std::vector<Field> placed_;
  // Indexed by device.
  std::vector<Buffer<Field>> lists_;
};

}  // namespace spindrift

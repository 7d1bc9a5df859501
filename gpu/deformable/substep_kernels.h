// The first and last kernels of a substep, which run on the sorted particles. The constraints are
// projected between them.
#pragma once

#include "gpu/contact/contact_table.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct SubstepView {
  In<int32_t> vertex_slot;
  In<float> inverse_mass;
  VectorOut substep_velocity, predicted;
  // The displacement since the start of the step, in metres.
  VectorOut shift;
  float substep;

  // Whether every lane has kInactiveInverseMass.
  template <int W>
  SD_INLINE bool IsIdle(Lanes<W> at) const {
    return !AnyBelow(-at.Load(inverse_mass), 0.5F);
  }
};

// Integrates the contact forces and the external acceleration, and writes the predicted positions
// of the structures' vertices to the VertexView.
struct Predict {
  SubstepView view;
  ContactTable table;
  ContactSettings settings;
  // The seconds since the contacts' offsets were last advanced.
  float elapsed;
  bool has_normals, has_adhesion;
  VectorIn acceleration;
  // The force from rigid bodies. Null where there are none.
  VectorIn body_force;
  In<float> damping_time;
  PositionView position;
  // Its arrays are null where there is no structure.
  VertexView structures;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    if (view.IsIdle(at)) return;
    Vector force =
        table.Advance(at, settings, view.substep_velocity, elapsed, has_normals, has_adhesion);
    if (body_force.x.data != nullptr) force += at.Load(body_force);
    Vector velocity = Fma(Fma(force, at.Load(view.inverse_mass), at.Load(acceleration)),
                          Splat<W>(view.substep), at.Load(view.substep_velocity));
    // A particle of a rigid shape-matched body takes an impulse meant for the mass of all its
    // particles, and can get very fast. The clamp keeps its displacement within a 32-bit word.
    const auto per_metre = static_cast<float>(1 / structures.scale.unit());
    const Float max_speed = Splat<W>(0x1p29F / per_metre / view.substep);
    velocity = {Clamp(velocity.x, -max_speed, max_speed), Clamp(velocity.y, -max_speed, max_speed),
                Clamp(velocity.z, -max_speed, max_speed)};
    at.Store(view.predicted, velocity);
    if (structures.predicted.x.data == nullptr) return;

    const Vector units = Fma(velocity, at.Load(damping_time) + view.substep, at.Load(view.shift)) *
                         Splat<W>(per_metre);
    const Wide<int32_t, W> slot = at.Load(view.vertex_slot);
    at.Scatter(structures.predicted.x, slot, at.Load(position.x.low) + RoundToWord<W>(units.x));
    at.Scatter(structures.predicted.y, slot, at.Load(position.y.low) + RoundToWord<W>(units.y));
    at.Scatter(structures.predicted.z, slot, at.Load(position.z.low) + RoundToWord<W>(units.z));
    if (structures.velocity.x.data == nullptr) return;
    at.Scatter(structures.velocity.x, slot, velocity.x);
    at.Scatter(structures.velocity.y, slot, velocity.y);
  }
};

// Adds the constraints' corrections to the predicted velocities, and advances the displacements.
struct Finalise {
  SubstepView view;
  // Null where there is no structure.
  VectorIn correction;
  // The factor from a correction, in position units, to a velocity.
  float velocity_per_unit;
  bool is_planar;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    if (view.IsIdle(at)) return;
    Vec3<Wide<float, W>> velocity = at.Load(view.predicted);
    if (correction.x.data != nullptr) {
      const Wide<int32_t, W> slot = at.Load(view.vertex_slot);
      velocity = Select(slot >= 0,
                        Fma(Gather<W>(correction, Max(slot, Wide<int32_t, W>{})),
                            Splat<W>(velocity_per_unit), velocity),
                        velocity);
    }
    if (is_planar) velocity.z = Splat<W>(0);
    at.Store(view.substep_velocity, velocity);
    at.Store(view.shift, Fma(velocity, Splat<W>(view.substep), at.Load(view.shift)));
  }
};

}  // namespace spindrift

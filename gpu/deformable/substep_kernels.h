// The two ends of a substep, on the sorted particles. The constraints are projected between them.
#pragma once

#include "gpu/contact/contact_table.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct SubstepView {
  In<int32_t> home;
  In<float> inverse_mass;
  VectorOut moving, predicted;
  // From the particle's position, in metres.
  VectorOut shift;
  float substep;

  template <int W>
  SD_INLINE bool IsIdle(Lanes<W> at) const {
    return !AnyBelow(-at.Load(inverse_mass), 0.5F);
  }
};

struct Predict {
  SubstepView view;
  ContactTable table;
  ContactSettings rules;
  // Since the contacts' offsets were last brought up to date.
  float elapsed;
  bool has_normals, has_pull;
  VectorIn acceleration;
  // The force from rigid bodies. Null where there are none.
  VectorIn pressed;
  In<float> lead;
  PositionView position;
  // Its arrays are null where there is no structure.
  VertexView home;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    if (view.IsIdle(at)) return;
    Vector force = table.Advance(at, rules, view.moving, elapsed, has_normals, has_pull);
    if (pressed.x.data != nullptr) force += at.Load(pressed);
    Vector velocity = Fma(Fma(force, at.Load(view.inverse_mass), at.Load(acceleration)),
                          Splat<W>(view.substep), at.Load(view.moving));
    // A rigid body's particle takes the push for the whole body, and must still fit in a word.
    const auto per_metre = static_cast<float>(1 / home.scale.unit());
    const Float most = Splat<W>(0x1p29F / per_metre / view.substep);
    velocity = {Clamp(velocity.x, -most, most), Clamp(velocity.y, -most, most),
                Clamp(velocity.z, -most, most)};
    at.Store(view.predicted, velocity);
    if (home.predicted.x.data == nullptr) return;

    const Vector units =
        Fma(velocity, at.Load(lead) + view.substep, at.Load(view.shift)) * Splat<W>(per_metre);
    const Wide<int32_t, W> slot = at.Load(view.home);
    at.Scatter(home.predicted.x, slot, at.Load(position.x.low) + RoundToWord<W>(units.x));
    at.Scatter(home.predicted.y, slot, at.Load(position.y.low) + RoundToWord<W>(units.y));
    at.Scatter(home.predicted.z, slot, at.Load(position.z.low) + RoundToWord<W>(units.z));
    if (home.velocity.x.data == nullptr) return;
    at.Scatter(home.velocity.x, slot, velocity.x);
    at.Scatter(home.velocity.y, slot, velocity.y);
  }
};

struct Finalise {
  SubstepView view;
  // Null where there is no structure.
  VectorIn correction;
  // From a correction to a velocity.
  float per_unit;
  bool is_planar;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    if (view.IsIdle(at)) return;
    Vec3<Wide<float, W>> velocity = at.Load(view.predicted);
    if (correction.x.data != nullptr) {
      const Wide<int32_t, W> slot = at.Load(view.home);
      velocity = Select(
          slot >= 0,
          Fma(Gather<W>(correction, Max(slot, Wide<int32_t, W>{})), Splat<W>(per_unit), velocity),
          velocity);
    }
    if (is_planar) velocity.z = Splat<W>(0);
    at.Store(view.moving, velocity);
    at.Store(view.shift, Fma(velocity, Splat<W>(view.substep), at.Load(view.shift)));
  }
};

}  // namespace spindrift

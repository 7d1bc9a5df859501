// Sums the force fields at a particle. Together they give dv/dt = acceleration - drag · v.
#pragma once

#include "gpu/effects/field_kinds.h"

namespace spindrift {

template <int W>
struct FieldSum {
  using Float = Wide<float, W>;
  using Vector = Vec3<Float>;
  using F = Functions<W>;

  Vector acceleration = {};
  Float drag = {};

  SD_INLINE void Add(const Field& field, const EffectView& view, Lanes<W> at,
                     const ParticleKinematics<W>& own) {
    const Float chosen = view.Selects(field.selection, at);
    const Vector offset = own.position - Splat<W>(field.centre);
    Float strength = chosen * field.magnitude;
    if (field.attenuation != 0) strength *= F::Exp(F::Length(offset) * -field.attenuation);
    Vector shape = {};
    FieldKinds::With(field.kind, [&]<class Kind>(Kind) SD_LAMBDA {
      if constexpr (Kind::kIsDrag) drag += strength;
      shape = Kind::Evaluate(field, FieldPoint<W>{view, at, own, offset});
    });
    // An expression may be infinite outside its selection, so the unselected lanes are set to zero.
    shape = {chosen > 0.0F ? shape.x : chosen, chosen > 0.0F ? shape.y : chosen,
             chosen > 0.0F ? shape.z : chosen};
    acceleration = Fma(shape, strength, acceleration);
  }

  // The change in velocity over `seconds`. exp(-z) is approximated by 1 / (1 + z + z²/2 + z³/6),
  // which is stable under any drag and gives the exact terminal velocity.
  SD_INLINE Vector VelocityChange(Float seconds, const Vector& velocity) const {
    // The cap keeps z³ finite.
    constexpr float kMaxExponent = 1e9F;
    const Float z = Min(drag * seconds, F::Of(kMaxExponent));
    const Float series = Fma(z, Fma(z, F::Of(1.0F / 6), F::Of(0.5F)), F::Of(1));
    return Fma(velocity, -drag, acceleration) * (seconds * series / Fma(z, series, F::Of(1)));
  }
};

struct FieldList {
  In<Field> fields;
  int32_t count;

  template <int W>
  SD_INLINE FieldSum<W> Sum(const EffectView& view, Lanes<W> at,
                            const ParticleKinematics<W>& own) const {
    FieldSum<W> forces;
    for (int32_t i = 0; i < count; ++i) forces.Add(fields[i], view, at, own);
    return forces;
  }
};

}  // namespace spindrift

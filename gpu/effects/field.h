// Force fields. Together they give dv/dt = acceleration - drag · v.
#pragma once

#include "gpu/effects/effect_views.h"

namespace spindrift {

// See Field.Flock in scene.proto. A negative speed is none.
struct Flocking {
  double radius, gap, separation, alignment, cohesion, speed;
};

// As it stands during one step.
struct Field {
  enum class Kind { kUniform, kRadial, kVortex, kAir, kTurbulence, kExpression, kFlock };

  Kind kind = Kind::kUniform;
  float magnitude = 0;
  // β, in exp(-β · r).
  float attenuation = 0;
  Vec3f centre = {};
  // A unit direction or axis; for air, its velocity.
  Vec3f vector = {};
  // Of turbulence: eddies a metre, and how many times a second they are renewed.
  float frequency = 0;
  float renewal = 0;
  uint32_t seed = 0;
  Program program;
  // A flock is steered by a kernel of its own, and is never in a FieldList.
  Flocking flocking = {};
  Selection selection;
};

template <int W>
struct Push {
  using Float = Wide<float, W>;
  using Vector = Vec3<Float>;
  using F = Functions<W>;

  Vector acceleration = {};
  Float drag = {};

  SD_INLINE void Add(const Field& field, const EffectView& view, Lanes<W> at,
                     const Motions<W>& own) {
    const Float chosen = view.Selects(field.selection, at);
    const Vector offset = own.position - Splat<W>(field.centre);
    Float strength = chosen * field.magnitude;
    if (field.attenuation != 0) strength *= F::Exp(F::Length(offset) * -field.attenuation);
    if (field.kind == Field::Kind::kAir) drag += strength;
    Vector shape = ShapeOf(field, offset, view, at, own);
    // An expression may be infinite where it does not act.
    shape = {chosen > 0.0F ? shape.x : chosen, chosen > 0.0F ? shape.y : chosen,
             chosen > 0.0F ? shape.z : chosen};
    acceleration = Fma(shape, strength, acceleration);
  }

  // The change of velocity. exp(-z) is taken as 1 / (1 + z + z²/2 + z³/6), which is stable under
  // any drag and gives the exact terminal velocity.
  SD_INLINE Vector Over(Float seconds, const Vector& velocity) const {
    const Float z = Min(drag * seconds, F::Of(1e9F));
    const Float series = Fma(z, Fma(z, F::Of(1.0F / 6), F::Of(0.5F)), F::Of(1));
    return Fma(velocity, -drag, acceleration) * (seconds * series / Fma(z, series, F::Of(1)));
  }

 private:
  static SD_INLINE Vector ShapeOf(const Field& field, const Vector& offset, const EffectView& view,
                                  Lanes<W> at, const Motions<W>& own) {
    const Vector v = Splat<W>(field.vector);
    switch (field.kind) {
      case Field::Kind::kRadial:
        return Unit(offset);
      case Field::Kind::kVortex: {
        const Vector r = Unit(offset);
        return {r.y * v.z - r.z * v.y, r.z * v.x - r.x * v.z, r.x * v.y - r.y * v.x};
      }
      case Field::Kind::kTurbulence:
        return Curl(offset * F::Of(field.frequency), field.renewal * view.machine.time, field.seed);
      case Field::Kind::kExpression:
        return view.machine.Run(field.program, at, own);
      default:
        return v;
    }
  }

  static SD_INLINE Vector Unit(const Vector& v) {
    const Float length = F::Length(v);
    return v * (length > 0.0F ? 1.0F / length : length);
  }

  // The curl of three noises, and so free of divergence. Each drifts along its own axis, which
  // changes the pattern without carrying it anywhere.
  static SD_INLINE Vector Curl(const Vector& point, float drift, uint32_t seed) {
    // Brings the root mean square to 1.
    constexpr float kScale = 0.817F;
    Vector slopes[3];
    for (uint32_t axis = 0; axis < 3; ++axis) {
      const float apart = 0.37F * static_cast<float>(axis);
      const Vec3f shift = {apart + (axis == 0 ? drift : 0), apart + (axis == 1 ? drift : 0),
                           apart + (axis == 2 ? drift : 0)};
      slopes[axis] = Noise<W>(point + Splat<W>(shift), Stir(seed, axis)).slope;
    }
    return Vector{slopes[2].y - slopes[1].z, slopes[0].z - slopes[2].x, slopes[1].x - slopes[0].y} *
           F::Of(kScale);
  }
};

struct FieldList {
  In<Field> fields;
  int32_t count;

  template <int W>
  SD_INLINE Push<W> Sum(const EffectView& view, Lanes<W> at, const Motions<W>& own) const {
    Push<W> push;
    for (int32_t i = 0; i < count; ++i) push.Add(fields[i], view, at, own);
    return push;
  }
};

}  // namespace spindrift

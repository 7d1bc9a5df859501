// Kernels that change particles' attributes in place: fields, ageing, rotation and rules.
#pragma once

#include "gpu/effects/field_sum.h"
#include "gpu/math/quaternion.h"
#include "gpu/model/effects/rule.h"

namespace spindrift {

// Applies the force fields to the velocities of sorted particles or rigid bodies. Their solvers add
// gravity and move them.
struct ApplyFieldForces {
  EffectView view;
  FieldList fields;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    const ParticleKinematics<W> own = view.Load(at);
    const auto velocity =
        own.velocity +
        fields.Sum(view, at, own).VelocityChange(Splat<W>(view.machine.step_seconds), own.velocity);
    at.Store(view.velocity, velocity);
    const auto finite = Functions<W>::IsFinite(Dot(velocity, velocity));
    Tally tally;
    for (int lane = 0; AnyBelow(finite, 1) && lane < at.count; ++lane) {
      if (LaneOf<W>(finite, lane) > 0) continue;
      tally.Add({.peak = PackFault(Fault::kFieldNotFinite, view.object[at.first + lane])});
    }
    return tally;
  }
};

struct AgeSorted {
  EffectView view;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    return view.Age(at, at.Load(view.age) + view.machine.step_seconds);
  }
};

// Puts the particles of a planar scene back at z = 0, with no velocity along z.
struct Flatten {
  Int64View z;
  Out<float> velocity_z;

  SD_INLINE void operator()(int32_t i) const {
    z.Set(i, 0);
    velocity_z.Set(i, 0);
  }
};

// Rotates plain particles by their spin, once they have moved and aged.
struct IntegrateOrientation {
  In<float> age;
  VectorIn spin;
  Out<float> orientation[4];
  float step_seconds;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const auto seconds = Clamp(at.Load(age), Splat<W>(0), Splat<W>(step_seconds));
    const auto q = RotationAbout<W>(at.Load(spin) * seconds)
                       .After({at.Load(orientation[0]), at.Load(orientation[1]),
                               at.Load(orientation[2]), at.Load(orientation[3])});
    const auto length = SqrtF(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
    for (int i = 0; i < 4; ++i)
      at.Store(orientation[i], length > 0.0F ? q[i] / length : Splat<W>(i == 3 ? 1 : 0));
  }
};

// Runs one Rule on the selected particles.
struct RunRule {
  EffectView view;
  Rule rule;
  // The rule's number, for a Fault.
  int32_t number;

  // An integer attribute is clamped to this magnitude, so that it fits in a word.
  static constexpr float kMaxInt = 2e9F;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using F = Functions<W>;
    const Wide<float, W> chosen = view.Selects(rule.selection, at);
    if (rule.program.components == 0) return view.Kill(at, chosen);
    ParticleKinematics<W> own = view.Load(at);
    own.age = Max(own.age, F::Of(0));
    const Vec3<Wide<float, W>> result = view.machine.Run(rule.program, at, own);
    if (rule.effect == Rule::Effect::kKill)
      return view.Kill(at, Abs(result.x) > 0.0F ? chosen : F::Of(0));

    Wide<float, W> is_finite = F::Of(1);
    const bool is_rotation = rule.effect == Rule::Effect::kSetOrientation;
    Quaternion<Wide<float, W>> values = {result.x, result.y, result.z, result.z};
    if (is_rotation) values = RotationByAngles<W>(result);
    for (int axis = 0; axis < (is_rotation ? 4 : rule.program.components); ++axis) {
      const Out<uint32_t> words = view.machine.words[rule.first_word + axis];
      const Wide<float, W> value = values[axis];
      is_finite = Min(is_finite, F::IsFinite(value));
      const auto bits =
          rule.effect == Rule::Effect::kSetInt
              ? Convert<int32_t, W>(Clamp(F::Floor(value), F::Of(-kMaxInt), F::Of(kMaxInt)))
              : BitsOf(value);
      at.Store(words, chosen > 0.0F ? Convert<uint32_t, W>(bits) : at.Load(words));
    }
    for (int lane = 0; AnyBelow(is_finite - chosen, 0) && lane < at.count; ++lane) {
      if (LaneOf<W>(is_finite - chosen, lane) < 0)
        return {.peak = PackFault(Fault::kRuleNotFinite, number)};
    }
    return {};
  }
};

}  // namespace spindrift

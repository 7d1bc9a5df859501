// Runs a program on W particles.
#pragma once

#include "gpu/expression/program.h"
#include "gpu/math/noise.h"
#include "gpu/particles/position.h"

namespace spindrift {

// What a program's caller has loaded already. It may have moved them on within the step.
template <int W>
struct Motions {
  Vec3<Wide<float, W>> position, velocity;
  Wide<float, W> age;
};

struct Machine {
  In<Instruction> code;
  Int64View id;
  In<float> lifetime;
  Out<uint32_t> words[kMaxWords];
  float time;
  float step_seconds;
  uint32_t seed;
  // Differs from step to step.
  uint32_t step_seed;

  // A number is the result's x. `extras` are the float words from kMaxWords on, which only some
  // callers' programs can name.
  template <int W>
  SD_INLINE Vec3<Wide<float, W>> Run(const Program& program, Lanes<W> at, const Motions<W>& own,
                                     const float* extras = nullptr) const {
    Wide<float, W> r[kMaxRegisters];
    // Operands that an instruction lacks name this one.
    r[0] = Wide<float, W>{};
    for (int32_t i = program.first; i < program.end; ++i) {
      const Instruction next = code[i];
      r[next.result] = next.operation <= Operation::kFreshRandom
                           ? Read(next, at, own, extras)
                           : Compute(next, at, r[next.a], r[next.b], r[next.c]);
    }
    return {r[program.results[0]], r[program.results[1]], r[program.results[2]]};
  }

 private:
  template <int W>
  SD_INLINE Wide<uint32_t, W> HashOfIds(Lanes<W> at, uint32_t purpose) const {
    return Stir(Stir(at.Load(id.low), purpose), at.Load(id.high));
  }

  template <int W>
  SD_INLINE Wide<float, W> Read(const Instruction& next, Lanes<W> at, const Motions<W>& own,
                                const float* extras) const {
    const auto detail = static_cast<int32_t>(next.detail);
    switch (next.operation) {
      case Operation::kConstant:
        return Splat<W>(FloatOf(detail));
      case Operation::kPosition:
        return own.position[detail];
      case Operation::kVelocity:
        return own.velocity[detail];
      case Operation::kAge:
        return own.age;
      case Operation::kLifetime:
        return at.Load(lifetime);
      case Operation::kId:
        return Convert<float, W>(Convert<int32_t, W>(at.Load(id.low) & 0xFFFFFFU));
      case Operation::kTime:
        return Splat<W>(time);
      case Operation::kStepSeconds:
        return Splat<W>(step_seconds);
      case Operation::kFloatWord:
        if (extras != nullptr && detail >= kMaxWords) return Splat<W>(extras[detail - kMaxWords]);
        return FloatOf(Convert<int32_t, W>(at.Load(words[detail])));
      case Operation::kIntWord:
        return Convert<float, W>(Convert<int32_t, W>(at.Load(words[detail])));
      default:
        return ToFraction<W>(HashOfIds(at, Stir(step_seed, next.detail)));
    }
  }

  template <int W>
  SD_INLINE Wide<float, W> Compute(const Instruction& next, Lanes<W> at, Wide<float, W> a,
                                   Wide<float, W> b, Wide<float, W> c) const {
    using F = Functions<W>;
    switch (next.operation) {
      case Operation::kNegate:
        return -a;
      case Operation::kAbs:
        return Abs(a);
      case Operation::kFloor:
        return F::Floor(a);
      case Operation::kRoot:
        return Root(a);
      case Operation::kExp:
        return F::Exp(a);
      case Operation::kLog:
        return F::Log(a);
      case Operation::kSine:
        return F::Sine(a);
      case Operation::kCosine:
        return F::Cosine(a);
      case Operation::kKeyedRandom:
        // The bits of a NaN differ between processors, and -0 is 0.
        return ToFraction<W>(
            Stir(HashOfIds(at, seed), Convert<uint32_t, W>(BitsOf(Abs(a) > 0.0F ? a : F::Of(0)))));
      case Operation::kAdd:
        return a + b;
      case Operation::kSubtract:
        return a - b;
      case Operation::kMultiply:
        return a * b;
      case Operation::kDivide:
        return a / b;
      case Operation::kMin:
        return Min(a, b);
      case Operation::kMax:
        return Max(a, b);
      case Operation::kPower:
        return F::Power(a, b);
      case Operation::kAngle:
        return F::Angle(a, b);
      case Operation::kLess:
        return a < b ? F::Of(1) : F::Of(0);
      case Operation::kLessOrEqual:
        return a <= b ? F::Of(1) : F::Of(0);
      case Operation::kEqual:
        return a == b ? F::Of(1) : F::Of(0);
      case Operation::kSelect:
        return a == 0.0F ? c : b;
      default:
        return Noise<W>({a, b, c}, seed).value;
    }
  }
};

}  // namespace spindrift

// The virtual machine for expressions. It interprets a program for W particles at once, inside the
// calling kernel.
#pragma once

#include "gpu/expression/program.h"
#include "gpu/math/noise.h"
#include "gpu/particles/position.h"

namespace spindrift {

// The particle state that the calling kernel has already loaded. The kernel may have advanced it
// within the step, so the machine does not read it from memory.
template <int W>
struct ParticleKinematics {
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
  // A seed that differs from step to step.
  uint32_t step_seed;

  // A program that gives a number returns it in x. `extras` holds the float words from kMaxWords
  // on, which only some callers' programs can refer to.
  template <int W>
  SD_INLINE Vec3<Wide<float, W>> Run(const Program& program, Lanes<W> at,
                                     const ParticleKinematics<W>& particle,
                                     const float* extras = nullptr) const {
    Wide<float, W> r[kMaxRegisters];
    // An instruction's unused operands refer to register 0, so it must be initialised.
    r[0] = Wide<float, W>{};
    for (int32_t i = program.first; i < program.end; ++i) {
      const Instruction instruction = code[i];
      r[instruction.result] =
          instruction.operation <= Operation::kStepRandom
              ? Read(instruction, at, particle, extras)
              : Compute(instruction, at, r[instruction.a], r[instruction.b], r[instruction.c]);
    }
    return {r[program.results[0]], r[program.results[1]], r[program.results[2]]};
  }

 private:
  template <int W>
  SD_INLINE Wide<uint32_t, W> HashOfIds(Lanes<W> at, uint32_t purpose) const {
    return HashCombine(HashCombine(at.Load(id.low), purpose), at.Load(id.high));
  }

  template <int W>
  SD_INLINE Wide<float, W> Read(const Instruction& instruction, Lanes<W> at,
                                const ParticleKinematics<W>& particle, const float* extras) const {
    const auto immediate = static_cast<int32_t>(instruction.immediate);
    switch (instruction.operation) {
      case Operation::kConstant:
        return Splat<W>(FloatOf(immediate));
      case Operation::kPosition:
        return particle.position[immediate];
      case Operation::kVelocity:
        return particle.velocity[immediate];
      case Operation::kAge:
        return particle.age;
      case Operation::kLifetime:
        return at.Load(lifetime);
      case Operation::kId:
        // A float holds only the id's low 24 bits exactly.
        return Convert<float, W>(Convert<int32_t, W>(at.Load(id.low) & 0xFFFFFFU));
      case Operation::kTime:
        return Splat<W>(time);
      case Operation::kStepSeconds:
        return Splat<W>(step_seconds);
      case Operation::kFloatWord:
        if (extras != nullptr && immediate >= kMaxWords)
          return Splat<W>(extras[immediate - kMaxWords]);
        return FloatOf(Convert<int32_t, W>(at.Load(words[immediate])));
      case Operation::kIntWord:
        return Convert<float, W>(Convert<int32_t, W>(at.Load(words[immediate])));
      case Operation::kStepRandom:
      // Run sends the rest to Compute.
      // clang-format off
      case Operation::kNegate: case Operation::kAbs: case Operation::kFloor: case Operation::kSqrt:
      case Operation::kExp: case Operation::kLog: case Operation::kSine: case Operation::kCosine:
      case Operation::kKeyedRandom: case Operation::kAdd: case Operation::kSubtract:
      case Operation::kMultiply: case Operation::kDivide: case Operation::kMin:
      case Operation::kMax: case Operation::kPower: case Operation::kAtan2: case Operation::kLess:
      case Operation::kLessOrEqual: case Operation::kEqual: case Operation::kSelect:
      case Operation::kNoise:
        // clang-format on
        break;
    }
    return ToFraction<W>(HashOfIds(at, HashCombine(step_seed, instruction.immediate)));
  }

  template <int W>
  SD_INLINE Wide<float, W> Compute(const Instruction& instruction, Lanes<W> at, Wide<float, W> a,
                                   Wide<float, W> b, Wide<float, W> c) const {
    using F = Functions<W>;
    switch (instruction.operation) {
      case Operation::kNegate:
        return -a;
      case Operation::kAbs:
        return Abs(a);
      case Operation::kFloor:
        return F::Floor(a);
      case Operation::kSqrt:
        return SqrtF(a);
      case Operation::kExp:
        return F::Exp(a);
      case Operation::kLog:
        return F::Log(a);
      case Operation::kSine:
        return F::Sine(a);
      case Operation::kCosine:
        return F::Cosine(a);
      case Operation::kKeyedRandom:
        // The bits of a NaN differ between processors, and -0 must hash like 0, so both become 0.
        return ToFraction<W>(HashCombine(
            HashOfIds(at, seed), Convert<uint32_t, W>(BitsOf(Abs(a) > 0.0F ? a : F::Of(0)))));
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
      case Operation::kAtan2:
        return F::Angle(a, b);
      case Operation::kLess:
        return a < b ? F::Of(1) : F::Of(0);
      case Operation::kLessOrEqual:
        return a <= b ? F::Of(1) : F::Of(0);
      case Operation::kEqual:
        return a == b ? F::Of(1) : F::Of(0);
      case Operation::kSelect:
        return a == 0.0F ? c : b;
      case Operation::kNoise:
      // Run sends the rest to Read.
      // clang-format off
      case Operation::kConstant: case Operation::kPosition: case Operation::kVelocity:
      case Operation::kAge: case Operation::kLifetime: case Operation::kId: case Operation::kTime:
      case Operation::kStepSeconds: case Operation::kFloatWord: case Operation::kIntWord:
      case Operation::kStepRandom:
        // clang-format on
        break;
    }
    return Noise<W>({a, b, c}, seed).value;
  }
};

}  // namespace spindrift

// The bytecode of expressions: straight-line code on registers of one float a lane. Vectors are
// taken apart by the compiler, and a condition is 1 or 0.
#pragma once

#include <cstdint>

namespace spindrift {

inline constexpr int kMaxRegisters = 64;
inline constexpr int kMaxInstructions = 1024;
// Of a scene's own attributes, at one word for a number and three for a vector.
inline constexpr int kMaxAttributeWords = 32;
// With orientation, spin and whitewater.
inline constexpr int kMaxWords = kMaxAttributeWords + 8;

// clang-format off
enum class Operation : uint8_t {
  // These read the particle or the step; `detail` is an axis, a word's number or a seed.
  kConstant, kPosition, kVelocity, kAge, kLifetime, kId, kTime, kStepSeconds, kFloatWord, kIntWord,
  kFreshRandom,
  kNegate, kAbs, kFloor, kRoot, kExp, kLog, kSine, kCosine, kKeyedRandom,
  kAdd, kSubtract, kMultiply, kDivide, kMin, kMax, kPower, kAngle, kLess, kLessOrEqual, kEqual,
  kSelect, kNoise,
};
// clang-format on

struct Instruction {
  Operation operation;
  uint8_t result, a, b, c;
  // For a constant, its bits.
  uint32_t detail;
};

// A run of a model's instructions.
struct Program {
  int32_t first = 0;
  int32_t end = 0;
  // 1 for a number, 3 for a vector, and 0 where there is no program.
  int32_t components = 0;
  uint8_t results[3] = {};
};

}  // namespace spindrift

// The bytecode of expressions. It is straight-line code on registers that hold one float for each
// lane. The compiler splits vectors into components, and a condition is the float 1 or 0.
#pragma once

#include <cstdint>

namespace spindrift {

inline constexpr int kMaxRegisters = 64;
inline constexpr int kMaxInstructions = 1024;
// The most 32-bit words that a scene's declared attributes may take: one for a number, and three
// for a vector.
inline constexpr int kMaxAttributeWords = 32;
// The same limit, plus the words of the built-in orientation, spin and whitewater attributes.
inline constexpr int kMaxWords = kMaxAttributeWords + 8;

// clang-format off
enum class Operation : uint8_t {
  // These have no operands, and read the particle or the step. Their `immediate` is a constant, an
  // axis, a word's index or a seed. They must come first, with kStepRandom last among them.
  kConstant, kPosition, kVelocity, kAge, kLifetime, kId, kTime, kStepSeconds, kFloatWord, kIntWord,
  kStepRandom,
  // These take one operand.
  kNegate, kAbs, kFloor, kSqrt, kExp, kLog, kSine, kCosine, kKeyedRandom,
  // These take two operands.
  kAdd, kSubtract, kMultiply, kDivide, kMin, kMax, kPower, kAtan2, kLess, kLessOrEqual, kEqual,
  // These take three operands.
  kSelect, kNoise,
};
// clang-format on

struct Instruction {
  Operation operation;
  // The registers of the result and of the operands.
  uint8_t result, a, b, c;
  // The argument of an operation that has no operands. For a constant, it is the float's bits.
  uint32_t immediate;
};

// One compiled expression, as a range of the model's instructions.
struct Program {
  int32_t first = 0;
  int32_t end = 0;
  // This is 1 for a number, 3 for a vector, and 0 if there is no program.
  int32_t components = 0;
  // The registers that hold the result's components when the program ends.
  uint8_t results[3] = {};
};

}  // namespace spindrift

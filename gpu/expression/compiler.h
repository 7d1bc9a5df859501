// From an expression's text to bytecode. docs/effects.md defines the language.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "gpu/expression/program.h"
#include "gpu/particles/schema.h"

namespace spindrift {

inline constexpr size_t kMaxExpressionLetters = 4096;

// One of a scene's own attributes: a float, an int or a vector.
struct Variable {
  ValueType type;
  // Among Machine::words.
  uint32_t first_word;
};
using Variables = std::map<std::string, Variable, std::less<>>;

// Whether an attribute could go by this name in an expression.
bool IsFreeName(const std::string& name);

// Appends to `code`. `components` is what the result must have, though a number may stand for a
// vector. `seed` sets its random() apart from other expressions'. An error starts "at column N: ".
absl::StatusOr<Program> CompileExpression(const std::string& text, int components,
                                          const Variables& variables, uint32_t seed,
                                          std::vector<Instruction>& code);

}  // namespace spindrift

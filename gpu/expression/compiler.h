// Compiles an expression's text to bytecode. docs/effects.md defines the language.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "gpu/expression/program.h"
#include "gpu/particles/schema.h"

namespace spindrift {

inline constexpr size_t kMaxExpressionLength = 4096;

// An attribute that the scene declares: a float, an int or a vector.
struct Variable {
  ValueType type;
  // The index of its first component in Machine::words.
  uint32_t first_word;
};
using Variables = std::map<std::string, Variable, std::less<>>;

// Whether an attribute may have this name: it is a valid identifier, and not a built-in variable.
bool IsFreeName(const std::string& name);

// Appends the program's instructions to `code`. The result must have `components` components,
// except that a number is broadcast to a vector. `seed` makes this expression's random()
// independent of other expressions'. An error message starts with "at column N: ".
absl::StatusOr<Program> CompileExpression(const std::string& text, int components,
                                          const Variables& variables, uint32_t seed,
                                          std::vector<Instruction>& code);

}  // namespace spindrift

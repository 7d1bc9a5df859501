// A libFuzzer target; see expression_fuzz.sh. Any text must either compile and run, or be refused
// with the column of the error.
#include <absl/strings/match.h>

#include "gpu/expression/compiler.h"
#include "tests/gpu/evaluate_kernel.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace spindrift;
  static const Variables variables = {{"heat", {ValueType::kFloat, 0}},
                                      {"n", {ValueType::kInt, 1}},
                                      {"home", {ValueType::kVector, 2}}};
  std::vector<Instruction> code;
  const absl::StatusOr<Program> program =
      CompileExpression(std::string(data, data + size), 3, variables, 1, code);
  if (!program.ok()) {
    if (!absl::StartsWith(program.status().message(), "at column ")) std::abort();
    return 0;
  }
  if (std::ssize(code) > kMaxInstructions) std::abort();
  uint32_t words[] = {0x7F000000, 0x80000000, 1, 0x3F800000, 0xC0490FDB};
  float point[] = {0, -1, 1e38F};
  Machine machine{.code = {code.data()}, .id = {{&words[0]}, {&words[1]}}, .lifetime = {point}};
  for (int i = 0; i < std::ssize(words); ++i) machine.words[i] = {&words[i]};
  const VectorOut both = {{&point[0]}, {&point[1]}, {&point[2]}};
  test::Evaluate{machine, *program, both, both}(Lanes<1>{0, 0, 1});
  return 0;
}

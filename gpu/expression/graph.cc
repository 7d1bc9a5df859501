#include "gpu/expression/graph.h"

#include <bit>

#include <absl/strings/str_cat.h>

namespace spindrift {

int Graph::Intern(const Node& node) {
  const auto [entry, is_new] = indices_.try_emplace(node, static_cast<int>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

Term Graph::Constant(float value) {
  return Read(Operation::kConstant, std::bit_cast<uint32_t>(value));
}

Term Graph::Read(Operation operation, uint32_t immediate) {
  return {1, {Intern({operation, immediate})}};
}

Term Graph::Apply(Operation operation, const std::vector<Term>& operands) {
  Term result;
  for (const Term& operand : operands) {
    result.components = std::max(result.components, operand.components);
  }
  for (int axis = 0; axis < result.components; ++axis) {
    Node node{operation};
    for (size_t i = 0; i < operands.size(); ++i) node.operands[i] = operands[i][axis].nodes[0];
    result.nodes[axis] = Intern(node);
  }
  return result;
}

std::optional<float> Graph::ValueOf(const Term& term) const {
  const Node& node = nodes_[term.nodes[0]];
  if (term.components != 1 || node.operation != Operation::kConstant) return std::nullopt;
  return std::bit_cast<float>(node.immediate);
}

absl::StatusOr<Program> Graph::Assemble(const Term& term, std::vector<Instruction>& code) const {
  const int count = static_cast<int>(nodes_.size());
  // Liveness analysis: finds the last node that reads each node. The results live to the end.
  constexpr int kUnused = -1;
  std::vector<int> last_use(count, kUnused);
  for (int axis = 0; axis < term.components; ++axis) last_use[term.nodes[axis]] = count;
  for (int i = count - 1; i >= 0; --i) {
    for (const int operand : nodes_[i].operands) {
      if (last_use[i] != kUnused && operand != kNoOperand)
        last_use[operand] = std::max(last_use[operand], i);
    }
  }
  Program program{.first = static_cast<int32_t>(code.size()), .components = term.components};
  // Register allocation: each node takes the lowest free register, and frees it after its last use.
  std::vector<uint8_t> registers(count);
  uint64_t in_use = 0;
  static_assert(kMaxRegisters == 64);
  for (int i = 0; i < count; ++i) {
    if (last_use[i] == kUnused) continue;
    const Node& node = nodes_[i];
    std::array<uint8_t, 3> operands = {};
    for (size_t n = 0; n < operands.size() && node.operands[n] != kNoOperand; ++n) {
      operands[n] = registers[node.operands[n]];
      if (last_use[node.operands[n]] == i) in_use &= ~(uint64_t{1} << operands[n]);
    }
    registers[i] = std::countr_one(in_use);
    if (registers[i] == kMaxRegisters || std::ssize(code) - program.first == kMaxInstructions) {
      return absl::InvalidArgumentError(
          absl::StrCat("it is over the limit of ", kMaxInstructions, " operations, or of ",
                       kMaxRegisters, " values held at once; move a part of it to an attribute"));
    }
    in_use |= uint64_t{1} << registers[i];
    code.push_back(
        {node.operation, registers[i], operands[0], operands[1], operands[2], node.immediate});
  }
  program.end = static_cast<int32_t>(code.size());
  for (int axis = 0; axis < 3; ++axis) program.results[axis] = registers[term[axis].nodes[0]];
  return program;
}

}  // namespace spindrift

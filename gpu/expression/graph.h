// An expression as a directed acyclic graph of float operations. Common subexpressions are stored
// once.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include <absl/status/statusor.h>

#include "gpu/expression/program.h"

namespace spindrift {

// A number or a vector, as nodes of a graph.
struct Term {
  int components = 1;
  std::array<int, 3> nodes = {};

  // Returns one component. A number is broadcast to every axis.
  Term operator[](int axis) const { return {1, {nodes[components == 1 ? 0 : axis]}}; }
  static Term Vector(const Term& x, const Term& y, const Term& z) {
    return {3, {x.nodes[0], y.nodes[0], z.nodes[0]}};
  }
};

class Graph {
 public:
  Term Constant(float value);
  // Returns a node for an operation that has no operands.
  Term Read(Operation operation, uint32_t immediate = 0);
  // Applies the operation to each component in turn.
  Term Apply(Operation operation, const std::vector<Term>& operands);
  // Returns the term's value if it is a constant number.
  std::optional<float> ValueOf(const Term& term) const;

  // Appends the instructions that compute `term`, and leaves out the nodes that it does not need.
  absl::StatusOr<Program> Assemble(const Term& term, std::vector<Instruction>& code) const;

 private:
  static constexpr int kNoOperand = -1;

  struct Node {
    Operation operation;
    uint32_t immediate = 0;
    // The indices of earlier nodes.
    std::array<int, 3> operands = {kNoOperand, kNoOperand, kNoOperand};

    bool operator<(const Node& other) const {
      return std::tie(operation, immediate, operands) <
             std::tie(other.operation, other.immediate, other.operands);
    }
  };

  int Intern(const Node& node);

  std::vector<Node> nodes_;
  std::map<Node, int> indices_;
};

}  // namespace spindrift

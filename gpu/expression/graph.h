// An expression as a graph of operations on floats, with each distinct one held once.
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

  // A number stands for itself on every axis.
  Term operator[](int axis) const { return {1, {nodes[components == 1 ? 0 : axis]}}; }
  static Term Vector(const Term& x, const Term& y, const Term& z) {
    return {3, {x.nodes[0], y.nodes[0], z.nodes[0]}};
  }
};

class Graph {
 public:
  Term Constant(float value);
  Term Read(Operation operation, uint32_t detail = 0);
  // Component by component.
  Term Apply(Operation operation, const std::vector<Term>& operands);
  // The value of a term that is a constant number.
  std::optional<float> ValueOf(const Term& term) const;

  // Appends the code for `term`, leaving out what it does not need.
  absl::StatusOr<Program> Assemble(const Term& term, std::vector<Instruction>& code) const;

 private:
  struct Node {
    Operation operation;
    uint32_t detail = 0;
    // Earlier nodes, or -1.
    std::array<int, 3> operands = {-1, -1, -1};

    bool operator<(const Node& other) const {
      return std::tie(operation, detail, operands) <
             std::tie(other.operation, other.detail, other.operands);
    }
  };

  int Intern(const Node& node);

  std::vector<Node> nodes_;
  std::map<Node, int> numbers_;
};

}  // namespace spindrift

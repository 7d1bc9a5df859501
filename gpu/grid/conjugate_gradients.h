// Preconditioned conjugate gradients on the grid, in the form of Chronopoulos and Gear (1989),
// whose two dot products share one wait.
#pragma once

#include <absl/functional/function_ref.h>

#include "gpu/grid/block_layout.h"

namespace spindrift {

class ConjugateGradients {
 public:
  // A vector of unknowns has one array, or one for each axis.
  using Vector = std::span<CellValues>;
  // Sets the second vector from the first, on the owned blocks. It refreshes any halo that it
  // needs.
  using Operator = absl::FunctionRef<absl::Status(Vector, Vector)>;

  struct Goal {
    // The solve ends once the preconditioned residual has fallen to this fraction of its first
    // value, or to `floor`. Both are norms.
    double tolerance, floor;
    int max_iterations;
    // It gives up if the solution's energy exceeds the first residual's by this factor.
    double max_growth = kFar;
  };
  struct Result {
    int iterations = 0;
    bool has_converged = false;
  };

  // The arguments must outlive this.
  ConjugateGradients(BlockLayout& layout, std::span<Device* const> devices)
      : layout_(layout), first_(devices), second_(devices) {}

  // Solves from a guess of zero. `residual` holds the right-hand side, and is overwritten. It must
  // be zero wherever there is no unknown.
  absl::StatusOr<Result> Solve(Operator apply, Operator precondition, Vector residual, Vector x,
                               const Goal& goal);
  // An array that is free while the preconditioner runs, and between solves.
  CellValues& scratch() { return product_[0]; }

 private:
  void StartDot(Vector a, Vector b, PendingTally& pending);

  BlockLayout& layout_;
  CellValues preconditioned_[3], product_[3], direction_[3], direction_product_[3];
  PendingTally first_, second_;
};

}  // namespace spindrift

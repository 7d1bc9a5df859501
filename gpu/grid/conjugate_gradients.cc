#include "gpu/grid/conjugate_gradients.h"

#include "gpu/grid/gradient_kernels.h"

namespace spindrift {

void ConjugateGradients::StartDot(Vector a, Vector b, PendingTally& pending) {
  for (const GridPart& part : layout_) {
    for (size_t i = 0; i < a.size(); ++i)
      part.device.Launch("gradients.dot", part.own_blocks(), DotBlocks{a[i][part], b[i][part]});
  }
  pending.Take();
}

absl::StatusOr<ConjugateGradients::Result> ConjugateGradients::Solve(Operator apply,
                                                                     Operator precondition,
                                                                     Vector residual, Vector x,
                                                                     const Goal& goal) {
  const Vector preconditioned(preconditioned_, x.size());
  const Vector product(product_, x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    for (CellValues* values :
         {&preconditioned_[i], &product_[i], &direction_[i], &direction_product_[i]})
      values->Fit(layout_);
  }
  Result result;
  double first_norm = 0;
  double last_norm = 0;
  double step = 0;
  double energy = 0;
  while (!result.has_converged && result.iterations < goal.max_iterations) {
    RETURN_IF_ERROR(precondition(residual, preconditioned));
    RETURN_IF_ERROR(apply(preconditioned, product));
    StartDot(residual, preconditioned, first_);
    StartDot(product, preconditioned, second_);
    ASSIGN_OR_RETURN(const Tally first, layout_.transport().ReduceTallies(first_));
    ASSIGN_OR_RETURN(const Tally second, layout_.transport().ReduceTallies(second_));
    // These norms are squared.
    const double norm = WideSum::ValueOf(first);
    const bool is_first = result.iterations == 0;
    if (is_first) first_norm = norm;
    result.has_converged =
        Abs(norm) <= Max(first_norm * goal.tolerance * goal.tolerance, goal.floor * goal.floor);
    const double momentum = is_first ? 0 : norm / last_norm;
    const double curvature = WideSum::ValueOf(second) - (is_first ? 0 : momentum * norm / step);
    if (!(curvature > 0 && norm > 0 && norm < kFar)) break;
    step = norm / curvature;
    energy += step * norm;
    if (energy > goal.max_growth * first_norm) break;
    for (const GridPart& part : layout_) {
      for (size_t i = 0; i < x.size(); ++i) {
        part.device.Launch(
            "gradients.advance", part.own_cells(),
            AdvanceGradients{preconditioned[i][part], product[i][part], static_cast<float>(step),
                             static_cast<float>(momentum), is_first, direction_[i][part],
                             direction_product_[i][part], x[i][part], residual[i][part]});
      }
    }
    last_norm = norm;
    ++result.iterations;
  }
  for (size_t i = 0; result.iterations == 0 && i < x.size(); ++i) x[i].Clear(layout_);
  return result;
}

}  // namespace spindrift

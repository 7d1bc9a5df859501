#include "gpu/flip/projection.h"

namespace spindrift {

void Projection::LayOut() {
  multigrid_.LayOut(grid_.survey.keys(), grid_.survey.bulk(), grid_.cuts());
  for (CellValues* values : {&right_side_, &pressure_, &correction_, &solver_.scratch()})
    values->Fit(grid_.layout);
}

absl::Status Projection::Assemble(Solids solids) {
  PoissonSystem& system = multigrid_.system();
  for (const GridPart& part : grid_.layout) {
    part.device.Launch(
        "flip.assemble", part.own_cells(),
        AssemblePressure{grid_.WetCellsOf(part), system.conductance[part], system.leak[part]});
  }
  for (GridSolids* solid : solids) solid->AddMobility(system);
  RETURN_IF_ERROR(grid_.layout.ExchangeHalos(system.conductance));
  is_screened_ = false;
  return multigrid_.Assemble();
}

absl::StatusOr<bool> Projection::TrySolve(Solids solids, double max_growth) {
  using Vector = ConjugateGradients::Vector;
  BlockLayout& layout = grid_.layout;
  for (const GridPart& part : layout) {
    part.device.Launch(
        "flip.inflow", part.own_cells(),
        MeasureInflow{grid_.WetCellsOf(part), multigrid_.ViewOf(part).diagonal,
                      grid_.velocity[part], grid_.wall_velocity[part], right_side_[part]});
  }
  const auto apply = [&](Vector pressure, Vector outflow) {
    RETURN_IF_ERROR(layout.ExchangeHalos(pressure[0]));
    for (const GridPart& part : layout) {
      part.device.Launch(
          "flip.apply_operator", part.own_cells(),
          ApplyPoisson{multigrid_.ViewOf(part), {}, pressure[0][part], outflow[0][part]});
    }
    for (GridSolids* solid : solids)
      RETURN_IF_ERROR(solid->AddResponse(pressure[0], multigrid_.diagonal(), outflow[0]));
    return absl::OkStatus();
  };
  const auto precondition = [&](Vector residual, Vector result) {
    return multigrid_.Cycle(residual[0], result[0], solver_.scratch());
  };
  ASSIGN_OR_RETURN(
      const ConjugateGradients::Result result,
      solver_.Solve(apply, precondition, {&right_side_, 1}, {&pressure_, 1},
                    {kPressureTolerance, kResidualFloor, max_iterations_, max_growth}));
  iterations_ += result.iterations;
  return result.has_converged || result.iterations == max_iterations_;
}

absl::Status Projection::SolvePressure(Solids solids) {
  ASSIGN_OR_RETURN(const bool has_solution,
                   TrySolve(solids, is_screened_ ? kFar : kMaxPressureGrowth));
  if (!has_solution && !std::exchange(is_screened_, true)) {
    RETURN_IF_ERROR(multigrid_.Assemble(kSealedScreening));
    RETURN_IF_ERROR(TrySolve(solids, kFar).status());
  }
  RETURN_IF_ERROR(grid_.layout.ExchangeHalos(pressure_));
  for (GridSolids* solid : solids) RETURN_IF_ERROR(solid->TakePressure(pressure_));
  return absl::OkStatus();
}

void Projection::ApplyPressure() {
  for (const GridPart& part : grid_.layout) {
    part.device.Launch(
        "flip.project", part.all_cells(),
        ApplyPressureGradient{grid_.WetCellsOf(part), pressure_[part], grid_.velocity[part]});
  }
}

absl::Status Projection::SolveCorrection() {
  for (const GridPart& part : grid_.layout) {
    part.device.Launch(
        "flip.excess", part.own_cells(),
        MeasureExcess{part.blocks(), multigrid_.ViewOf(part).diagonal, grid_.volume[part],
                      grid_.room[part], grid_.fill[part], grid_.open[part], right_side_[part]});
  }
  RETURN_IF_ERROR(multigrid_.Cycle(right_side_, correction_, solver_.scratch()));
  return grid_.layout.ExchangeHalos(correction_);
}

}  // namespace spindrift

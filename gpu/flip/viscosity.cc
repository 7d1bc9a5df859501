#include "gpu/flip/viscosity.h"

namespace spindrift {
namespace {

FacesOut FacesOf(ConjugateGradients::Vector vector, const GridPart& part) {
  return {{vector[0][part], vector[1][part], vector[2][part]}};
}

}  // namespace

absl::Status Viscosity::Assemble(double seconds, bool thins, std::span<const NozzleMouth> mouths) {
  BlockLayout& layout = grid_.layout;
  volume_.Fit(layout);
  for (FaceValues* faces : {&mass_, &blocked_, &diagonal_, &residual_, &change_, &weights_.normal,
                            &weights_.shear, &stresses_.normal, &stresses_.shear})
    faces->Fit(layout);
  const double cell = grid_.frame.scale.cell();
  // Each launch spoils one more layer of the halo's cells, of which there are four.
  for (const GridPart& part : layout) {
    part.device.Launch(
        "viscosity.volumes", part.all_cells(),
        MeasureLiquidVolume{part.blocks(), grid_.depth[part], grid_.open[part], volume_[part]});
    const auto classify = [&](const FaceValues& velocity) {
      part.device.Launch("viscosity.faces", part.all_cells(),
                         ClassifyFaces{part.blocks(), volume_[part], grid_.density[part],
                                       grid_.wall_velocity[part], grid_.open[part], mass_[part],
                                       blocked_[part], velocity[part]});
    };
    classify(grid_.velocity);
    if (thins) classify(sheared_);
    for (const NozzleMouth& mouth : mouths) {
      part.device.Launch("viscosity.nozzle", part.all_blocks(),
                         HoldAtMouth{part.blocks(), grid_.frame, mouth, mass_[part], blocked_[part],
                                     grid_.velocity[part]});
    }
    part.device.Launch(
        "viscosity.weigh", part.all_cells(),
        WeighStresses{part.blocks(), grid_.MaterialsOf(part), volume_[part], mass_[part],
                      blocked_[part], thins ? sheared_[part] : FacesOut{},
                      static_cast<float>(seconds / (cell * cell)), static_cast<float>(1 / cell),
                      grid_.frame.is_planar, weights_[part]});
  }
  RETURN_IF_ERROR(layout.ExchangeHalos(weights_.normal, weights_.shear));
  for (const GridPart& part : layout) {
    part.device.Launch(
        "viscosity.lighten", part.own_cells(),
        LightenBesideWalls{part.blocks(), blocked_[part], grid_.frame.is_planar, mass_[part]});
    part.device.Launch(
        "viscosity.diagonal", part.own_cells(),
        SumViscousDiagonal{part.blocks(), weights_[part], mass_[part], diagonal_[part]});
    ComputeStressesOf(part, grid_.velocity[part]);
    part.device.Launch(
        "viscosity.apply", part.own_cells(),
        ApplyStresses{part.blocks(), stresses_[part], mass_[part], {}, residual_[part]});
  }
  return absl::OkStatus();
}

void Viscosity::ComputeStressesOf(const GridPart& part, const FacesIn& velocity) {
  part.device.Launch("viscosity.stresses", part.all_cells(),
                     ComputeStresses{part.blocks(), weights_[part], velocity, stresses_[part]});
}

absl::StatusOr<bool> Viscosity::Apply(double seconds, bool thins,
                                      std::span<const NozzleMouth> mouths) {
  using Vector = ConjugateGradients::Vector;
  RETURN_IF_ERROR(Assemble(seconds, thins, mouths));
  BlockLayout& layout = grid_.layout;
  const auto apply = [&](Vector change, Vector product) {
    RETURN_IF_ERROR(layout.ExchangeHalos(change[0], change[1], change[2]));
    for (const GridPart& part : layout) {
      ComputeStressesOf(part, FacesOf(change, part));
      part.device.Launch("viscosity.apply", part.own_cells(),
                         ApplyStresses{part.blocks(), stresses_[part], mass_[part],
                                       FacesOf(change, part), FacesOf(product, part)});
    }
    return absl::OkStatus();
  };
  const auto precondition = [&](Vector residual, Vector result) {
    for (const GridPart& part : layout) {
      part.device.Launch(
          "viscosity.precondition", part.own_cells(),
          DivideFaces{FacesOf(residual, part), diagonal_[part], FacesOf(result, part)});
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const ConjugateGradients::Result result,
                   solver_.Solve(apply, precondition, residual_.axes, change_.axes,
                                 {kViscosityTolerance, kResidualFloor, kMaxViscosityIterations}));
  for (const GridPart& part : layout) {
    part.device.Launch("viscosity.add", part.own_cells(),
                       AddFaces{{}, change_[part], 1, grid_.velocity[part]});
  }
  RETURN_IF_ERROR(layout.ExchangeHalos(grid_.velocity));
  return result.iterations < kMaxViscosityIterations;
}

void Viscosity::MeasureWallForces() {
  for (const GridPart& part : grid_.layout) {
    ComputeStressesOf(part, grid_.velocity[part]);
    part.device.Launch("viscosity.apply", part.own_cells(),
                       ApplyStresses{part.blocks(), stresses_[part], {}, {}, residual_[part]});
  }
}

}  // namespace spindrift

#include "gpu/flip/forces.h"

#include "gpu/flip/force_kernels.h"

namespace spindrift {

absl::Status GridForces::MeasureCapillaryPressure(const CellValues& values, float low, float scale,
                                                  double seconds, bool has_adhesion,
                                                  CellValues& pressure) {
  static_assert(kCurvatureBlurs <= kBlockWidth - 2, "each launch spoils a layer of the halo");
  BlockLayout& layout = grid_.layout;
  for (CellValues* array : {&levels_[0], &levels_[1], &pressure}) array->Fit(layout);
  gradient_.Fit(layout);
  const double cell = grid_.frame.scale.cell();
  CellValues& separate = levels_[1 - kCurvatureBlurs % 2];
  for (const GridPart& part : layout) {
    part.device.Launch("tension.indicator", part.all_cells(),
                       MakeIndicator{values[part], low, scale, levels_[0][part]});
    for (int n = 0; n < kCurvatureBlurs; ++n) {
      part.device.Launch("tension.blur", part.all_cells(),
                         BlurIndicator{part.blocks(), grid_.open[part], levels_[n % 2][part],
                                       n + 1 == kCurvatureBlurs, levels_[1 - n % 2][part]});
    }
    const In<float> level = levels_[kCurvatureBlurs % 2][part];
    part.device.Launch("tension.gradient", part.all_cells(),
                       MeasureGradient{part.blocks(), grid_.open[part], level, gradient_[part]});
    part.device.Launch(
        "tension.pressure", part.own_cells(),
        spindrift::MeasureCapillaryPressure{
            part.blocks(), grid_.MaterialsOf(part), grid_.open[part], level, gradient_[part],
            static_cast<float>(seconds / (cell * cell)), has_adhesion, separate[part]});
  }
  RETURN_IF_ERROR(layout.ExchangeHalos(separate));
  for (const GridPart& part : layout) {
    part.device.Launch(
        "tension.merge", part.own_blocks(),
        MergeCapillaryPressure{grid_.WallsOf(part), grid_.open[part], grid_.frame.is_planar,
                               separate[part], pressure[part]});
  }
  return layout.ExchangeHalos(pressure);
}

absl::Status GridForces::MeasureSurfacePressure(double seconds) {
  return MeasureCapillaryPressure(grid_.fill, 0, 1, seconds, /*has_adhesion=*/true,
                                  grid_.surface_pressure);
}

absl::Status GridForces::ApplyInterfaceTension(double seconds, double lightest) {
  const auto scale = static_cast<float>(1 / (1 - lightest));
  RETURN_IF_ERROR(MeasureCapillaryPressure(grid_.density, static_cast<float>(lightest), scale,
                                           seconds, /*has_adhesion=*/false, interface_pressure_));
  for (const GridPart& part : grid_.layout) {
    part.device.Launch(
        "tension.interface", part.own_cells(),
        spindrift::ApplyInterfaceTension{part.blocks(), grid_.depth[part], grid_.density[part],
                                         interface_pressure_[part], scale, grid_.velocity[part]});
  }
  return grid_.layout.ExchangeHalos(grid_.velocity);
}

absl::Status GridForces::ConfineVorticity(double seconds) {
  BlockLayout& layout = grid_.layout;
  levels_[0].Fit(layout);
  gradient_.Fit(layout);
  curl_.Fit(layout);
  for (const GridPart& part : layout) {
    part.device.Launch(
        "vorticity.measure", part.own_cells(),
        MeasureVorticity{part.blocks(), grid_.depth[part], grid_.open[part], grid_.velocity[part],
                         grid_.frame.is_planar, curl_[part], levels_[0][part]});
  }
  RETURN_IF_ERROR(layout.ExchangeHalos(curl_, levels_[0]));
  for (const GridPart& part : layout) {
    part.device.Launch(
        "vorticity.gradient", part.all_cells(),
        MeasureGradient{part.blocks(), grid_.open[part], levels_[0][part], gradient_[part]});
    // The curl is stored times a cell's width, and the force goes with a spacing.
    part.device.Launch(
        "vorticity.confine", part.all_cells(),
        spindrift::ConfineVorticity{grid_.MaterialsOf(part), gradient_[part],
                                    static_cast<float>(seconds / kCellSpacings), curl_[part]});
    part.device.Launch("vorticity.apply", part.own_cells(),
                       AddCentredChanges{part.blocks(), curl_[part], grid_.velocity[part]});
  }
  return layout.ExchangeHalos(grid_.velocity);
}

}  // namespace spindrift

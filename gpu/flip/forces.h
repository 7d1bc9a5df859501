// The optional forces on the grid: surface tension, adhesion and vorticity confinement.
#pragma once

#include "gpu/flip/liquid_grid.h"

namespace spindrift {

class GridForces {
 public:
  // The grid must outlive this.
  explicit GridForces(LiquidGrid& grid) : grid_(grid) {}

  // Sets the grid's `surface_pressure`.
  absl::Status MeasureSurfacePressure(double seconds);
  // These two change the grid's velocity. `lightest` is the least density, over the greatest.
  absl::Status ApplyInterfaceTension(double seconds, double lightest);
  absl::Status ConfineVorticity(double seconds);

 private:
  // The capillary pressure of the surface at which (values - low) · scale is a half.
  absl::Status MeasureCapillaryPressure(const CellValues& values, float low, float scale,
                                        double seconds, bool has_adhesion, CellValues& pressure);

  LiquidGrid& grid_;
  CellValues levels_[2], interface_pressure_;
  FaceValues gradient_, curl_;
};

}  // namespace spindrift

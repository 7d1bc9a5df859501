// The interface through which solids of other solvers enter the liquid's grid. gpu/coupling/
// implements it. The calls are made in this order, for each layer of the liquid.
#pragma once

#include "gpu/flip/viscosity.h"
#include "gpu/grid/multigrid.h"
#include "gpu/model/time_step.h"

namespace spindrift {

class GridSolids {
 public:
  virtual ~GridSolids() = default;

  // Whether there are none at present, so that the other calls are to be left out.
  virtual bool empty() const { return false; }
  // Adds the planes of thin solids to the cells' walls. WallBodiesOn is the table that they refer
  // to.
  virtual absl::Status BeginLayer(const TimeStep& step) = 0;
  virtual In<WallBody> WallBodiesOn(int /*device*/) { return {}; }
  // Narrows the owned blocks' faces and their room, and gives the walls the solids' velocities.
  virtual void Cover() = 0;
  // Applies any explicit forces, once the surface is known.
  virtual absl::Status AddForces() = 0;
  // Adds the solids that yield face by face to the pressure's system.
  virtual void AddMobility(PoissonSystem& /*system*/) {}
  // Adds to `outflow` what the solids that yield as a whole would let out of each cell under
  // `pressure`, which is valid in the halo. Only cells with a `diagonal` are unknowns.
  virtual absl::Status AddResponse(const CellValues& /*pressure*/, const CellValues& /*diagonal*/,
                                   CellValues& /*outflow*/) {
    return absl::OkStatus();
  }
  // Pushes the solids by a solution, and updates the walls' velocities to match.
  virtual absl::Status TakePressure(const CellValues& pressure) = 0;
  // These two bracket the viscosity solve, between two pressure solves.
  virtual absl::Status BeginViscosity() { return absl::OkStatus(); }
  virtual absl::Status TakeViscosity(Viscosity& /*viscosity*/) { return absl::OkStatus(); }
  // Adds the momentum that the solids have taken from the liquid, less what they gave it, to this
  // device's sums. See kMomentumWords.
  virtual void AddMomentum(int device, Out<int64_t> momentum) = 0;
};

}  // namespace spindrift

// Two-way coupling between the FLIP solver and grains, soft bodies, cloth and quads.
//
// Their particles are a second phase on the grid. They narrow the faces by their true volume, yield
// to the pressure by their own density, and are pushed by its gradient, which is their buoyancy.
// The solve assumes that their constraints and contacts hold them as in the last steps.
//
// A cloth or a quad has next to no volume, and holds the liquid by contacts. The grid takes the
// force that those contacts had in the last step, and the substeps replace it with the true one.
#pragma once

#include "gpu/coupling/grid_solid_kernels.h"
#include "gpu/deformable/deformable_solver.h"
#include "gpu/flip/grid_solids.h"

namespace spindrift {

class GridSolidParticles final : public GridSolids {
 public:
  // The arguments must outlive this.
  GridSolidParticles(const Model& model, LiquidGrid& grid, DeformableSolver& deformable,
                     std::span<Device* const> devices);

  absl::Status BeginLayer(const TimeStep& step) override;
  void Cover() override;
  absl::Status AddForces() override;
  void AddMobility(PoissonSystem& system) override;
  absl::Status TakePressure(const CellValues& pressure) override;
  void AddMomentum(int device, Out<int64_t> momentum) override;

 private:
  SolidParticles SolidsOf(Partition& partition);
  SolidFaces FacesOf(const GridPart& part) const {
    return {part.blocks(), blocked_[part], lightness_[part]};
  }

  const Model& model_;
  LiquidGrid& grid_;
  DeformableSolver& deformable_;
  std::span<Device* const> devices_;
  // For each device.
  std::vector<Buffer<Displacer>> displacers_;
  Replicated<int64_t> momentum_;
  bool has_contacts_ = false;
  // See CoverBySolids.
  FaceValues blocked_, shares_, changes_;
  CellValues taken_, lightness_;
  float seconds_ = 0;
};

}  // namespace spindrift

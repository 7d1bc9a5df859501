// Two-way coupling between rigid bodies and the FLIP solver.
//
// A body enters the pressure solve through its inverse mass (Batty, Bertails and Bridson 2007), so
// it has its added mass, and is stable however light it is. The solve cannot see the body's
// contacts and joints, so it assumes that they support the body as they did in the last steps. The
// rigid body solver then replaces that support with the true one. It counts some liquid as part of
// the body, and the momentum that this liquid was given is passed on in the next solve.
//
// Every device has a copy of the bodies, and sums its impulses as integers.
#pragma once

#include "gpu/coupling/body_sweep_kernels.h"
#include "gpu/flip/grid_solids.h"
#include "gpu/rigid/rigid_solver.h"

namespace spindrift {

class GridBodies final : public GridSolids {
 public:
  // The arguments must outlive this.
  GridBodies(const Model& model, LiquidGrid& grid, RigidSolver& rigid, ParticleSet& body_particles,
             std::span<Device* const> devices);

  bool empty() const override { return tables_.count == 0; }
  absl::Status BeginLayer(const TimeStep& step) override;
  In<WallBody> WallBodiesOn(int device) override { return walls_.on(device); }
  void Cover() override;
  absl::Status AddForces() override;
  absl::Status AddResponse(const CellValues& pressure, const CellValues& diagonal,
                           CellValues& outflow) override;
  absl::Status TakePressure(const CellValues& pressure) override;
  absl::Status BeginViscosity() override;
  absl::Status TakeViscosity(Viscosity& viscosity) override;
  void AddMomentum(int device, Out<int64_t> momentum) override;

  // Call this after the liquid's solve, and before the bodies' substeps.
  void HandBack();
  // Call this next if the bodies are to take several steps, which overwrite the tables that
  // SweepLiquid reads.
  void KeepStartPoses();
  // Call this after the bodies have moved, and before the liquid does.
  absl::Status SweepLiquid();

 private:
  struct Part {
    explicit Part(Device& device) : is_near(device), hit_count(device), hits(device) {}

    Buffer<int32_t> is_near;
    Buffer<int64_t> hit_count;
    Buffer<BodyHit> hits;
  };

  // A copy of the first device's BodyTables.
  struct StartPoses {
    explicit StartPoses(Device& device)
        : bodies(device), swept(device), nodes(device), leaves(device) {}

    Buffer<Body> bodies;
    Buffer<Bounds> swept, nodes;
    Buffer<int32_t> leaves;
    bool is_valid = false;
  };

  absl::Status Load();
  // Launches kernel_of(part) over each part's own blocks, and gives every device the total sums.
  template <class KernelOf>
  absl::Status Sum(const char* label, const KernelOf& kernel_of);
  absl::Status LevelWithSurface();
  absl::Status SumPressure(const CellValues& pressure);
  void Update(UpdateGridBodies::Stage stage);
  GridBodyView ViewOn(int device);
  BodyFaces FacesOf(const GridPart& part);
  CarriedColumns carried();
  Domain bodies() const { return {0, tables_.count}; }
  float unit_mass() const;
  float gravity() const;
  Vec3d up() const { return DirectionOr(-model_.gravity, {}); }
  // Gravity times the step, in m/s.
  Vec3f fall() const { return Cast<float>(model_.gravity) * seconds_; }

  const Model& model_;
  LiquidGrid& grid_;
  RigidSolver& rigid_;
  BodyTables& tables_;
  ParticleSet& body_particles_;
  std::span<Device* const> devices_;
  // For each shape, on the first device.
  Buffer<BodyFit> fits_;
  StartPoses start_;
  bool has_thin_ = false;
  std::deque<Part> parts_;
  Replicated<GridBody> bodies_;
  Replicated<WallBody> walls_;
  Replicated<int64_t> sums_;
  float seconds_ = 0;
};

}  // namespace spindrift

// The liquid as the grid sees it in one step: its blocks, walls, surface and velocity. All of it
// follows from the particles and the colliders, so a checkpoint stores none of it.
#pragma once

#include "gpu/flip/pressure_kernels.h"
#include "gpu/flip/side_kernels.h"
#include "gpu/flip/survey.h"
#include "gpu/grid/opening_kernels.h"
#include "gpu/grid/wall_cache.h"
#include "gpu/model/model.h"

namespace spindrift {

// The arrays that a deposit fills, by kind of node. Any may be null.
struct DepositArrays {
  CellValues* weights[kNodeKinds];
  CellValues* means[kNodeKinds];

  static DepositArrays OfFaces(FaceValues& means) {
    return {{}, {&means.axes[0], &means.axes[1], &means.axes[2]}};
  }
};

class LiquidGrid {
 public:
  // `colliders` has one entry for each device. All the arguments must outlive this.
  LiquidGrid(const Model& model, PartitionedSet& set, std::span<Device* const> devices,
             const std::vector<DeviceColliders>& colliders);

  // Finds the blocks, after a sort.
  absl::Status LayOut();
  GridCuts cuts() const { return {set_.cut_ends(), set_.begin()->number}; }

  // The stages that measure one layer of the liquid follow, in order. Between them, solids may add
  // their planes to the walls, and cover faces.
  void BeginLayer(int32_t number);
  // `bodies` gives each device's WallBody table, or null.
  absl::Status OpenFaces(absl::FunctionRef<In<WallBody>(int device)> bodies);
  absl::Status DepositLiquid(double seconds);
  // The same without the velocities.
  void DepositVolume();
  // It also starts a tally of the cells that touch a collider, which HoldShores waits for.
  absl::Status MeasureSurface(bool has_covers, bool has_velocities);
  // See shore_kernels.h.
  absl::Status HoldShores(double seconds);
  // These two hold after HoldShores.
  bool touches_colliders() const { return touches_colliders_; }
  bool has_surface_pressure() const { return has_tension_ || has_shores_; }

  // Transfers what `source_of(partition)` gives to the owned blocks.
  template <class SourceOf>
  void Deposit(const SourceOf& source_of, const DepositArrays& arrays);

  Partition& PartitionOf(const GridPart& part) const { return set_.begin()[part.index]; }
  FlipParticles ParticlesOf(Partition& partition) const;
  FlipParticles ParticlesOf(const GridPart& part) const { return ParticlesOf(PartitionOf(part)); }
  WallsView WallsOf(const GridPart& part);
  WetCells WetCellsOf(const GridPart& part) const {
    return {part.blocks(),
            depth[part],
            open[part],
            density[part],
            {has_surface_pressure() ? surface_pressure[part].data : nullptr}};
  }
  CellMaterials MaterialsOf(const GridPart& part) const {
    return {materials_[part.device_number], objects_[part], only_object_};
  }
  const ColliderView& CollidersOf(const GridPart& part) const {
    return colliders_[part.device_number].view();
  }
  // Makes room for WriteNodes, in the memory that the deposits' tiles have finished with.
  Out<Four> NodesOf(const GridPart& part);

  PartitionedSet& particles() const { return set_; }
  KeyRange RangeOf(const GridPart& part) const { return set_.RangeOf(PartitionOf(part)); }
  int32_t layer() const { return layer_; }
  // The collision groups that the layer's liquids pass through.
  uint32_t ignored_groups() const { return ignored_groups_; }
  // Whether the set holds anything but one liquid.
  bool is_mixed() const { return is_mixed_; }

  const GridFrame frame;
  // The density of the densest liquid, in kg/m³.
  const double reference_density;
  BlockLayout layout;
  Survey survey;

  // After the stage that fills it, each of these is valid in the halo too. See OpenFaces,
  // MeasureFill and WetCells. One that the scene has no use for is never fitted, and so is null.
  CellArray<CellSide> sides;
  FaceValues open, wall_velocity, body_fraction;
  FaceArray<int32_t> body;
  CellValues room, volume, density, fill, depth, surface_pressure;
  FaceValues velocity;

 private:
  DepositTargets TargetsOf(const DepositArrays& arrays, const GridPart& part) const;
  absl::Status FitSpin(Attribute<Vec3f> values, double scale);

  const Model& model_;
  PartitionedSet& set_;
  const std::vector<DeviceColliders>& colliders_;
  const bool has_moving_walls_, has_tension_;
  // Whether an edit has thickened a liquid. The schema cannot gain the affine attributes then.
  const bool fits_spin_;
  // See SurfaceNormalOf.
  const Vec3f up_;
  bool is_mixed_ = false;
  bool has_densities_ = false;
  bool has_cell_objects_ = false;
  bool touches_colliders_ = false, has_shores_ = false;
  int32_t only_object_ = 0;
  int32_t layer_ = 0;
  uint32_t ignored_groups_ = 0;
  // Indexed by device.
  std::vector<Buffer<FlipMaterial>> materials_;
  WallCache walls_;
  CellArray<int32_t> objects_;
  CellValues is_wedge_;
  // For each part. It holds the witnesses, then the tiles, and then the nodes.
  std::vector<Buffer<float>> scratch_;
  PendingTally touching_;
};

template <class SourceOf>
void LiquidGrid::Deposit(const SourceOf& source_of, const DepositArrays& arrays) {
  using Source = decltype(source_of(std::declval<Partition&>()));
  for (const GridPart& part : layout) {
    Buffer<float>& tiles = scratch_[part.index];
    tiles.Reserve(int64_t{PartitionOf(part).neighbors.cells().block_count} * kTileFloats);
    const FlipParticles particles = ParticlesOf(part);
    const SortBlocks sort_blocks = survey.SortBlocksOf(part);
    const Source source = source_of(PartitionOf(part));
    const DepositTargets targets = TargetsOf(arrays, part);
    part.device.Launch("flip.deposit", part.all_blocks(),
                       DepositTiles<Source>{particles, sort_blocks, source, tiles});
    part.device.Launch("flip.gather", part.own_blocks(),
                       GatherTiles{part.blocks(), sort_blocks, tiles, targets});
    if (CollidersOf(part).wall_count + (model_.rigid ? 1 : 0) > 0) {
      part.device.Launch(
          "flip.regather", part.own_blocks(),
          RegatherSplitCells<Source>{WallsOf(part), particles, sort_blocks, source, targets});
    }
  }
}

}  // namespace spindrift

#include "gpu/coupling/grid_solid_particles.h"

namespace spindrift {
namespace {

Displacer DisplacerOf(const Model& model, const Object& object, double reference_density) {
  const Material& material = object.material;
  if (!object.is_sorted() || object.is_liquid()) return {};
  const double spacing = model.scale.spacing;
  const float unit_fill = UnitFill(model.is_planar);
  const bool is_sheet =
      object.material.makes_liquid_contacts() && material.kind != Material::Kind::kSoftBody;
  const double density =
      material.kind == Material::Kind::kCloth ? kFibreDensity : object.solid_density;
  if (density == 0)
    return {.gap_cells = is_sheet ? kSheetGapSpacings * unit_fill : 0, .bits = material.bits};
  return {static_cast<float>(unit_fill / (density * spacing * spacing * spacing)),
          static_cast<float>(reference_density / density),
          is_sheet ? kSheetGapSpacings * unit_fill : 0, material.mass, material.bits};
}

}  // namespace

GridSolidParticles::GridSolidParticles(const Model& model, LiquidGrid& grid,
                                       DeformableSolver& deformable,
                                       std::span<Device* const> devices)
    : model_(model),
      grid_(grid),
      deformable_(deformable),
      devices_(devices),
      momentum_(devices, grid.layout.transport()) {
  std::vector<Displacer> displacers;
  displacers.reserve(model.objects.size());
  for (const Object& object : model.objects) {
    displacers.push_back(DisplacerOf(model, object, grid.reference_density));
    has_contacts_ |= object.is_sorted() && object.material.makes_liquid_contacts();
  }
  for (Device* device : devices) displacers_.emplace_back(*device, displacers);
  momentum_.Resize(3);
}

SolidParticles GridSolidParticles::SolidsOf(Partition& partition) {
  const SolidAttributes& columns = model_.solids.value();
  ParticleSet& p = partition.particles;
  return {displacers_[partition.device_number],
          deformable_.ContactParticlesOf(partition).vertices,
          p[columns.vertex_slot],
          p[columns.support.value()],
          grid_.ignored_groups(),
          seconds_};
}

absl::Status GridSolidParticles::BeginLayer(const TimeStep& step) {
  seconds_ = static_cast<float>(step.seconds());
  momentum_.Clear();
  for (FaceValues* faces : {&blocked_, &shares_, &changes_}) faces->Fit(grid_.layout);
  for (CellValues* values : {&taken_, &lightness_}) values->Fit(grid_.layout);
  // An earlier layer has pushed the solids.
  return grid_.layer() == 0 ? absl::OkStatus()
                            : grid_.particles().RefreshGhosts(model_.core.velocity);
}

void GridSolidParticles::Cover() {
  DepositArrays arrays = DepositArrays::OfFaces(shares_);
  for (int axis = 0; axis < 3; ++axis) arrays.weights[axis] = &blocked_.axes[axis];
  arrays.weights[kCentres] = &taken_;
  arrays.means[kCentres] = &lightness_;
  grid_.Deposit([&](Partition& partition) { return SolidSource{SolidsOf(partition)}; }, arrays);
  for (const GridPart& part : grid_.layout) {
    part.device.Launch(
        "coupling.cover_solids", part.own_cells(),
        CoverBySolids{blocked_[part], shares_[part], taken_[part], grid_.open[part],
                      grid_.wall_velocity[part], grid_.room[part], grid_.sides[part]});
  }
}

absl::Status GridSolidParticles::AddForces() {
  RETURN_IF_ERROR(grid_.layout.ExchangeHalos(blocked_, shares_, lightness_));
  if (!has_contacts_) return absl::OkStatus();
  grid_.Deposit(
      [&](Partition& partition) {
        return SupportSource{SolidsOf(partition).support, seconds_};
      },
      DepositArrays::OfFaces(changes_));
  for (const GridPart& part : grid_.layout) {
    Partition& partition = grid_.PartitionOf(part);
    part.device.Launch("coupling.support", part.own_cells(),
                       AddFaces{{}, changes_[part], 1, grid_.velocity[part]});
    part.device.Launch("coupling.sum_support", partition.particles.owned(),
                       SumSupport{grid_.ParticlesOf(part), SolidsOf(partition).support, seconds_,
                                  momentum_.on(part.device_number)});
  }
  return grid_.layout.ExchangeHalos(grid_.velocity);
}

void GridSolidParticles::AddMobility(PoissonSystem& system) {
  for (const GridPart& part : grid_.layout) {
    part.device.Launch("coupling.solid_mobility", part.own_cells(),
                       AddSolidMobility{FacesOf(part), grid_.depth[part], system.conductance[part],
                                        system.leak[part]});
  }
}

absl::Status GridSolidParticles::TakePressure(const CellValues& pressure) {
  for (const GridPart& part : grid_.layout) {
    Partition& partition = grid_.PartitionOf(part);
    part.device.Launch("coupling.measure_push", part.all_cells(),
                       MeasureSolidPush{FacesOf(part), shares_[part], grid_.open[part],
                                        pressure[part], changes_[part], grid_.wall_velocity[part]});
    part.device.Launch("coupling.push_solids", part.own_blocks(),
                       PushSolids{part.blocks(), grid_.ParticlesOf(part),
                                  grid_.survey.SortBlocksOf(part), SolidsOf(partition),
                                  changes_[part], partition.particles[model_.fluid.trial_velocity],
                                  momentum_.on(part.device_number)});
  }
  return absl::OkStatus();
}

void GridSolidParticles::AddMomentum(int device, Out<int64_t> momentum) {
  devices_[device]->Launch("coupling.solid_momentum", {0, 3},
                           AddCounts{momentum_.on(device), momentum});
}

}  // namespace spindrift

#pragma once

#include <vector>

#include "gpu/model/model.h"
#include "gpu/partition/partitioned_set.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// The views and constants that the liquid's kernels share.
class SphViews {
 public:
  SphViews(const Model& model, std::span<Device* const> devices) : model_(model) {
    std::vector<Liquid> liquids;
    std::vector<Flow> flows;
    std::vector<NeighborFilter> filters;
    bool needs_no_filter = !model.solids;
    for (const Object& object : model.objects) {
      liquids.push_back(object.liquid);
      flows.push_back(object.flow);
      const auto groups = static_cast<int32_t>(object.is_liquid() ? Material::kLiquidBit - 1 : 0);
      const auto ignored = static_cast<int32_t>(object.material.ignores) & groups;
      filters.push_back({static_cast<int32_t>(object.material.bits) & groups, ~ignored & groups});
      needs_no_filter = needs_no_filter && ignored == 0;
    }
    if (needs_no_filter) filters.clear();
    for (Device* device : devices) {
      liquids_.emplace_back(*device, liquids);
      flows_.emplace_back(*device, flows);
      filters_.emplace_back(*device, filters);
    }
  }

  float gradient_scale() const {
    return static_cast<float>(Smoothing::For(model_.is_planar).GradientScale(model_.scale));
  }

  // Only liquids are each other's neighbours, and only those that do not ignore each other.
  NeighborView Neighbors(Partition& part) const {
    NeighborView view = part.neighbors.view();
    view.filters = filters_[part.device_number];
    view.object = part.particles[model_.core.object];
    return view;
  }

  PropertyView<Flow> Flows(Partition& part) const {
    return {flows_[part.device_number], part.particles[model_.core.object]};
  }

  // Null under dfsph, which samples the walls only once a step.
  Out<WallPlanes> Planes(Partition& part) const {
    if (model_.solver.kind == SolverSettings::Kind::kDfsph) return {};
    Buffer<WallPlanes>& planes = planes_.try_emplace(&part, part.device).first->second;
    planes.Reserve(part.particles.all().end);
    return planes;
  }

  LiquidView Liquids(Partition& part) const {
    return {liquids_[part.device_number], part.particles[model_.core.object]};
  }

  WallView Walls(Partition& part) const {
    ParticleSet& p = part.particles;
    const FluidAttributes& fluid = model_.fluid;
    return {p[fluid.wall_fraction],
            p[fluid.wall_gradient],
            walls_move_ ? p[fluid.wall_flux] : Out<float>{},
            p[fluid.wall_drag],
            walls_move_ ? p[fluid.wall_velocity] : VectorOut{},
            p[fluid.clearance]};
  }
  void set_walls_move(bool move) { walls_move_ = move; }

  // The density gradient overwrites the walls' gradient where nothing else needs that.
  VectorOut DensityGradient(Partition& part) const {
    const bool replaces = model_.solver.kind == SolverSettings::Kind::kDfsph && !model_.flow;
    return part.particles[replaces ? model_.fluid.wall_gradient : model_.fluid.density_gradient];
  }

 private:
  const Model& model_;
  std::vector<Buffer<Liquid>> liquids_;
  std::vector<Buffer<Flow>> flows_;
  std::vector<Buffer<NeighborFilter>> filters_;
  mutable std::map<const Partition*, Buffer<WallPlanes>> planes_;
  bool walls_move_ = false;
};

}  // namespace spindrift

#pragma once

#include <vector>

#include "gpu/fluid/wall_kernels.h"
#include "gpu/model/model.h"
#include "gpu/partition/partitioned_set.h"

namespace spindrift {

// The views and constants that the liquid's kernels share.
class FluidViews {
 public:
  FluidViews(const Model& model, std::span<Device* const> devices) : model_(model) {
    std::vector<Liquid> liquids;
    liquids.reserve(model.objects.size());
    for (const Object& object : model.objects) liquids.push_back(object.liquid);
    for (Device* device : devices) liquids_.emplace_back(*device, liquids);
  }

  float gradient_scale() const { return static_cast<float>(GradientScale(model_.scale)); }

  LiquidView Liquids(Partition& part) const {
    return {liquids_[part.device_number], part.particles[model_.core.object]};
  }

  WallView Walls(Partition& part) const {
    ParticleSet& p = part.particles;
    const FluidAttributes& fluid = model_.fluid;
    return {p[fluid.wall_share], p[fluid.wall_gradient], p[fluid.wall_flux],
            p[fluid.wall_drag],  p[fluid.wall_velocity], p[fluid.clearance]};
  }

 private:
  const Model& model_;
  std::vector<Buffer<Liquid>> liquids_;
};

}  // namespace spindrift

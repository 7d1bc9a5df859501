#include "server/preview/action.h"

#include <algorithm>

#include "gpu/model/seeding.h"

namespace spindrift::server {
namespace {

// A collider is framed if the picture then stays within this many times the particles' own size.
constexpr double kMaxGrowth = 6;
// This share of the particles may be out of the picture on each side.
constexpr double kStrays = 0.005;
constexpr double kSamples = 8192;

// Over its keys. Of a plane, the point nearest to `near`.
Bounds Swept(const Shape& shape, const Vec3d& near) {
  constexpr int kMoments = 16;
  const Motion& motion = shape.motion();
  const double end = Max(Max(motion.scale.keys.back().time, motion.degrees.keys.back().time),
                         motion.translation.keys.back().time);
  Bounds bounds;
  for (int moment = 0; moment <= (end > 0 ? kMoments : 0); ++moment) {
    const Pose pose = shape.PoseAt(end * moment / kMoments);
    if (shape.bounded()) {
      bounds.Include(shape.TightBounds(pose));
    } else {
      bounds.Include(pose.to_world(HalfSpace{}.Closest(pose.to_local(near))));
    }
  }
  return bounds;
}

}  // namespace

Bounds OpeningAction(const Model& model) {
  Bounds seeds;
  for (int i = 0; i < std::ssize(model.objects); ++i) {
    seeds.Include(SeedBounds(model, i));
  }
  for (size_t i = 0; model.effects && i < model.effects->emitters.size(); ++i) {
    // With as far as its particles go in a moment, so that a point has a size.
    const Emitter& emitter = model.effects->emitters[i];
    const Bounds source = Swept(emitter.source.shape(), {});
    const Vec3d reach = Vec3d{1, 1, 1} * Max(5 * model.scale.spacing, 0.1 * emitter.speed.At(0).x);
    seeds.Include(Bounds{source.min - reach, source.max + reach});
  }
  if (seeds.min.x > seeds.max.x) seeds = {{}, Vec3d{10, 10, 10} * model.scale.spacing};
  Bounds action = seeds;
  for (const Collider& collider : model.colliders) {
    Bounds both = seeds;
    both.Include(Swept(collider.shape(), seeds.centre()));
    if (Length(both.size()) <= kMaxGrowth * Length(seeds.size())) action.Include(both);
  }
  return action;
}

ActionSample::ActionSample(const Model& model, int64_t particles)
    : model_(model), limit_(0x1p32 * kSamples / static_cast<double>(particles)) {}

void ActionSample::Add(const HostParticles& particles) {
  if (particles.count == 0) return;
  const uint32_t* ids = particles.planes[model_.core.id.plane].data();
  for (int64_t i = 0; i < particles.count; ++i) {
    if (ids[i] * 2654435761U >= limit_) continue;
    const Vec3d position = model_.scale.ToMetres(particles.Get(model_.core.position, i));
    for (int axis = 0; axis < 3; ++axis) samples_[axis].push_back(position[axis]);
  }
}

v1::Extent ActionSample::Grow(const v1::Extent& before) {
  v1::Extent action = before;
  for (int axis = 0; axis < 3 && !samples_[axis].empty(); ++axis) {
    std::vector<double>& values = samples_[axis];
    const auto strays = static_cast<ptrdiff_t>(kStrays * static_cast<double>(values.size()));
    std::nth_element(values.begin(), values.begin() + strays, values.end());
    action.set_min(axis, Min(before.min(axis), values[strays]));
    std::nth_element(values.begin(), values.begin() + strays, values.end(), std::greater());
    action.set_max(axis, Max(before.max(axis), values[strays]));
  }
  return action;
}

v1::Extent ToExtent(const Bounds& bounds) {
  v1::Extent extent;
  for (const double value : {bounds.min.x, bounds.min.y, bounds.min.z}) extent.add_min(value);
  for (const double value : {bounds.max.x, bounds.max.y, bounds.max.z}) extent.add_max(value);
  return extent;
}

}  // namespace spindrift::server

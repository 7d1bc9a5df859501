#include "gpu/model/seeding.h"

namespace spindrift {
namespace {

// In spacings. Points nearer than these to a shape's surface count as outside it, and points nearer
// to a collider's as inside it, so that rounding decides nothing.
constexpr double kShapeMargin = 1e-6;
constexpr double kColliderMargin = 1e-3;

// Where one object may have particles.
class Region {
 public:
  Region(const Model& model, int object) : spacing_(model.scale.spacing) {
    const auto posed = [&](const Shape& shape) {
      return PosedShape{&shape, shape.PoseAt(-model.preroll_seconds)};
    };
    own_ = posed(*model.objects[object].shape);
    for (int earlier = 0; earlier < object; ++earlier) {
      if (model.objects[earlier].shape) taken_.push_back(posed(*model.objects[earlier].shape));
    }
    for (const Collider& collider : model.colliders) {
      const bool holds = collider.container() && collider.shape().has_inside();
      (holds ? containers_ : solids_).push_back(posed(collider.shape()));
    }
  }

  // Positive in the region. The sign stays the same within that distance of `point`.
  double Depth(const Vec3d& point) const {
    double depth = -own_.Clearance(point) - kShapeMargin * spacing_;
    if (depth <= 0) return depth;
    for (const PosedShape& shape : taken_) {
      depth = Min(depth, shape.Clearance(point) + kShapeMargin * spacing_);
    }
    const double margin = kColliderMargin * spacing_;
    for (const PosedShape& solid : solids_) depth = Min(depth, solid.Clearance(point) - margin);
    double outside_all = containers_.empty() ? -kFar : kFar;
    for (const PosedShape& container : containers_) {
      const double clearance = container.Clearance(point);
      outside_all = Min(outside_all, clearance);
      depth = Min(depth, Abs(clearance) - margin);
    }
    return Min(depth, -outside_all);
  }

 private:
  struct PosedShape {
    const Shape* shape = nullptr;
    Pose pose;

    double Clearance(const Vec3d& point) const { return shape->SignedClearance(pose, point); }
  };

  double spacing_;
  PosedShape own_;
  std::vector<PosedShape> taken_, solids_, containers_;
};

// Calls visit(first point, count) for each run of seeds along x, until it returns false.
template <class Visit>
void ForEachRun(const Model& model, int object, const Visit& visit) {
  if (!model.objects[object].shape) return;
  const Region region(model, object);
  const double spacing = model.scale.spacing;
  const Bounds bounds = SeedBounds(model, object);
  const Vec3d size = bounds.size() / spacing;
  const Vec3<int64_t> counts{RoundToInt(size.x), RoundToInt(size.y), RoundToInt(size.z)};
  for (int64_t z = 0; z < counts.z; ++z) {
    for (int64_t y = 0; y < counts.y; ++y) {
      for (int64_t x = 0; x < counts.x;) {
        const Vec3d point =
            bounds.min + (Cast<double>(Vec3<int64_t>{x, y, z}) + Vec3d{0.5, 0.5, 0.5}) * spacing;
        const double depth = region.Depth(point);
        const double alike = Min(Abs(depth) * 0.999 / spacing, size.x);
        const int64_t run = Min(1 + static_cast<int64_t>(alike), counts.x - x);
        if (depth > 0 && !visit(point, run)) return;
        x += run;
      }
    }
  }
}

}  // namespace

Bounds SeedBounds(const Model& model, int object) {
  const Shape& shape = *model.objects[object].shape;
  return shape.TightBounds(shape.PoseAt(-model.preroll_seconds));
}

double EstimateSeeds(const Model& model, int object) {
  if (!model.objects[object].shape) return 0;
  constexpr int kSamples = 4096;
  const Region region(model, object);
  const Bounds bounds = SeedBounds(model, object);
  int inside = 0;
  for (int i = 1; i <= kSamples; ++i) {
    // A low-discrepancy sequence: the fractional parts of multiples of three irrational numbers.
    const Vec3d multiple = Vec3d{0.8191725134, 0.6710436067, 0.5497004779} * i;
    const Vec3d fraction = multiple - Cast<double>(Cast<int64_t>(multiple));
    inside += region.Depth(bounds.min + Times(bounds.size(), fraction)) > 0 ? 1 : 0;
  }
  const Vec3d size = bounds.size() / model.scale.spacing;
  return size.x * size.y * size.z * inside / kSamples;
}

int64_t CountSeeds(const Model& model, int object, int64_t limit) {
  int64_t count = 0;
  ForEachRun(model, object, [&](const Vec3d& /*point*/, int64_t run) {
    count += run;
    return count <= limit;
  });
  return count;
}

State Seed(const Model& model) {
  struct Run {
    Position first;
    int64_t count;
    int32_t object;
  };
  std::vector<Run> runs;
  int64_t total = 0;
  for (int32_t object = 0; object < std::ssize(model.objects); ++object) {
    ForEachRun(model, object, [&](const Vec3d& point, int64_t count) {
      runs.push_back({model.scale.ToUnits(point), count, object});
      total += count;
      return true;
    });
  }

  State state;
  HostParticles& particles = state.particles;
  particles.Resize(model.schema, total);
  const Position step = model.scale.ToUnits({model.scale.spacing, 0, 0});
  int64_t id = 0;
  for (const Run& run : runs) {
    for (int64_t i = 0; i < run.count; ++i, ++id) {
      particles.Set(model.core.position, id, run.first + step * i);
      particles.Set(model.core.velocity, id, Cast<float>(model.objects[run.object].velocity));
      particles.Set(model.core.id, id, id);
      particles.Set(model.core.object, id, run.object);
      if (model.effects) particles.Set(model.effects->attributes.lifetime, id, kForever);
    }
  }
  state.next_id = id;
  return state;
}

}  // namespace spindrift

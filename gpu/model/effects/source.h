// Chooses where on an emitter a particle is born, and in which direction it leaves. It runs on the
// host.
#pragma once

#include <memory>
#include <optional>

#include "gpu/geometry/sampled/sample_array.h"
#include "gpu/geometry/shape.h"

namespace spindrift {

// The random numbers of one birth. They depend only on the seed and the birth's number.
class RandomStream {
 public:
  RandomStream(uint32_t seed, int64_t number);

  // Uniform from 0 up to, but not including, 1.
  double Fraction();
  // Uniform from -1 up to, but not including, 1.
  double Signed() { return 2 * Fraction() - 1; }
  // A unit vector, uniform over the directions within `degrees` of the y axis.
  Vec3d Direction(double degrees = 180);

 private:
  uint64_t state_;
};

// The point at which a source emits one particle.
struct SourceSample {
  // In the source's local space.
  Vec3d point;
  // A unit vector in world space.
  Vec3d direction;
  // How far a deforming surface moves the point over the step, in the source's local space.
  Vec3d displacement = {};
  Vec3f colour = {}, uv = {};
};

// The time of a birth, the step that contains it, and the source's pose at that time.
struct BirthTime {
  Pose pose;
  double from, time, to;
};

class Source {
 public:
  // `shape` positions the source. A point and a nozzle use only its transform, and emit along its y
  // axis.
  static Source Point(Shape shape, double spread_degrees);
  static Source Volume(Shape shape);
  // `texture` may be null.
  static Source Surface(Shape shape, std::shared_ptr<const SampleArray> texture);
  static Source Nozzle(Shape shape, double radius, double spacing);

  const Shape& shape() const { return shape_; }
  // The number of particles in a metre of a nozzle's jet. It gives the jet the flow rate of a full
  // circle.
  double per_metre() const { return per_metre_; }

  // `number` counts the emitter's births. Returns nothing if a volume is so thin that rejection
  // sampling never hits it.
  std::optional<SourceSample> Pick(int64_t number, const BirthTime& when,
                                   RandomStream& random) const;

 private:
  enum class Kind { kPoint, kVolume, kSurface, kNozzle };

  Source(Kind kind, Shape shape) : kind_(kind), shape_(std::move(shape)) {}
  std::optional<SourceSample> InVolume(RandomStream& random) const;
  SourceSample OnSurface(const BirthTime& when, RandomStream& random) const;
  // The direction that it returns is the normal in the source's local space.
  SourceSample OnMesh(const BirthTime& when, RandomStream& random) const;

  Kind kind_;
  Shape shape_;
  Bounds bounds_;
  double spread_degrees_ = 0;
  double per_metre_ = 0;
  // The lattice points that a nozzle cycles through. There are enough of them that a particle
  // travels a spacing before the next leaves the same point. They are shuffled, because otherwise a
  // falling jet would separate into layers.
  std::shared_ptr<const std::vector<Vec3d>> layer_;
  std::shared_ptr<const SampleArray> texture_;
  // The cumulative areas of the triangles, at the mesh's first key.
  std::shared_ptr<const std::vector<double>> areas_;
};

}  // namespace spindrift

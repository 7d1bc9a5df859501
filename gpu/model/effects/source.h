// Where on an emitter a particle is born, and which way it leaves. Host code.
#pragma once

#include <memory>
#include <optional>

#include "gpu/geometry/sampled/sample_array.h"
#include "gpu/geometry/shape.h"

namespace spindrift {

// The random numbers of one birth, which follow from its key alone.
class RandomStream {
 public:
  RandomStream(uint32_t seed, int64_t number);

  // From 0 up to 1.
  double Fraction();
  // From -1 up to 1.
  double Signed() { return 2 * Fraction() - 1; }
  // Evenly over the directions within `degrees` of the y axis.
  Vec3d Direction(double degrees = 180);

 private:
  uint64_t state_;
};

struct Spot {
  // In the source's own space.
  Vec3d point;
  // In the world, of unit length.
  Vec3d direction;
  // Of a surface: how far deformation takes the point over the step, in the source's own space.
  Vec3d slide = {};
  Vec3f colour = {}, uv = {};
};

// When a birth is, within its step.
struct Moment {
  Pose pose;
  double from, time, to;
};

class Source {
 public:
  // `shape` places each. A point and a nozzle use only its frame, and point along its y axis.
  static Source Point(Shape shape, double spread_degrees);
  static Source Volume(Shape shape);
  // `texture` may be null.
  static Source Surface(Shape shape, std::shared_ptr<const SampleArray> texture);
  static Source Nozzle(Shape shape, double radius, double spacing);

  const Shape& shape() const { return shape_; }
  // The particles in a metre of a nozzle's jet, which give it the flow of a full circle.
  double per_metre() const { return per_metre_; }

  // `number` counts the emitter's births. Nothing where a volume is too thin to be hit by chance.
  std::optional<Spot> Pick(int64_t number, const Moment& moment, RandomStream& random) const;

 private:
  enum class Kind { kPoint, kVolume, kSurface, kNozzle };

  Source(Kind kind, Shape shape) : kind_(kind), shape_(std::move(shape)) {}
  std::optional<Spot> InVolume(RandomStream& random) const;
  Spot OnSurface(const Moment& moment, RandomStream& random) const;
  // With the normal in the source's own space.
  Spot OnMesh(const Moment& moment, RandomStream& random) const;

  Kind kind_;
  Shape shape_;
  Bounds bounds_;
  double spread_degrees_ = 0;
  double per_metre_ = 0;
  // A nozzle feeds these points of a lattice in turn. There are enough of them for a spacing to
  // open between one particle and the next, and they are shuffled, or a falling jet would part in
  // layers.
  std::shared_ptr<const std::vector<Vec3d>> layer_;
  std::shared_ptr<const SampleArray> texture_;
  // Of the triangles up to each, at the first key.
  std::shared_ptr<const std::vector<double>> areas_;
};

}  // namespace spindrift

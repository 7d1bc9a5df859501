#include "server/scene/compile_copies.h"

#include "gpu/device/interrupt.h"
#include "gpu/math/random.h"
#include "gpu/model/effects/source.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

constexpr double kMaxCopies = 100'000;
// Beyond this many, random copies are not kept apart.
constexpr size_t kMaxSpacedCopies = 5000;

constexpr int kMaxPlacementTries = 100;

struct CopyTransform {
  Vec3d size = {1, 1, 1};
  Vec3d position = {};
  Vec3d rotation = {};
};

CopyTransform TransformOf(const v1::Copy& copy) {
  return {ToVector(copy.size(), {1, 1, 1}), ToVector(copy.position()), ToVector(copy.rotation())};
}

Motion Transformed(Motion motion, const CopyTransform& transform) {
  for (Track::Key& key : motion.scale.keys) key.value = Times(key.value, transform.size);
  for (Track::Key& key : motion.degrees.keys) key.value += transform.rotation;
  for (Track::Key& key : motion.translation.keys) key.value += transform.position;
  return motion;
}

absl::StatusOr<std::vector<Motion>> GridCopies(const v1::Copies& copies, const Motion& own,
                                               const ScenePath& path) {
  const Vec3d count = ToVector(copies.count());
  if (!(Cast<double>(Cast<int64_t>(count)) == count))
    return path.Field("count").Error("must be whole numbers");
  if (count.x * count.y * count.z > kMaxCopies)
    return path.Field("count").Error("is over the limit of 100000 copies");
  if (copies.step().empty()) return path.Error("needs \"step\"");
  const Vec3<int> whole = Cast<int>(count);
  std::vector<Motion> motions;
  for (int i = 0; i < whole.x * whole.y * whole.z; ++i) {
    const Vec3<int> cell = {i % whole.x, i / whole.x % whole.y, i / whole.x / whole.y};
    motions.push_back(
        Transformed(own, {.position = Times(Cast<double>(cell), ToVector(copies.step()))}));
  }
  return motions;
}

// Each copy is tried at random positions until its bounding sphere overlaps no earlier one.
std::vector<Motion> RandomCopies(const v1::Copies::Random& random, const Motion& own,
                                 const Bounds& bounds, uint32_t seed) {
  const CopyTransform low = TransformOf(random.min());
  const CopyTransform high = TransformOf(random.max());
  const bool keeps_shape = random.min().size().size() < 3 && random.max().size().size() < 3;
  std::vector<Motion> motions;
  std::vector<std::pair<Vec3d, double>> spheres;
  for (int i = 0; i < random.count(); ++i) {
    PollInterrupt();
    RandomStream stream(seed, i);
    const auto between = [&](const Vec3d& a, const Vec3d& b) {
      return a + Times(b - a, {stream.Fraction(), stream.Fraction(), stream.Fraction()});
    };
    CopyTransform transform{
        keeps_shape ? Mix(low.size, high.size, stream.Fraction()) : between(low.size, high.size),
        {},
        between(low.rotation, high.rotation)};
    const Motion unmoved = Transformed(own, transform);
    const double radius = Length(Times(bounds.size(), unmoved.scale.At(0))) / 2;
    const Vec3d centre = unmoved.At(0)(bounds.centre());
    const auto meets = [&](const auto& sphere) {
      return Length(centre + transform.position - sphere.first) < radius + sphere.second;
    };
    for (int tries = 0;
         tries == 0 || (tries < kMaxPlacementTries && std::ranges::any_of(spheres, meets)); ++tries)
      transform.position = between(low.position, high.position);
    if (spheres.size() < kMaxSpacedCopies)
      spheres.emplace_back(centre + transform.position, radius);
    motions.push_back(Transformed(own, transform));
  }
  return motions;
}

}  // namespace

absl::StatusOr<std::vector<Motion>> CompileCopies(const v1::Scene& scene, const v1::Object& object,
                                                  const Bounds& bounds, const ScenePath& path) {
  ASSIGN_OR_RETURN(const Motion own,
                   CompileMotion(scene, object.transform(), path.Field("transform")));
  if (!object.has_copies()) return std::vector{own};
  const v1::Copies& copies = object.copies();
  const ScenePath copies_path = path.Field("copies");
  if ((copies.count().empty() ? 0 : 1) + (copies.list().empty() ? 0 : 1) +
          (copies.has_random() ? 1 : 0) !=
      1)
    return copies_path.Error(R"(needs one of "count", "list" and "random")");
  if (!copies.count().empty()) return GridCopies(copies, own, copies_path);
  if (!copies.step().empty()) return copies_path.Field("step").Error("is only for a count");
  if (copies.has_random())
    return RandomCopies(copies.random(), own, bounds, SeedOf(scene, copies_path));
  std::vector<Motion> motions;
  for (const v1::Copy& copy : copies.list()) motions.push_back(Transformed(own, TransformOf(copy)));
  return motions;
}

}  // namespace spindrift::server

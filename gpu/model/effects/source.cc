#include "gpu/model/effects/source.h"

#include <algorithm>
#include <numbers>

#include "gpu/math/angle.h"

namespace spindrift {
namespace {

constexpr int kMaxTries = 100'000;

// SplitMix64's finaliser (Steele, Lea and Flood 2014).
uint64_t Mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

Vec3d RoundY(RandomStream& random) {
  const auto [sine, cosine] = SinCosDegrees(360 * random.Fraction());
  return {cosine, 0, sine};
}

Spot OnBox(const Vec3d& half, RandomStream& random) {
  const Vec3d areas = {half.y * half.z, half.x * half.z, half.x * half.y};
  const double choice = random.Fraction() * (areas.x + areas.y + areas.z);
  const Vec3d axis = Axis(choice < areas.x ? 0 : choice < areas.x + areas.y ? 1 : 2);
  const Vec3d normal = random.Fraction() < 0.5 ? axis : -axis;
  const Vec3d anywhere = {random.Signed(), random.Signed(), random.Signed()};
  return {Times(anywhere - Times(anywhere, axis) + normal, half), normal};
}

// A capsule, a cylinder or a cone: a side, and ends.
Spot OnRound(const Primitive& solid, RandomStream& random) {
  using Kind = Primitive::Kind;
  const double radius = solid.half.x;
  const double half_height = solid.half.y;
  const double slant = Sqrt(radius * radius + 4 * half_height * half_height);
  // Both in units of π · radius.
  const double side = solid.kind == Kind::kCone ? slant : 4 * half_height;
  const double ends = radius * (solid.kind == Kind::kCapsule ? 4
                                : solid.kind == Kind::kCone  ? 1
                                                             : 2);
  const bool is_on_side = random.Fraction() * (side + ends) < side;
  const Vec3d outward = RoundY(random);
  const double reach = Sqrt(random.Fraction());
  if (is_on_side && solid.kind == Kind::kCone) {
    return {outward * (radius * reach) + Axis(1) * (half_height * (1 - 2 * reach)),
            (outward * (2 * half_height) + Axis(1) * radius) / slant};
  }
  if (is_on_side) return {outward * radius + Axis(1) * (half_height * random.Signed()), outward};
  if (solid.kind == Kind::kCapsule) {
    const Vec3d normal = random.Direction();
    return {normal * radius + Axis(1) * (normal.y < 0 ? -half_height : half_height), normal};
  }
  const Vec3d normal = solid.kind == Kind::kCone || random.Fraction() < 0.5 ? -Axis(1) : Axis(1);
  return {outward * (radius * reach) + normal * half_height, normal};
}

Spot OnPrimitive(const Primitive& solid, RandomStream& random) {
  switch (solid.kind) {
    case Primitive::Kind::kBox:
      return OnBox(solid.half, random);
    case Primitive::Kind::kCapsule:
    case Primitive::Kind::kCylinder:
    case Primitive::Kind::kCone:
      return OnRound(solid, random);
    case Primitive::Kind::kHalfSpace:
      // It is unbounded, so no emitter has this shape.
      break;
  }
  return {};
}

}  // namespace

RandomStream::RandomStream(uint32_t seed, int64_t number)
    : state_(Mix(Mix(seed) + static_cast<uint64_t>(number))) {}

double RandomStream::Fraction() {
  return static_cast<double>(Mix(state_ += 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
}

Vec3d RandomStream::Direction(double degrees) {
  const double height = 1 - Fraction() * (1 - SinCosDegrees(degrees).cosine);
  return RoundY(*this) * Sqrt(Max(1 - height * height, 0.0)) + Axis(1) * height;
}

Source Source::Point(Shape shape, double spread_degrees) {
  Source source(Kind::kPoint, std::move(shape));
  source.spread_degrees_ = spread_degrees;
  return source;
}

Source Source::Volume(Shape shape) {
  Source source(Kind::kVolume, std::move(shape));
  source.bounds_ = source.shape_.LocalBounds();
  return source;
}

Source Source::Surface(Shape shape, std::shared_ptr<const SampleArray> texture) {
  Source source(Kind::kSurface, std::move(shape));
  source.texture_ = std::move(texture);
  if (source.shape_.mesh() == nullptr) return source;
  std::vector<double> areas;
  for (const Triangle& triangle : source.shape_.mesh()->triangles()) {
    areas.push_back(Length(triangle.Normal()) + (areas.empty() ? 0 : areas.back()));
  }
  source.areas_ = std::make_shared<const std::vector<double>>(std::move(areas));
  return source;
}

Source Source::Nozzle(Shape shape, double radius, double spacing) {
  const double cells = std::numbers::pi * radius * radius / (spacing * spacing);
  const auto reach = static_cast<int>(radius / spacing) + 2;
  std::vector<Vec3d> layer;
  for (int i = -reach; i <= reach; ++i) {
    for (int j = -reach; j <= reach; ++j) layer.push_back({i * 1.0, 0, j * 1.0});
  }
  std::ranges::stable_sort(layer, {}, [](const Vec3d& point) { return Dot(point, point); });
  layer.resize(static_cast<size_t>(cells) + 1);
  for (Vec3d& point : layer) point = point * spacing;
  Source source(Kind::kNozzle, std::move(shape));
  RandomStream random(0, 0);
  for (size_t i = layer.size(); i > 1; --i) {
    std::swap(layer[i - 1], layer[static_cast<size_t>(random.Fraction() * static_cast<double>(i))]);
  }
  source.per_metre_ = cells / spacing;
  source.layer_ = std::make_shared<const std::vector<Vec3d>>(std::move(layer));
  return source;
}

std::optional<Spot> Source::Pick(int64_t number, const Moment& moment, RandomStream& random) const {
  const auto turned = [&](const Vec3d& v) {
    return DirectionOr(moment.pose.to_world.Linear(v), Axis(1));
  };
  switch (kind_) {
    case Kind::kPoint:
      return Spot{{}, turned(random.Direction(spread_degrees_))};
    case Kind::kVolume:
      return InVolume(random);
    case Kind::kSurface:
      return OnSurface(moment, random);
    case Kind::kNozzle:
      break;
  }
  return Spot{(*layer_)[number % std::ssize(*layer_)], turned(Axis(1))};
}

std::optional<Spot> Source::InVolume(RandomStream& random) const {
  for (int tries = 0; tries < kMaxTries; ++tries) {
    const Vec3d point = bounds_.min + Times(bounds_.size(), {random.Fraction(), random.Fraction(),
                                                             random.Fraction()});
    if (shape_.mesh() != nullptr ? shape_.mesh()->Contains(point)
                                 : shape_.primitive().OutermostFace(point).distance <= 0) {
      return Spot{point, random.Direction()};
    }
  }
  return std::nullopt;
}

// An uneven scale stretches some parts more than others, so a spot is kept in proportion to that.
Spot Source::OnSurface(const Moment& moment, RandomStream& random) const {
  const Affine& inverse = moment.pose.to_local;
  const double max_stretch =
      Sqrt(Dot(inverse.x, inverse.x) + Dot(inverse.y, inverse.y) + Dot(inverse.z, inverse.z));
  for (int tries = 0;; ++tries) {
    Spot spot =
        shape_.mesh() != nullptr ? OnMesh(moment, random) : OnPrimitive(shape_.primitive(), random);
    const Vec3d normal = inverse.Transposed(spot.direction);
    if (random.Fraction() * max_stretch > Length(normal) && tries < kMaxTries) continue;
    spot.direction = DirectionOr(normal, Axis(1));
    if (shape_.mesh() == nullptr) spot.uv = GlobeUv(spot.point);
    if (!texture_) return spot;
    const auto channel = [&](int64_t i) {
      return texture_->AtUv(spot.uv, Min(i, texture_->size[2] - 1));
    };
    spot.colour = Cast<float>(Vec3d{channel(0), channel(1), channel(2)});
    return spot;
  }
}

Spot Source::OnMesh(const Moment& moment, RandomStream& random) const {
  const Mesh& mesh = *shape_.mesh();
  const size_t index =
      std::lower_bound(areas_->begin(), areas_->end(), random.Fraction() * areas_->back()) -
      areas_->begin();
  const double reach = Sqrt(random.Fraction());
  const double across = random.Fraction();
  const Vec3d weights = {1 - reach, reach * (1 - across), reach * across};
  Spot spot = {};
  Triangle triangle = mesh.triangles()[index];
  if (const Deformation* deformation = shape_.deformation()) {
    const auto [key, from, to] = deformation->SpanOf(moment.from, moment.to);
    const Triangle before = deformation->TriangleAt(key, index);
    const Triangle after = deformation->TriangleAt(key + 1, index);
    triangle = Mix(before, after,
                   from + (to - from) * (moment.time - moment.from) / (moment.to - moment.from));
    spot.slide = (after.Weighted(weights) - before.Weighted(weights)) * (to - from);
  }
  spot.point = triangle.Weighted(weights);
  spot.direction = DirectionOr(triangle.Normal(), Axis(1));
  const IndexedMesh& source = mesh.source();
  const FaceOrigin& origin = mesh.origin(index);
  for (int corner = 0; corner < 3; ++corner) {
    const auto weight = static_cast<float>(weights[corner]);
    if (!source.colours.empty())
      spot.colour += source.colours[mesh.CornersOf(index)[corner]] * weight;
    if (!source.uvs.empty())
      spot.uv += source.uvs[3 * origin.face + origin.Corner(corner)] * weight;
  }
  return spot;
}

}  // namespace spindrift

#include <map>
#include <numbers>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/device/hardware.h"
#include "gpu/geometry/remesh.h"
#include "gpu/surfacing/cube_table.h"
#include "gpu/surfacing/surfacer.h"
#include "tests/harness/must.h"

namespace spindrift::test {
namespace {

constexpr double kSpacing = 0.02;

absl::StatusOr<ParticleSurface> TrySurface(const SurfacingJob& job, const std::string& name = "cpu",
                                           int width = 0) {
  const Hardware hardware(2);
  const std::unique_ptr<Device> device = Must(hardware.Open(name, width));
  return MakeSurface(*device, job, [](int64_t) { return absl::OkStatus(); });
}

// Lattice points within `across` spacings of `centre` along each axis, each displaced by up to
// `jitter`.
SurfacingJob Lattice(int across, double jitter, const std::function<bool(const Vec3d&)>& keeps,
                     const Vec3d& centre = {0.013, 0.507, -0.221}) {
  SurfacingJob job = {kSpacing / 2, kSpacing / 2, 1};
  std::mt19937 random(1);
  const auto offset = [&] {
    return std::uniform_real_distribution<double>(-jitter, jitter)(random);
  };
  const int side = 2 * across + 1;
  for (int i = 0; i < side * side * side; ++i) {
    const Vec3d point = Cast<double>(
        Vec3<int>{i % side - across, i / side % side - across, i / side / side - across});
    if (keeps(point))
      job.positions.push_back(
          Cast<float>(centre + (point + Vec3d{offset(), offset(), offset()}) * kSpacing));
  }
  return job;
}

SurfacingJob Ball(int radius, double jitter) {
  return Lattice(radius, jitter, [&](const Vec3d& point) { return Length(point) <= radius; });
}

SurfacingJob Spray(int count, double spacings, uint32_t seed) {
  SurfacingJob job = {kSpacing / 2, kSpacing / 2, 1};
  std::mt19937 random(seed);
  const auto any = [&] { return std::uniform_real_distribution<float>(-0.5, 0.5)(random); };
  for (int i = 0; i < count; ++i)
    job.positions.push_back(Vec3f{any(), any(), any()} * static_cast<float>(spacings * kSpacing));
  return job;
}

// Returns the enclosed volume, in units of one particle's volume.
double VolumeOf(const ParticleSurface& surface) {
  double volume = 0;
  for (size_t i = 0; i < surface.corners.size(); i += 3) {
    const auto at = [&](int n) {
      return Cast<double>(surface.positions[surface.corners[i + n]] - surface.positions[0]);
    };
    volume += Dot(at(0), Cross(at(1), at(2))) / 6;
  }
  return volume / (kSpacing * kSpacing * kSpacing);
}

// Expects the triangles round every vertex to form one closed fan with one winding. Returns the
// Euler characteristic, which is 2 for each piece without holes.
int64_t ExpectClosedManifold(size_t vertices, const std::vector<int32_t>& corners) {
  std::vector<std::map<int32_t, int32_t>> fans(vertices);
  for (size_t i = 0; i < corners.size(); ++i) {
    const auto after = [&](size_t n) { return corners[i - i % 3 + (i + n) % 3]; };
    EXPECT_TRUE(fans[corners[i]].emplace(after(1), after(2)).second) << "an edge is used twice";
  }
  for (std::map<int32_t, int32_t>& fan : fans) {
    if (fan.size() < 3) return ADD_FAILURE() << "a vertex has no fan", 0;
    const int32_t start = fan.begin()->first;
    int32_t next = start;
    while (fan.contains(next)) next = fan.extract(next).mapped();
    if (next != start || !fan.empty()) return ADD_FAILURE() << "a fan is open, or there are two", 0;
  }
  return static_cast<int64_t>(vertices) - std::ssize(corners) / 6;
}

int64_t ExpectClosedManifold(const ParticleSurface& surface) {
  return ExpectClosedManifold(surface.positions.size(), surface.corners);
}

TEST(Surfacing, AnyFieldGivesAClosedManifold) {
  constexpr int kSide = 24;
  std::mt19937 random(1);
  std::set<std::array<int, 3>> inside;
  for (int i = 0; i < kSide * kSide * kSide; ++i) {
    if (random() % 2 == 0) inside.insert({i % kSide, i / kSide % kSide, i / kSide / kSide});
  }
  std::map<std::pair<std::array<int, 3>, int>, int32_t> numbers;
  std::vector<int32_t> corners;
  std::set<int> seen;
  for (int i = 0, side = kSide + 1; i < side * side * side; ++i) {
    const auto corner = [&](int n) {
      return std::array{i % side - 1 + n % 2, i / side % side - 1 + n / 2 % 2,
                        i / side / side - 1 + n / 4};
    };
    int index = 0;
    for (int n = 0; n < 8; ++n) index |= inside.contains(corner(n)) ? 1 << n : 0;
    seen.insert(index);
    const surfacing::CubeCase& cube = surfacing::CubeCases()[index];
    for (const int edge : std::span(cube.edges).first(size_t{3} * cube.triangles))
      corners.push_back(
          numbers.try_emplace({corner(edge / 4), edge % 4}, numbers.size()).first->second);
  }
  EXPECT_EQ(seen.size(), 256);
  ExpectClosedManifold(numbers.size(), corners);
}

TEST(Surfacing, BallKeepsItsVolume) {
  for (const double jitter : {0.0, 0.25}) {
    for (const auto& [voxel, smoothing] :
         {std::pair(1.0, 1.0), {0.6, 0.0}, {2.0, 1.0}, {1.0, 3.0}}) {
      SurfacingJob job = Ball(12, jitter);
      job.voxel_size *= voxel;
      job.smoothing = smoothing;
      const ParticleSurface surface = Must(TrySurface(job));
      EXPECT_EQ(ExpectClosedManifold(surface), 2) << jitter << " " << voxel << " " << smoothing;
      EXPECT_NEAR(VolumeOf(surface) / static_cast<double>(job.positions.size()), 1, 0.03)
          << jitter << " " << voxel << " " << smoothing;
    }
  }
}

TEST(Surfacing, OneDropSurvivesWhereverItIsInTheGrid) {
  for (int i = 0; i < 60; ++i) {
    SurfacingJob job = {kSpacing / 2,
                        kSpacing / 2,
                        i % 5 * 1.0,
                        {Cast<float>(LowDiscrepancyPoint(i) * 0.05 - Vec3d{0.025, 0.025, 0.025})}};
    const ParticleSurface surface = Must(TrySurface(job));
    EXPECT_EQ(ExpectClosedManifold(surface), 2);
    for (const Vec3f& vertex : surface.positions)
      EXPECT_NEAR(Length(Cast<double>(vertex - job.positions[0])) / job.radius, 1.1, 0.2);
  }
}

TEST(Surfacing, SheetOneParticleThickIsWholeAtAnySlant) {
  for (int i = 0; i < 6; ++i) {
    SurfacingJob job =
        Lattice(15, i < 3 ? 0 : 0.15, [](const Vec3d& point) { return point.y == 0; }, {});
    const Vec3d up = i == 0 ? Axis(1) : DirectionOr(LowDiscrepancyPoint(i), {});
    const Vec3d along = DirectionOr(Cross(up, Axis(2)), {});
    for (Vec3f& point : job.positions)
      point = Cast<float>(along * point.x + up * point.y + Cross(along, up) * point.z);
    const ParticleSurface surface = Must(TrySurface(job));
    EXPECT_EQ(ExpectClosedManifold(surface), 2);
    EXPECT_NEAR(VolumeOf(surface) / static_cast<double>(job.positions.size()), 1, 0.2);
  }
}

TEST(Surfacing, ThreadOneParticleThickIsWhole) {
  const SurfacingJob job =
      Lattice(15, 0.1, [](const Vec3d& point) { return point.y == 0 && point.z == 0; });
  EXPECT_EQ(ExpectClosedManifold(Must(TrySurface(job))), 2);
}

TEST(Surfacing, SprayOfAnyDensityIsClosedAndLosesNoParticle) {
  for (const int across : {6, 12, 30}) {
    const SurfacingJob job = Spray(400, across, across);
    const ParticleSurface surface = Must(TrySurface(job));
    ExpectClosedManifold(surface);
    // The solid angle of a closed surface is 4π from inside it.
    for (size_t n = 0; n < job.positions.size(); n += 20) {
      double angle = 0;
      for (size_t i = 0; i < surface.corners.size(); i += 3) {
        const auto to = [&](int k) {
          return DirectionOr(
              Cast<double>(surface.positions[surface.corners[i + k]] - job.positions[n]), {});
        };
        const Vec3d a = to(0), b = to(1), c = to(2);
        angle += 2 * std::atan2(Dot(a, Cross(b, c)), 1 + Dot(a, b) + Dot(b, c) + Dot(c, a));
      }
      EXPECT_NEAR(angle / (4 * std::numbers::pi), 1, 1e-3) << across << " " << n;
    }
  }
}

TEST(Surfacing, SmoothingEvensOutBumps) {
  const auto roughness = [](double smoothing) {
    SurfacingJob job =
        Lattice(24, 0.3, [](const Vec3d& point) { return point.y <= 0 && point.y > -6; }, {});
    job.smoothing = smoothing;
    double sum = 0, count = 0;
    const ParticleSurface surface = Must(TrySurface(job));
    for (size_t i = 0; i < surface.positions.size(); ++i) {
      const Vec3d at = Cast<double>(surface.positions[i]) / kSpacing;
      if (at.y < -2 || Abs(at.x) > 8 || Abs(at.z) > 8) continue;
      sum += 1 - surface.normals[i].y;
      ++count;
    }
    return sum / count;
  };
  EXPECT_LT(roughness(1), roughness(0) * 0.75);
  EXPECT_LT(roughness(3), roughness(1) * 0.5);
}

// A frame that is turned off the axes and away from the origin, and whose unit is one spacing.
struct Placement {
  Vec3d ToWorld(const Vec3d& local) const { return (turn(local) + origin) * kSpacing; }
  Vec3d ToLocal(const Vec3f& world) const {
    return turn.Transposed(Cast<double>(world) / kSpacing - origin);
  }
  // Puts one particle anywhere in each unit cube whose centre is kept, as unevenly as FLIP does.
  SurfacingJob Scatter(int across, const std::function<bool(const Vec3d&)>& keeps) const {
    const Vec3d half = {0.5, 0.5, 0.5};
    SurfacingJob job =
        Lattice(across, 0.5, [&](const Vec3d& point) { return keeps(point + half); }, {});
    for (Vec3f& point : job.positions)
      point = Cast<float>(ToWorld(Cast<double>(point) / kSpacing + half));
    return job;
  }
  void AddWalls(const Primitive& primitive, const Vec3d& centre, SurfacingJob& job) const {
    for (const Triangle& t : Tessellate(primitive, 128))
      job.walls.push_back({ToWorld(t.a + centre), ToWorld(t.b + centre), ToWorld(t.c + centre)});
  }

  Affine turn;
  Vec3d origin;
};

const Placement kPlacements[] = {{Rotation({0, 0, 0}), {0, 0, 0}},
                                 {Rotation({20, 35, -50}), {900.3, -70.1, 41.7}}};

struct Roughness {
  // The standard deviation of the heights in spacings, and the triangles' RMS tilt in degrees.
  double height, degrees;
};

// `ideal` gives a point's height above the ideal surface and its normal, or nothing to skip it.
Roughness RoughnessOf(const ParticleSurface& surface, const Placement& placement,
                      const std::function<std::optional<Surface>(const Vec3d&)>& ideal) {
  double area = 0, heights = 0, squares = 0, tilts = 0;
  for (size_t i = 0; i < surface.corners.size(); i += 3) {
    const auto at = [&](int n) {
      return placement.ToLocal(surface.positions[surface.corners[i + n]]);
    };
    const Vec3d normal = Triangle{at(0), at(1), at(2)}.Normal();
    const std::optional<Surface> wanted = ideal((at(0) + at(1) + at(2)) / 3);
    if (!wanted) continue;
    const double tilt =
        std::atan2(Length(Cross(normal, wanted->normal)), Dot(normal, wanted->normal));
    area += Length(normal);
    heights += Length(normal) * wanted->distance;
    squares += Length(normal) * wanted->distance * wanted->distance;
    tilts += Length(normal) * tilt * tilt;
  }
  return {Sqrt(squares / area - heights * heights / (area * area)),
          Sqrt(tilts / area) * 180 / std::numbers::pi};
}

TEST(Surfacing, StillWaterOfUnevenParticlesIsFlatAndKeepsItsVolume) {
  for (const Placement& placement : kPlacements) {
    for (const double voxel : {1.0, 1.7}) {
      SurfacingJob job = placement.Scatter(16, [](const Vec3d& p) { return p.y < 0 && p.y > -8; });
      job.voxel_size *= voxel;
      const ParticleSurface surface = Must(TrySurface(job));
      const Roughness top = RoughnessOf(surface, placement, [](const Vec3d& p) {
        return p.y > -6 && Abs(p.x) < 12 && Abs(p.z) < 12 ? std::optional(Surface{p.y, Axis(1)})
                                                          : std::nullopt;
      });
      EXPECT_LT(top.height, 0.05) << voxel;
      EXPECT_LT(top.degrees, 1.5) << voxel;
      EXPECT_NEAR(VolumeOf(surface) / static_cast<double>(job.positions.size()), 1, 0.03);
    }
  }
}

TEST(Surfacing, StreamOfUnevenParticlesIsSmoothAndKeepsItsVolume) {
  for (const Placement& placement : kPlacements) {
    for (const double radius : {2.0, 4.0}) {
      const SurfacingJob job =
          placement.Scatter(24, [&](const Vec3d& p) { return Radial(p).radius < radius; });
      const ParticleSurface surface = Must(TrySurface(job));
      const Roughness side = RoughnessOf(surface, placement, [](const Vec3d& p) {
        return Abs(p.y) < 18 ? std::optional(Surface{Radial(p).radius, Radial(p).outward})
                             : std::nullopt;
      });
      EXPECT_LT(side.height, 0.12) << radius;
      EXPECT_LT(side.degrees, 10) << radius;
      EXPECT_NEAR(VolumeOf(surface) / static_cast<double>(job.positions.size()), 1, 0.05);
    }
  }
}

TEST(Surfacing, WaveThirtyParticlesLongKeepsItsHeight) {
  SurfacingJob job =
      Lattice(30, 0, [](const Vec3d& p) { return p.y <= 0 && p.y > -6 && Abs(p.z) <= 10; }, {});
  const auto wave = [](double x) { return std::sin(x / kSpacing * 2 * std::numbers::pi / 30); };
  for (Vec3f& point : job.positions) point.y += static_cast<float>(kSpacing * wave(point.x));
  double product = 0, square = 0;
  for (const Vec3f& vertex : Must(TrySurface(job)).positions) {
    const double height = vertex.y / kSpacing - 0.5;
    if (height < -2 || Abs(vertex.x) > 15 * kSpacing || Abs(vertex.z) > 3 * kSpacing) continue;
    product += height * wave(vertex.x);
    square += wave(vertex.x) * wave(vertex.x);
  }
  EXPECT_NEAR(product / square, 1, 0.1);
}

// The glass is a cylinder with no thickness, or has a second wall that is nearer than a voxel.
TEST(Surfacing, DrinkEndsAtTheOverlapInsideItsGlassAndIsFlatUpToIt) {
  constexpr double kRadius = 9.3, kDepth = 7;
  for (const Placement& placement : kPlacements) {
    for (const auto& [overlap, thickness, voxel] :
         {std::tuple(0.0, 0.0, 1.0), {0.1, 0.3, 1.0}, {1.5, 0.0, 1.6}}) {
      SurfacingJob job = placement.Scatter(
          10, [](const Vec3d& p) { return p.y > 0 && p.y < kDepth && Radial(p).radius < kRadius; });
      for (Vec3f& point : job.positions) {
        const Vec3d p = placement.ToLocal(point);
        point = Cast<float>(
            placement.ToWorld(Radial(p).At(Min(Radial(p).radius, kRadius - 0.25), Max(p.y, 0.25))));
      }
      for (const double extra : std::set{0.0, thickness}) {
        placement.AddWalls({Primitive::Kind::kCylinder, {kRadius + extra, 10 + extra, 0}},
                           {0, 10, 0}, job);
      }
      job.overlap = overlap * kSpacing;
      job.voxel_size *= voxel;
      const ParticleSurface surface = Must(TrySurface(job));
      EXPECT_EQ(ExpectClosedManifold(surface), 2);
      for (const Vec3f& vertex : surface.positions) {
        const Vec3d p = placement.ToLocal(vertex);
        const double depth = Max(Radial(p).radius - kRadius, -p.y);
        ASSERT_LT(depth, overlap + 0.02);
        ASSERT_TRUE(p.y > kDepth - 1 || depth > overlap - 0.02) << depth << " at " << p.y;
      }
      const Roughness top = RoughnessOf(surface, placement, [](const Vec3d& p) {
        return p.y > 1 && Radial(p).radius < kRadius - 0.1 ? std::optional(Surface{p.y, Axis(1)})
                                                           : std::nullopt;
      });
      EXPECT_LT(top.height, 0.1) << overlap;
    }
  }
}

TEST(Surfacing, SunkenBallLeavesItsOwnShapeAndAFarDropIsLeftAlone) {
  constexpr double kRadius = 4;
  const Placement& placement = kPlacements[1];
  SurfacingJob job = placement.Scatter(11, [](const Vec3d& p) { return Length(p) < 11; });
  std::erase_if(job.positions,
                [&](const Vec3f& p) { return Length(placement.ToLocal(p)) < kRadius + 0.1; });
  job.positions.push_back(Cast<float>(placement.ToWorld({0, 20, 0})));
  placement.AddWalls({Primitive::Kind::kCapsule, {kRadius, 0, 0}}, {}, job);
  placement.AddWalls({Primitive::Kind::kBox, {5, 1, 5}}, {0, 23, 0}, job);
  const ParticleSurface surface = Must(TrySurface(job));
  EXPECT_EQ(ExpectClosedManifold(surface), 6);
  for (const Vec3f& vertex : surface.positions) {
    const Vec3d p = placement.ToLocal(vertex);
    ASSERT_TRUE(Length(p) > 9 || Abs(Length(p) - kRadius) < 0.03) << Length(p);
    ASSERT_LT(p.y, 20.7);
  }
}

TEST(Surfacing, SprayAmongWallsIsClosedAtAnyVoxelSize) {
  for (const double voxel : {0.5, 1.0, 2.3, 4.0}) {
    SurfacingJob job = Spray(voxel < 1 ? 60 : 600, 12, 3);
    job.voxel_size *= voxel;
    job.smoothing = voxel / 2;
    for (const Placement& turned : kPlacements)
      Placement{turned.turn}.AddWalls({Primitive::Kind::kBox, {6.1, 6.1, 6.1}}, {}, job);
    const ParticleSurface surface = Must(TrySurface(job));
    EXPECT_FALSE(surface.corners.empty());
    ExpectClosedManifold(surface);
    for (const Vec3f& normal : surface.normals) ASSERT_NEAR(Length(Cast<double>(normal)), 1, 1e-5);
  }
}

TEST(Surfacing, VerticesOfASpinningBallHaveItsNormalsAndVelocities) {
  SurfacingJob job = Ball(10, 0.1);
  const Vec3d centre = {0.013, 0.507, -0.221}, spin = {1, 2, 3};
  job.attributes.resize(2);
  for (const Vec3f& point : job.positions) {
    job.attributes[0].push_back(Cast<float>(Cross(spin, Cast<double>(point) - centre)));
    job.attributes[1].push_back({7, 0, -1});
  }
  const ParticleSurface surface = Must(TrySurface(job));
  double agreement = 0;
  for (size_t i = 0; i < surface.positions.size(); ++i) {
    const Vec3d arm = Cast<double>(surface.positions[i]) - centre;
    agreement += Dot(Cast<double>(surface.normals[i]), DirectionOr(arm, {}));
    ASSERT_NEAR(Length(Cast<double>(surface.normals[i])), 1, 1e-5);
    // A vertex's attributes are a blend of particles that lie within a spacing of it.
    ASSERT_LT(Length(Cast<double>(surface.attributes[0][i]) - Cross(spin, arm)),
              Length(spin) * kSpacing);
    ASSERT_NEAR(surface.attributes[1][i].x, 7, 1e-4);
  }
  EXPECT_GT(agreement / static_cast<double>(surface.positions.size()), 0.95);
}

TEST(Surfacing, EveryDeviceGivesTheSameBits) {
  SurfacingJob job = Ball(7, 0.2);
  std::ranges::copy(Spray(100, 15, 1).positions, std::back_inserter(job.positions));
  job.attributes = {job.positions};
  job.voxel_size *= 1.3;
  kPlacements[0].AddWalls({Primitive::Kind::kBox, {7.5, 7.5, 7.5}}, {0.65, 25.35, -11.05}, job);
  job.overlap = job.radius;
  const auto bits = [&](const std::string& name, int width) {
    const ParticleSurface surface = Must(TrySurface(job, name, width));
    std::vector<int32_t> all = surface.corners;
    for (const auto* values : {&surface.positions, &surface.normals, surface.attributes.data()}) {
      for (const Vec3f& v : *values) all.insert(all.end(), {BitsOf(v.x), BitsOf(v.y), BitsOf(v.z)});
    }
    return all;
  };
  const std::vector<int32_t> expected = bits("strict", 0);
  for (const int width : SimdWidths()) EXPECT_TRUE(bits("cpu", width) == expected) << width;
  if (CountCudaDevices().value_or(0) > 0) {
    EXPECT_TRUE(bits("cuda:0", 0) == expected);
  }
}

TEST(Surfacing, RefusesWhatItCannotMesh) {
  SurfacingJob job = Ball(12, 0);
  job.radius = job.voxel_size = 1;
  EXPECT_THAT(TrySurface(job).status().ToString(),
              testing::HasSubstr("radius of 1 m is far too large"));
  for (const float coordinate : {1e9F, NAN}) {
    job.positions[4].y = coordinate;
    EXPECT_THAT(TrySurface(job).status().ToString(),
                testing::HasSubstr("particle 5 is not within"));
  }
}

}  // namespace
}  // namespace spindrift::test

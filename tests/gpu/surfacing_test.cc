#include <map>
#include <numbers>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/device/hardware.h"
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
        Lattice(12, 0.3, [](const Vec3d& point) { return point.y <= 0 && point.y > -6; }, {});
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

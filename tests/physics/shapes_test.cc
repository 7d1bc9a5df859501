// Every kind of shape, as a volume to fill, as a collider and as a container.
#include <cmath>
#include <numbers>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using std::numbers::pi;

struct SolidCase {
  std::string name, yaml;
  double volume;
  // This is written independently of the engine's geometry, so that it can check it.
  std::function<bool(const Vec3d&)> contains;
};

void PrintTo(const SolidCase& solid, std::ostream* out) { *out << solid.name; }

// Returns a distance grid that holds the signed distances to a sphere of radius 0.1.
std::string SampledSphere() {
  constexpr int kSide = 41;
  std::string values;
  for (int n = 0; n < kSide * kSide * kSide; ++n) {
    const Vec3<int> at = {n / kSide / kSide - 20, n / kSide % kSide - 20, n % kSide - 20};
    absl::StrAppend(&values, Length(Cast<double>(at)) * 0.006 - 0.1, ",");
  }
  return "{min: [-0.12, -0.12, -0.12], cell: 0.006, samples: {size: [41, 41, 41], values: [" +
         values + "]}}";
}

bool InEllipsoid(const Vec3d& p) { return Length({p.x / 2, p.y, p.z / 3}) < 0.1; }
bool InBrick(const Vec3d& p) { return Abs(p.x) < 0.2 && Abs(p.y) < 0.1 && Abs(p.z) < 0.15; }

class EveryShape : public testing::TestWithParam<SolidCase> {
 protected:
  const std::string yaml = GetParam().name == "distance_grid"
                               ? absl::StrReplaceAll(GetParam().yaml, {{"GRID", SampledSphere()}})
                               : GetParam().yaml;
};
INSTANTIATE_TEST_SUITE_P(
    Shape, EveryShape,
    testing::Values(
        SolidCase{"box", "shape: {box: {min: [-0.2, -0.1, -0.2], max: [0.2, 0.1, 0.2]}}", 0.032,
                  [](const Vec3d& p) { return Max(Abs(p.x), Abs(p.z)) < 0.2 && Abs(p.y) < 0.1; }},
        SolidCase{"sphere", "shape: {sphere: {radius: 0.2}}", 4 * pi / 3 * 0.008,
                  [](const Vec3d& p) { return Length(p) < 0.2; }},
        SolidCase{"ellipsoid", "shape: {sphere: {radius: 0.1}}, transform: {scale: [2, 1, 3]}",
                  8 * pi * 0.001, InEllipsoid},
        SolidCase{"capsule", "shape: {capsule: {radius: 0.12, height: 0.2, axis: [5, 0, 0]}}",
                  pi * 0.0144 * (0.2 + 0.16),
                  [](const Vec3d& p) {
                    return Length({Max(Abs(p.x) - 0.1, 0.0), p.y, p.z}) < 0.12;
                  }},
        SolidCase{"cylinder",
                  "shape: {cylinder: {radius: 0.15, height: 0.4}}, transform: {rotate: [90, 0, 0]}",
                  pi * 0.0225 * 0.4,
                  [](const Vec3d& p) { return std::hypot(p.x, p.y) < 0.15 && Abs(p.z) < 0.2; }},
        SolidCase{
            "cone", "shape: {cone: {radius: 0.25, height: 0.4, axis: [0, -1, 0]}}",
            pi * 0.0625 * 0.4 / 3,
            [](const Vec3d& p) { return p.y < 0.2 && std::hypot(p.x, p.z) < (p.y + 0.2) * 0.625; }},
        SolidCase{"mesh",
                  "shape: {mesh: {file: ../tests/fixtures/meshes/box.stl}}, "
                  "transform: {scale: [-0.4, 0.1, 0.1], translate: [0.2, -0.1, -0.15]}",
                  0.024, InBrick},
        SolidCase{"hull",
                  "shape: {hull: {file: ../tests/fixtures/meshes/box.stl}}, "
                  "transform: {scale: [-0.4, 0.1, 0.1], translate: [0.2, -0.1, -0.15]}",
                  0.024, InBrick},
        SolidCase{"decomposition",
                  "shape: {decomposition: {mesh: {file: ../tests/fixtures/meshes/box.stl}}}, "
                  "transform: {scale: [0.4, 0.1, 0.1], translate: [-0.2, -0.1, -0.15]}",
                  0.024, InBrick},
        SolidCase{"distance_grid", "shape: {distance_grid: GRID}, transform: {scale: [2, 1, 3]}",
                  8 * pi * 0.001, InEllipsoid},
        SolidCase{
            "displaced",
            "shape: {displaced: {sphere: {radius: 0.07}, height: 0.06, detail: 24, map: {size: "
            "[1, 1], values: 0.5}}}, transform: {scale: [2, 1, 3]}",
            8 * pi * 0.001, InEllipsoid},
        // A ramp, on a base a hundredth of its width deep.
        SolidCase{
            "height_field",
            "shape: {height_field: {min: [-1, 0, -1], max: [1, 1, 1], heights: {size: [2, 2], "
            "values: [[0.5, 1], [0.5, 1]]}}}, transform: {scale: [0.2, 0.25, 0.15], translate: "
            "[0, -0.095, 0]}",
            0.12 * 0.1925,
            [](const Vec3d& p) {
              return Abs(p.x) < 0.2 && Abs(p.z) < 0.15 && p.y > -0.1 && p.y < 0.0925 + p.x / 3.2;
            }},
        // A slice of the pyramid through four pixels' centres.
        SolidCase{
            "depth_image",
            "shape: {depth_image: {depths: {size: [2, 2], values: [4, 4, 4, 4]}, scale: 0.1, "
            "thickness: 0.2, camera: {position: [0, 0.5, 0], look_at: [0, 0, 0], up: [0, 0, -1], "
            "fov: 90}}}, transform: {scale: [1, 1, 0.5]}",
            (0.216 - 0.064) / 6,
            [](const Vec3d& p) {
              return Abs(p.y) < 0.1 && Max(Abs(p.x), 2 * Abs(p.z)) < (0.5 - p.y) / 2;
            }}),
    testing::PrintToStringParamName());

int64_t CountInside(const SolidCase& solid, const Particles& frame) {
  return std::ranges::count_if(frame.positions, solid.contains);
}

TEST_P(EveryShape, IsFilledWithItsVolume) {
  const Particles seeds = Simulate(
      SceneFrom("{frames: 1, spacing: 0.01, objects: [{name: a, fluid: {}, " + yaml + "}]}"));
  EXPECT_NEAR(static_cast<double>(seeds.positions.size()) * 1e-6 / GetParam().volume, 1, 0.02);
  EXPECT_EQ(CountInside(GetParam(), seeds), seeds.positions.size());
}

TEST_P(EveryShape, IsNeitherSeededInNorEntered) {
  Simulate(
      SceneFrom(
          R"({frames: 10, spacing: 0.025, objects: [{name: a, fluid: {}, velocity: [0.3, -3, 0],
      shape: {box: {min: [-0.3, -0.1, -0.3], max: [0.3, 0.4, 0.3]}}}], colliders: [{)" +
          yaml + "}]}"),
      [](const Particles& frame) { EXPECT_EQ(CountInside(GetParam(), frame), 0); });
}

TEST_P(EveryShape, HoldsWaterAsAContainer) {
  const Particles last = Simulate(
      SceneFrom(R"({frames: 19, spacing: 0.02, objects: [{name: a, fluid: {}, velocity: [4, 0, 1],
      shape: {box: {min: [-1, -0.04, -1], max: [1, 0.08, 1]}}}], colliders: [{container: true, )" +
                yaml + "}]}"),
      [](const Particles& frame) {
        EXPECT_EQ(CountInside(GetParam(), frame), frame.positions.size());
      });
  EXPECT_LT(last.header.compression(), 0.02);
  EXPECT_LT(RootMeanSquare(last.velocities), 1);
}

TEST_P(EveryShape, GivesItsVelocityToWhatItTouches) {
  // The shape rises at 1 m/s into a layer at rest. The friction is so high that nothing slides.
  const Particles last = Simulate(SceneFrom(R"({frames: 13, spacing: 0.01, gravity: [0, 0, 0],
      objects: [{name: a, particles: {friction: 100}, shape: {box: {min: [-0.05, 0.3, -0.05], max: [0.05, 0.31, 0.05]}}}],
      edits: [{frame: 1, move: "0", to: [0, 1, 0], over: 24}], colliders: [{friction: 100, )" +
                                            yaml + "}]}"));
  ASSERT_EQ(last.velocities.size(), 100);
  for (const Vec3d& velocity : last.velocities) EXPECT_LT(Length(velocity - Axis(1)), 1e-4);
}

TEST(Displacement, WrapsItsMapAroundASphere) {
  // The map raises the north by 0.1, and raises the west, which is towards -x, by as much.
  const Particles skin = Simulate(SceneFrom(R"({frames: 2, spacing: 0.01, gravity: [0, 0, 0],
      objects: [{name: a, particles: {}}], emitters: [{into: a, bursts: [{frame: 2, count: 2000}],
      surface: {displaced: {sphere: {radius: 1}, height: 0.1, map: {size: [2, 2], values: [[2, 1], [1, 0]]}}}}]})"));
  for (const Vec3d& p : skin.positions) {
    const double north = Clamp(0.5 + std::asin(p.y / Length(p)) * 2 / pi, 0.0, 1.0);
    const double west = std::acos(p.x / std::hypot(p.x, p.z)) / pi;
    if (Abs(p.y) < 0.9) {
      ASSERT_NEAR(Length(p), 1 + 0.1 * (north + west), 0.002);
    }
  }
}

TEST(DepthImages, LetParticlesPassBehindTheLayerAndWhereNothingWasSeen) {
  // The left of the picture sees a wall at z = 0.
  const Particles last = Simulate(SceneFrom(R"(frames: 13
spacing: 0.01
gravity: [0, 0, 0]
objects:
  - {name: at_it, particles: {}, shape: {sphere: {center: [-0.5, 0, 0.5], radius: 0.006}}, velocity: [0, 0, -4]}
  - {name: beside, particles: {}, shape: {sphere: {center: [0.5, 0, 0.5], radius: 0.006}}, velocity: [0, 0, -4]}
  - {name: behind, particles: {}, shape: {sphere: {center: [0.5, 0, -0.12], radius: 0.006}}, velocity: [-4, 0, 0]}
  - {name: into_side, particles: {}, shape: {sphere: {center: [0.5, 0, -0.08], radius: 0.006}}, velocity: [-4, 0, 0]}
colliders:
  - shape:
      depth_image:
        camera: {position: [0, 0, 1], look_at: [0, 0, 0], fov: 53.130102}
        thickness: 0.1
        depths: {size: [2, 4], values: [[1, 1, 0, 0], [1, 1, 0, 0]]})"));
  EXPECT_NEAR(last.positions.at(0).z, 0.005, 1e-5);
  EXPECT_NEAR(last.positions.at(1).z, -1.5, 0.002);
  EXPECT_NEAR(last.positions.at(2).x, -1.5, 0.002);
  EXPECT_GT(last.positions.at(3).x, -0.3);
}

TEST(DepthImages, PushParticlesAtTheSpeedAtWhichTheDepthChanges) {
  const std::string image =
      "{depth_image: {thickness: 0.02, camera: {position: [0, 0, 1], look_at: [0, 0, 0]}, "
      "depths: {size: [2, 2], values: [1, 1, 1, 1]}, scale: ";
  const Particles last = Simulate(
      SceneFrom("{frames: 2, spacing: 0.01, gravity: [0, 0, 0], objects: [{name: a, particles: {}, "
                "shape: {sphere: "
                "{center: [0, 0, 0.03], radius: 0.005}}}], colliders: [{name: scan, shape: " +
                image + "1}}}], edits: [{frame: 1, replace: scan, shape: " + image + "0.9}}}]}"));
  EXPECT_NEAR(last.velocities.at(0).z, 2.4, 1e-4);
}

TEST(Decomposition, HoldsTheMeshAndLeavesItsHollowsOpen) {
  const auto filled = [](const std::string& shape) {
    return Simulate(
               SceneFrom("{frames: 1, spacing: 0.008, objects: [{name: a, particles: {}, shape: " +
                         shape + "}]}"))
        .positions;
  };
  const std::vector<Vec3d> ring = filled("{mesh: {file: ring.obj}}");
  const auto excess = [&](const std::string& shape) {
    return static_cast<double>(filled(shape).size()) / static_cast<double>(ring.size()) - 1;
  };
  const double of_hull = excess("{hull: {file: ring.obj}}");
  // A round torus of these radii has a hull 48% larger.
  EXPECT_NEAR(of_hull, 0.48, 0.03);
  EXPECT_EQ(excess("{decomposition: {mesh: {file: ring.obj}, most_pieces: 1}}"), of_hull);
  const double of_pieces = excess("{decomposition: {mesh: {file: ring.obj}}}");
  EXPECT_GE(of_pieces, 0);
  EXPECT_LT(of_pieces, 0.1);
}

TEST(Colliders, StopWaterAt200MetresASecondHoweverThin) {
  for (const std::string wall : {"{shape: {mesh: {file: cup.obj}}, transform: {scale: 100}}",
                                 "{shape: {box: {min: [-20, -1e-6, -20], max: [20, 0, 20]}}}"}) {
    for (const int side : {1, -1}) {
      Simulate(SceneFrom(absl::StrCat(
                   "{frames: 4, fps: 200, spacing: 0.05, colliders: [", wall,
                   "], objects: [{name: a, fluid: {}, velocity: [0, ", -200 * side,
                   ", 0], shape: {sphere: {radius: 0.2, center: [0, ", side, ", 0]}}}]}")),
               [&](const Particles& frame) {
                 for (const Vec3d& p : frame.positions) ASSERT_GT(p.y * side, 0);
               });
    }
  }
}

TEST(Colliders, BounceOneLiquidParticleToRestitutionSquaredOfItsHeight) {
  double peak = 0;
  Simulate(
      SceneFrom(
          R"({frames: 100, fps: 100, spacing: 0.004, colliders: [{shape: {plane: {}}, restitution: 0.7}],
      objects: [{name: a, fluid: {viscosity: 0}, shape: {sphere: {center: [0, 1, 0], radius: 0.0021}}}]})"),
      [&](const Particles& frame) {
        if (frame.header.time() > 0.5) peak = Max(peak, frame.positions.at(0).y);
      });
  EXPECT_NEAR(peak, 0.49, 0.01);
}

TEST(Colliders, MayBeSeveralContainersEachWithItsOwnWater) {
  const Particles last = Simulate(SceneFrom(R"(
frames: 10
spacing: 0.025
objects: [{name: a, fluid: {}, shape: {box: {min: [0, 0.1, 0], max: [0.6, 0.2, 0.2]}}}]
colliders:
  - {container: true, shape: {box: {min: [0, 0, 0], max: [0.2, 1, 0.2]}}}
  - {container: true, shape: {box: {min: [0.4, 0, 0], max: [0.6, 1, 0.2]}}}
)"));
  EXPECT_EQ(last.positions.size(), 2 * 8 * 8 * 4);
  EXPECT_LT(Length(Mean(last.positions) - Vec3d{0.3, 0.05, 0.1}), 0.01);
}

TEST(Seeding, PutsPointsOnTheLatticeAndGivesOverlapsToTheEarlierObject) {
  const Particles seeds = Simulate(SceneFrom(R"(
frames: 1
spacing: 0.1
solver: {fluid: dfsph}
objects:
  - {name: a, fluid: {}, shape: {box: {min: [1, 2, 3], max: [1.4, 2.1, 3.1]}}}
  - {name: b, fluid: {}, shape: {box: {min: [1.2, 2, 3], max: [1.56, 2.14, 3.1]}}}
)"));
  EXPECT_THAT(seeds.objects, testing::ElementsAre(0, 0, 0, 0, 1, 1));
  for (int i = 0; i < std::ssize(seeds.positions); ++i) {
    EXPECT_LT(Length(seeds.positions[i] - Vec3d{1.05 + 0.1 * i, 2.05, 3.05}), 1e-6);
  }
}

TEST(Seeding, MovesASeedAtTheEdgeToTheCentreOfItsPartUnderFlip) {
  const Particles seeds =
      Simulate(SceneFrom("{frames: 1, spacing: 0.1, objects: [{name: a, fluid: {}, shape: {box: "
                         "{min: [1, 2, 3], max: [1.33, 2.1, 3.1]}}}]}"));
  ASSERT_EQ(seeds.positions.size(), 3);
  EXPECT_LT(Length(seeds.positions[1] - Vec3d{1.15, 2.05, 3.05}), 1e-6);
  EXPECT_LT(Length(seeds.positions[2] - Vec3d{1.265, 2.05, 3.05}), 0.002);
}

}  // namespace
}  // namespace spindrift::test

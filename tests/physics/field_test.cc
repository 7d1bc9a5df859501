// Compares each force field with its closed form.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

// Two objects of 1,000 particles each start at rest, and run for a millisecond without gravity.
constexpr const char* kCloud = R"(frames: 2
fps: 1000
spacing: 0.2
gravity: [0, 0, 0]
objects:
  - {name: a, shape: {box: {min: [-2, -1, -1], max: [0, 1, 1]}}, particles: {}}
  - {name: b, shape: {box: {min: [0, -1, -1], max: [2, 1, 1]}}, particles: {}}
)";

void ExpectAcceleration(const std::string& field, const std::function<Vec3d(const Vec3d&)>& exact) {
  const Particles last = Simulate(SceneFrom(kCloud, {"fields=[{" + field + "}]"}));
  ASSERT_EQ(last.positions.size(), 2000);
  for (size_t i = 0; i < last.positions.size(); ++i) {
    ASSERT_LT(Length(last.velocities[i] * 1000 - exact(last.positions[i])), 1e-4) << field;
  }
}

TEST(Fields, PushAsTheirFormulasSay) {
  const Vec3d centre = {0.5, 0, 0.2};
  const auto out = [&](const Vec3d& p) { return DirectionOr(p - centre, {}); };
  const std::string placed = ", magnitude: 3, center: [0.5, 0, 0.2]";
  ExpectAcceleration("uniform: {direction: [0, 3, 4]}, magnitude: -5", [](const Vec3d&) {
    return Vec3d{0, -3, -4};
  });
  ExpectAcceleration("radial: {}, attenuation: 1.5" + placed, [&](const Vec3d& p) {
    return out(p) * 3 * std::exp(-1.5 * Length(p - centre));
  });
  ExpectAcceleration("vortex: {axis: [0, 0, 2]}" + placed,
                     [&](const Vec3d& p) { return Cross(out(p), Axis(2)) * 3; });
  ExpectAcceleration("vortex: {}, transform: {rotate: [90, 0, 0], translate: [0.5, 0, 0.2]}",
                     [&](const Vec3d& p) { return Cross(out(p), Axis(2)); });
  ExpectAcceleration("expression: '[position.y, sin(position.x), 1]', magnitude: 2",
                     [](const Vec3d& p) {
                       return Vec3d{p.y, std::sin(p.x), 1} * 2;
                     });
}

TEST(Fields, ActOnlyInTheirRegionAndOnTheirObjects) {
  ExpectAcceleration(
      "expression: sqrt(position.x) * 0 + 1, objects: [b], region: {sphere: {radius: 1}}, "
      "transform: {scale: [2, 1, 1]}",
      [](const Vec3d& p) {
        const bool acts = p.x > 0 && Length({p.x / 2, p.y, p.z}) < 1;
        return Vec3d{1, 1, 1} * (acts ? 1 : 0);
      });
}

TEST(Fields, TakeAMeshAsTheirRegion) {
  ExpectAcceleration(
      "uniform: {direction: [1, 0, 0]}, region: {mesh: {file: ../tests/fixtures/meshes/box.obj}}, "
      "transform: {scale: [1, 0.2, 0.2]}",
      [](const Vec3d& p) {
        return Axis(0) * (Smallest(p) > 0 && p.x < 1 && p.y < 0.4 && p.z < 0.6 ? 1 : 0);
      });
}

TEST(Flocks, SteerByReynoldsRulesOnEveryMemberInSight) {
  const client::SceneFile scene = SceneFrom(R"(frames: 3
fps: 1000
spacing: 0.1
gravity: [0, 0, 0]
objects: [{name: birds, particles: {}}]
emitters: [{into: birds, volume: {sphere: {radius: 2}}, speed: 1, bursts: [{frame: 2, count: 500}]}]
solver: {max_step: 1}
fields: [{flock: {radius: 0.9, gap: 0.5, separation: 7, alignment: 2, cohesion: 3, speed: 4}}])");
  v1::SessionOptions options;
  options.set_partitions(3);
  Particles before;
  const Particles after = Simulate(
      scene, [&](const Particles& frame) { before = frame.header.frame() == 2 ? frame : before; },
      options);
  ASSERT_EQ(before.ids.size(), 500);
  for (size_t i = 0; i < before.ids.size(); ++i) {
    Vec3d expected = before.velocities[i] * (4 - 1);
    std::vector<Vec3d> pulls;
    for (size_t j = 0; j < before.ids.size(); ++j) {
      const Vec3d offset = before.positions[j] - before.positions[i];
      if (i == j || Length(offset) >= 0.9) continue;
      expected += DirectionOr(offset, {}) * (-7 * Max(0.0, 1 - Length(offset) / 0.5));
      pulls.push_back((before.velocities[j] - before.velocities[i]) * 2 + offset * 3);
    }
    if (!pulls.empty()) expected += Mean(pulls);
    ASSERT_LT(Length((after.velocities[i] - before.velocities[i]) * 1000 - expected), 0.02);
  }
}

TEST(Fields, AirAndDragRelaxExponentiallyAndStablyAtAnyStrength) {
  const auto after_half_a_second = [](const std::string& fields) {
    return Simulate(SceneFrom(kCloud, {"fps=2", "fields=" + fields})).velocities[0];
  };
  EXPECT_NEAR(after_half_a_second("[{air: {velocity: [4, 0, 0]}, magnitude: 3}]").x,
              4 * (1 - std::exp(-1.5)), 1e-4);
  EXPECT_NEAR(after_half_a_second(
                  "[{air: {velocity: [4, 0, 0]}, magnitude: 1e6}, {drag: {}, magnitude: 3e6}]")
                  .x,
              1, 1e-5);
}

TEST(Fields, TurbulenceHasItsMagnitudeAndNoDivergence) {
  const std::string field = "fields=[{turbulence: {size: 0.37}, magnitude: 2}]";
  const Particles wide =
      Simulate(SceneFrom(kCloud, {field, "objects.a.shape.box.min=[-8, -4, -4]"}));
  EXPECT_NEAR(RootMeanSquare(wide.velocities) * 1000, 2, 0.1);

  // The divergence is taken by central differences on the 10 × 10 × 10 lattice, which is accurate
  // because the eddies are much larger than its spacing.
  const Particles fine = Simulate(SceneFrom(kCloud, {"fields=[{turbulence: {size: 8}}]"}));
  double divergence = 0;
  double stretch = 0;
  for (int i = 111; i < 889; ++i) {
    if ((i + 1) % 10 < 2 || (i / 10 + 1) % 10 < 2) continue;
    const auto& v = fine.velocities;
    const Vec3d rates = {v[i + 1].x - v[i - 1].x, v[i + 10].y - v[i - 10].y,
                         v[i + 100].z - v[i - 100].z};
    divergence += Abs(rates.x + rates.y + rates.z);
    stretch += Length(rates);
  }
  EXPECT_LT(divergence, 0.01 * stretch);
}

TEST(Fields, NeverSeeAnAgeBeyondTheLifetime) {
  EXPECT_NO_THROW(Simulate(
      SceneFrom(kCloud, {"fps=24", "frames=9", "fields=[{expression: sqrt(1 - age / lifetime)}]",
                         "emitters=[{into: a, point: {}, rate: 999, lifetime: 0.1}]"})));
}

TEST(Fields, AnOrbitKeepsItsRadius) {
  // The field gives the centripetal acceleration v² / r = 4 m/s² at r = 1, for six revolutions.
  Simulate(SceneFrom(R"(frames: 452
spacing: 0.1
gravity: [0, 0, 0]
objects: [{name: moon, shape: {sphere: {center: [1, 0, 0], radius: 0.05}}, velocity: [0, 2, 0], particles: {}}]
fields: [{radial: {}, magnitude: -4}])"),
           [](const Particles& frame) {
             Curve{"A circular orbit", "time, s", "radius, m"}.Expect(
                 frame.header.time(), Length(frame.positions.at(0)), 1, 1e-3);
           });
}

TEST(Fields, AUniformOneIsGravityToALiquid) {
  const std::vector<std::string> small = {"spacing=0.02", "frames=15"};
  const Particles fallen = Simulate(Example("surge-front", small));
  std::vector<std::string> pushed = small;
  pushed.insert(pushed.end(), {"gravity=[0, 0, 0]",
                               "fields=[{uniform: {direction: [0, -1, 0]}, magnitude: 9.81}]"});
  EXPECT_LT(
      Length(Mean(Simulate(Example("surge-front", pushed)).positions) - Mean(fallen.positions)),
      1e-3);
}

}  // namespace
}  // namespace spindrift::test

#include <cmath>
#include <set>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

client::SceneFile WithEmitter(const std::string& emitter,
                              const std::string& rest = "frames: 2\ngravity: [0, 0, 0]") {
  return SceneFrom("spacing: 0.02\nobjects: [{name: p, particles: {}}]\nemitters: [{into: p, " +
                   emitter + "}]\n" + rest);
}

// Emits 20,000 particles at once, and returns them as they are at birth.
Particles Burst(const std::string& emitter) {
  return Simulate(WithEmitter(emitter + ", bursts: [{frame: 2, count: 20000}]"));
}

// The Kolmogorov-Smirnov test, at the 0.1% level, that `cdf` is uniform from 0 to 1 over `vectors`.
void ExpectUniform(const std::vector<Vec3d>& vectors,
                   const std::function<double(const Vec3d&)>& cdf) {
  std::vector<double> values;
  std::ranges::transform(vectors, std::back_inserter(values), cdf);
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  ASSERT_GT(count, 900);
  double worst = 0;
  for (size_t i = 0; i < values.size(); ++i)
    worst = Max(worst, Abs(values[i] - (static_cast<double>(i) + 0.5) / count));
  EXPECT_LT(worst, 1.95 / Sqrt(count));
}

// Expects `matches` to hold for this fraction of `vectors`, to within four standard deviations.
void ExpectFraction(const std::vector<Vec3d>& vectors,
                    const std::function<bool(const Vec3d&)>& matches, double fraction) {
  const auto count = static_cast<double>(vectors.size());
  EXPECT_NEAR(static_cast<double>(std::ranges::count_if(vectors, matches)) / count, fraction,
              4 * Sqrt(fraction * (1 - fraction) / count));
}

// The angle of (x, y), scaled to run from 0 to 1.
double AngleFraction(double y, double x) { return std::atan2(y, x) / (2 * M_PI) + 0.5; }

TEST(Emitters, APointIsUniformOverItsDirectionsSpeedsAndLifetimes) {
  const Particles omni =
      Burst("point: {}, speed: 3, speed_variance: 1, lifetime: 5, lifetime_variance: 2");
  ExpectUniform(omni.velocities, [](const Vec3d& v) { return (v.x / Length(v) + 1) / 2; });
  ExpectUniform(omni.velocities, [](const Vec3d& v) { return AngleFraction(v.y, v.z); });
  ExpectUniform(omni.velocities, [](const Vec3d& v) { return (Length(v) - 2) / 2; });
  std::vector<Vec3d> lifetimes;
  for (const float lifetime : omni.floats.at("lifetime")) lifetimes.push_back({lifetime});
  ExpectUniform(lifetimes, [](const Vec3d& v) { return (v.x - 3) / 4; });
  const Particles cone = Burst("point: {direction: [0, 0, -2], spread: 60}, speed: 1");
  ExpectUniform(cone.velocities, [](const Vec3d& v) { return (1 + v.z) * 2; });
  ExpectUniform(cone.velocities, [](const Vec3d& v) { return AngleFraction(v.y, v.x); });
}

TEST(Emitters, AVolumeIsUniformThroughItsSolid) {
  ExpectUniform(Burst("volume: {sphere: {radius: 1}}, transform: {scale: [3, 1, 1]}").positions,
                [](const Vec3d& p) {
                  return std::pow(Length({p.x / 3, p.y, p.z}), 3);
                });
  ExpectUniform(Burst("volume: {cone: {radius: 1, height: 2}}").positions,
                [](const Vec3d& p) { return std::pow((1 - p.y) / 2, 3); });
  const Particles ring = Burst("volume: {mesh: {file: ring.obj}}");
  ExpectUniform(ring.positions, [](const Vec3d& p) { return AngleFraction(p.y, p.z); });
  ExpectFraction(
      ring.positions, [](const Vec3d& p) { return Length(p) < 0.05; }, 0);
}

TEST(Emitters, ASurfaceIsUniformByAreaAndShootsAlongItsNormals) {
  // The box is stretched to 4 × 1 × 1, so its ends are 2 of its 18 m².
  const Particles box = Burst(
      "surface: {box: {min: [0, 0, 0], max: [1, 1, 1]}}, transform: {scale: [4, 1, 1]}, speed: 2");
  ExpectFraction(
      box.velocities, [](const Vec3d& v) { return Abs(v.x) == 2; }, 1.0 / 9);
  for (size_t i = 0; i < box.positions.size(); ++i) {
    ASSERT_NEAR(Dot(box.positions[i] - Vec3d{2, 0.5, 0.5}, box.velocities[i]),
                box.velocities[i].x == 0 ? 1 : 4, 1e-5);
  }
  // By Archimedes' theorem, equal heights of a capsule have equal areas.
  ExpectUniform(Burst("surface: {capsule: {radius: 1, height: 2}}").positions,
                [](const Vec3d& p) { return (p.y + 2) / 4; });
  ExpectFraction(
      Burst("surface: {cylinder: {radius: 1, height: 3}}, speed: 1").velocities,
      [](const Vec3d& v) { return v.y == 0; }, 0.75);
  const Particles cone = Burst("surface: {cone: {radius: 3, height: 4}}, speed: 1");
  ExpectFraction(
      cone.velocities, [](const Vec3d& v) { return Abs(v.y - 0.6) < 1e-6; }, 5.0 / 8);
  ExpectFraction(
      cone.positions, [](const Vec3d& p) { return p.y > 0; }, 5.0 / 32);
  ExpectUniform(Burst("surface: {mesh: {file: ring.obj}}").positions,
                [](const Vec3d& p) { return AngleFraction(p.y, p.z); });
}

TEST(Emitters, ASurfacePassesOnItsVelocity) {
  const Particles spun = Burst(
      "surface: {sphere: {radius: 1}}, transform: {keys: [{time: 0, rotate: [0, 0, 0]}, {time: 1, "
      "rotate: [0, 57.29578, 0]}]}");
  for (size_t i = 0; i < spun.positions.size(); ++i) {
    ASSERT_LT(Length(spun.velocities[i] - Cross(Axis(1), spun.positions[i])), 0.01);
  }
}

TEST(Emitters, ASurfacePassesOnItsColourAndUv) {
  const Scratch folder;
  // Red follows x and green follows y; u follows y, and v follows x.
  const std::string card = "surface: {mesh: {file: '" + folder.Write("card.obj", R"(v 0 0 0 0 0 1
v 1 0 0 1 0 1
v 1 1 0 1 1 1
v 0 1 0 0 1 1
vt 0 0
vt 0 1
vt 1 1
vt 1 0
f 1/1 2/2 3/3 4/4
)") + "'}}, pass_on: [colour, uv]";
  const Particles plain = Burst(card);
  const Particles textured =
      Burst(card + ", texture: {size: [2, 1, 3], values: [[1, 0, 0], [0, 0, 1]]}");
  ASSERT_EQ(plain.ids.size(), 20000);
  for (size_t i = 0; i < plain.ids.size(); ++i) {
    const Vec3d& p = plain.positions[i];
    ASSERT_LT(Length(plain.VectorOf("colour", i) - Vec3d{p.x, p.y, 1}), 1e-5);
    ASSERT_LT(Length(plain.VectorOf("uv", i) - Vec3d{p.y, p.x, 0}), 1e-5);
    const double top = Clamp(2 * textured.positions[i].x - 0.5, 0.0, 1.0);
    ASSERT_LT(Length(textured.VectorOf("colour", i) - Vec3d{top, 0, 1 - top}), 1e-5);
  }
}

TEST(Emitters, ParticlesLeaveASurfaceThatIsAlsoAColliderEvenInAMirror) {
  const std::string box =
      "{mesh: {file: ../tests/fixtures/meshes/box.obj}}, transform: {scale: [-1, 1, 1]}";
  for (const std::string response : {"bounce", "kill"}) {
    const std::string collider = absl::StrCat("[{on_contact: ", response, ", shape: ", box, "}]");
    const Particles last =
        Simulate(WithEmitter("speed: 1, rate: 2400, end: 0.1, surface: " + box,
                             "frames: 7\ngravity: [0, 0, 0]\ncolliders: " + collider));
    ASSERT_EQ(last.ids.size(), 240) << response;
    for (const Vec3d& p : last.positions)
      ASSERT_GT(Largest(Abs(p - Vec3d{-0.5, 1, 1.5}) - Vec3d{0.5, 1, 1.5}), 0.14);
  }
}

TEST(Emitters, PutThoseBornInsideASolidOutsideIt) {
  const Particles last = Simulate(WithEmitter(
      "volume: {sphere: {radius: 0.3}}, rate: 2400",
      "frames: 3\ncolliders: [{shape: {hull: {file: ../tests/fixtures/meshes/box.obj}}}]"));
  for (const Vec3d& p : last.positions) ASSERT_LT(Smallest(p), 0);
}

TEST(Emitters, AFastOneLeavesNoBandsAfterABounce) {
  const Particles last = Simulate(WithEmitter(
      "point: {position: [0, 1.01, 0], direction: [0, -1, 0], spread: 0}, speed: 20, rate: 2400",
      "frames: 7\ngravity: [0, 0, 0]\ncolliders: [{shape: {plane: {}}, restitution: 0.5}]"));
  for (size_t i = 0; i < 470; ++i) {
    ASSERT_NEAR(last.positions.at(i).y, 0.01 + 10 * (0.2 - (static_cast<double>(i) + 0.5) / 2400),
                1e-4);
  }
}

TEST(Emitters, AFastOneLeavesNoBands) {
  // Each particle must be where it would be if it had been emitted at its exact birth time.
  const Particles last = Simulate(
      WithEmitter("point: {direction: [0, 0, 1], spread: 0}, speed: 50, rate: 2400, transform: "
                  "{keys: [{time: 0, translate: [0, 0, 0]}, {time: 1, translate: [100, 0, 0]}]}",
                  "frames: 13"));
  ASSERT_EQ(last.positions.size(), 1200);
  for (size_t i = 0; i < last.positions.size(); ++i) {
    const double born = (static_cast<double>(i) + 0.5) / 2400;
    const double age = 0.5 - born;
    ASSERT_LT(Length(last.positions[i] - Vec3d{100 * born, -9.81 * age * age / 2, 50 * age}), 1e-4)
        << i;
  }
}

TEST(Emitters, FollowTheirKeysThroughZeroAndBack) {
  std::vector<int64_t> counts;
  Simulate(
      WithEmitter("point: {}, start: 0.5, end: 4.5, bursts: [{time: 2.5, count: 7}], keys: [{time: "
                  "1, rate: 100}, {time: 2, rate: 0}, {time: 3, rate: 0}, {time: 4, rate: 40}]",
                  "frames: 7\nfps: 1"),
      [&](const Particles& frame) { counts.push_back(frame.header.particles()); });
  EXPECT_THAT(counts, testing::ElementsAre(0, 50, 100, 107, 127, 147, 147));
  EXPECT_EQ(Simulate(WithEmitter("point: {}, rate: 100", "frames: 1\npreroll: 2")).positions.size(),
            200);
}

TEST(Emitters, SparksAreBornCoolAndFallAsTheExampleSays) {
  std::set<int64_t> dead;
  std::vector<int64_t> alive;
  const Particles last = Simulate(Example("sparks"), [&](const Particles& frame) {
    EXPECT_NEAR(frame.ids.size(), 1000 * Min(frame.header.time(), 3.0), 1);
    std::ranges::set_difference(alive, frame.ids, std::inserter(dead, dead.end()));
    alive = frame.ids;
    for (size_t i = 0; i < alive.size(); ++i) {
      ASSERT_FALSE(dead.contains(alive[i]));
      ASSERT_NEAR(frame.floats.at("heat")[i], std::exp(-frame.floats.at("age")[i]), 1e-6);
    }
  });
  for (int i = 0; i < 100; ++i) EXPECT_NEAR(last.velocities[i].y, -2.4525, 0.024525);
  EXPECT_NEAR(last.floats.at("heat").back(), 1, 1e-3);
}

// The limit on compression is a setting of dfsph alone. Under flip, liquid that lands or is emitted
// overlaps until the next steps have moved it apart.
constexpr std::pair<const char*, double> kMaxCompressions[] = {{"dfsph", 0.001}, {"flip", 0.05}};

TEST(Emitters, ATapDeliversItsVolumeIntoTheTank) {
  for (const auto& limit : kMaxCompressions) {
    const Particles last = Simulate(
        Example("tap", {absl::StrCat("solver.fluid=", limit.first)}), [&](const Particles& frame) {
          EXPECT_LE(frame.header.compression(), limit.second);
          for (const Vec3d& p : frame.positions)
            ASSERT_TRUE(Abs(p.x) < 0.2 && Abs(p.z) < 0.2 && p.y > 0 && p.y < 1);
        });
    const double volume = M_PI * 0.1 * 0.1 * 0.5 * 2;
    ExpectAgreement(absl::StrCat("Volume from a tap, ", limit.first),
                    static_cast<double>(last.positions.size()) * 8e-6, volume, 0.01);
    ExpectAgreement(absl::StrCat("Depth of the water from a tap, ", limit.first),
                    2 * Mean(last.positions).y, volume / (0.4 * 0.4), 0.02);
  }
}

TEST(Emitters, AFallingJetDoesNotSplitIntoLayers) {
  // Water at a depth d below the nozzle has been falling for (√(v² + 2gd) - v) / g.
  const Particles jet = Simulate(Example("tap", {"frames=13", "colliders=[]"}));
  ExpectUniform(jet.positions, [](const Vec3d& p) {
    return (Sqrt(0.25 + 2 * 9.81 * (0.6 - p.y)) - 0.5) / 9.81 / 0.5;
  });
}

TEST(Emitters, ANozzleMakesNoPressureBurstEvenUnderWater) {
  const std::string nozzle =
      "emitters.tap.nozzle={center: [0, 0.06, 0], direction: [0, 1, 0], radius: 0.05}";
  const std::vector<std::string> jet = {nozzle, "frames=20", "emitters.tap.speed=1"};
  std::vector<std::string> weightless = jet;
  weightless.insert(weightless.end(), {"gravity=[0, 0, 0]", "colliders=[]"});
  for (const Vec3d& v : Simulate(Example("tap", weightless)).velocities)
    ASSERT_LT(Length(v - Axis(1)), 0.01);

  std::vector<std::string> submerged = jet;
  submerged.emplace_back("objects.water.shape={box: {min: [-0.2, 0, -0.2], max: [0.2, 0.2, 0.2]}}");
  for (const auto& limit : {std::pair("dfsph", 0.002), {"flip", 0.02}}) {
    submerged.push_back(absl::StrCat("solver.fluid=", limit.first));
    Simulate(Example("tap", submerged), [&](const Particles& frame) {
      EXPECT_LT(frame.header.compression(), limit.second);
      for (const Vec3d& v : frame.velocities) ASSERT_LT(Length(v), 2) << frame.header.frame();
    });
  }
}

}  // namespace
}  // namespace spindrift::test

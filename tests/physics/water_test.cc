// Calm water and what is in it, at default settings. Each scene also runs at another spacing, and
// turned off the axes.
#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "gpu/geometry/bounds.h"
#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"
#include "tests/physics/turned.h"

namespace spindrift::test {
namespace {

// The spacing is a multiple of the scene's own.
class Water : public testing::TestWithParam<Variation> {
 protected:
  static const Turned& frame() { return GetParam().frame; }
  // Returns the overrides that vary a scene with so many objects and colliders.
  static std::vector<std::string> Varied(double spacing, const Vec3d& gravity, int objects,
                                         int colliders) {
    std::vector<std::string> overrides = {absl::StrCat("spacing=", spacing * GetParam().spacing),
                                          "gravity=" + Yaml(frame().Direction(gravity))};
    for (int i = 0; i < objects + colliders; ++i) {
      overrides.push_back(absl::StrCat(i < objects ? "objects." : "colliders.",
                                       i < objects ? i : i - objects,
                                       ".transform=", frame().Transform()));
    }
    return overrides;
  }
};
INSTANTIATE_TEST_SUITE_P(Varied, Water,
                         testing::Values(Variation{"plain", 1, {}}, Variation{"finer", 0.85, {}},
                                         Variation{
                                             "turned", 1, {{0, 30, 0}, {50.003, 7.001, -80}}}),
                         [](const auto& named) { return named.param.name; });

constexpr Vec3d kGravity = {0, -9.81, 0};

TEST_P(Water, SloshesAtAirysPeriodAndLosesAtMost5PercentInOne) {
  std::vector<std::string> overrides = Varied(0.02, {0.6, -9.81, 0}, 1, 1);
  overrides.push_back("edits.0.to=" + Yaml(frame().Direction(kGravity)));
  std::vector<double> offsets;
  Simulate(Example("sloshing", overrides), [&](const Particles& now) {
    offsets.push_back(frame().LocalPoint(Mean(now.positions)).x);
  });
  const std::vector<Extreme> extremes = FindExtremes(offsets, 10);
  ASSERT_GE(extremes.size(), 9);
  ExpectAgreement("Airy, the period of sloshing", (extremes[8].at - extremes[0].at) / 24 / 4,
                  2 * M_PI / std::sqrt(9.81 * M_PI * std::tanh(M_PI * 0.4)), 0.03);
  const double kept =
      std::cbrt((extremes[7].value - extremes[6].value) / (extremes[1].value - extremes[0].value));
  EXPECT_THAT(kept, testing::AllOf(testing::Ge(0.95), testing::Le(1)));
}

TEST_P(Water, StaysStillInATankThatTheSpacingDoesNotDivide) {
  Simulate(Example("odd-tank", Varied(0.02, kGravity, 1, 1)),
           [](const Particles& now) { EXPECT_LE(TopSpeed(now), 0.1) << now.header.frame(); });
}

TEST_P(Water, StaysStillInARoundTankAndInATiltedOne) {
  for (const char* tank :
       {"shape: {cylinder: {center: [0, 0.5, 0], radius: 0.203, height: 1}}",
        "shape: {sphere: {center: [0, 0.3, 0], radius: 0.25}}",
        "shape: {box: {min: [0, 0, 0], max: [0.509, 1, 0.311]}}, transform: {rotate: [0, 0, 20]}",
        "shape: {box: {min: [0, 0, 0], max: [0.509, 1, 0.311]}}, transform: {rotate: [10, 0, "
        "20]}"}) {
    const std::string scene = absl::StrCat("{frames: 25, colliders: [{container: true, ", tank,
                                           "}], objects: [{name: water, fluid: {}, shape: {box: "
                                           "{min: [-1, -1, -1], max: [1, 0.3, 1]}}}]}");
    Simulate(SceneFrom(scene, {absl::StrCat("spacing=", 0.02 * GetParam().spacing)}),
             [&](const Particles& now) {
               EXPECT_LE(TopSpeed(now), 0.1) << tank << ", " << now.header.frame();
             });
  }
}

TEST_P(Water, LiftsACorkAndLetsABallAPebbleAndAWireSink) {
  std::vector<std::array<double, 4>> heights;
  Simulate(Example("submerged", Varied(0.02, kGravity, 5, 1)), [&](const Particles& now) {
    heights.emplace_back();
    for (int32_t object = 0; object < 4; ++object)
      heights.back()[object] = frame().LocalPoint(Mean(Of(object, now, now.positions))).y;
  });
  // The cork's top is out of the water.
  EXPECT_GT(heights[36][0] + 0.06, 0.6);
  ExpectAgreement("A ball's fall through water", heights[0][1] - heights[18][1], 0.16, 0.3);
  ExpectAgreement("A pebble's speed in water", (heights[8][2] - heights[14][2]) * 4, 0.68, 0.3);
  ExpectAgreement("A wire's speed in water", (heights[8][3] - heights[14][3]) * 4, 0.68, 0.3);
}

TEST_P(Water, KeepsItsVolumeThrough12SecondsOfADamBreak) {
  std::vector<std::string> overrides = Varied(0.06, kGravity, 1, 1);
  // The water is still sloshing after 12 s, as real water would be. A drag then brings it to rest.
  overrides.insert(overrides.end(),
                   {"frames=349", "fields=[{expression: 'time > 12 ? velocity * -3 : 0'}]"});
  size_t count = 0;
  double height = 0;
  Simulate(Example("dam-break", overrides), [&](const Particles& now) {
    if (count == 0) count = now.positions.size();
    ASSERT_EQ(now.positions.size(), count);
    const Bounds tank = {{0, 0, 0}, {4, 3, 1.5}};
    ASSERT_TRUE(std::ranges::all_of(now.positions, [&](const Vec3d& p) {
      return tank.DistanceSquared(frame().LocalPoint(p)) == 0;
    }));
    height = frame().LocalPoint(Mean(now.positions)).y;
  });
  ExpectAgreement("Level after 12 s of a dam break", height, 0.25, 0.02);
}

TEST_P(Water, HoneyKeepsItsSpin) {
  const std::string spin_up =
      absl::StrCat("fields=[{expression: 'time < 0.25 ? cross(", Yaml(frame().Direction({0, 4, 0})),
                   ", position - ", Yaml(frame().origin), ") : 0'}]");
  std::vector<std::string> overrides = Varied(0.0125, {}, 1, 0);
  overrides.push_back(spin_up);
  Simulate(SceneFrom("{frames: 25, objects: [{name: honey, shape: {sphere: {radius: 0.1}}, fluid: "
                     "{viscosity: 50}}]}",
                     overrides),
           [](const Particles& now) {
             double momentum = 0, inertia = 0;
             for (size_t i = 0; i < now.positions.size(); ++i) {
               const Vec3d p = frame().LocalPoint(now.positions[i]);
               momentum += Cross(p, frame().LocalDirection(now.velocities[i])).y;
               inertia += p.x * p.x + p.z * p.z;
             }
             if (now.header.time() > 0.25) {
               EXPECT_NEAR(momentum / inertia, 1, 0.1) << now.header.frame();
             }
           });
}

}  // namespace
}  // namespace spindrift::test

// Plain particles against colliders, and the kills and attributes that apply to all particles.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

constexpr const char* kBall = R"(fps: 24
spacing: 0.02
objects: [{name: ball, shape: {sphere: {center: [0, 1.01, 0], radius: 0.01}}, particles: {}}]
colliders: [{name: floor, shape: {plane: {}}}]
)";

TEST(PlainParticles, BounceToRestitutionSquaredOfTheirHeight) {
  for (const double restitution : {0.3, 0.6, 0.9, 1.0}) {
    double height = 0;
    Simulate(SceneFrom(kBall,
                       {"frames=14", "colliders.floor.restitution=" + std::to_string(restitution)}),
             [&](const Particles& frame) {
               // The apex falls between frames, so it is computed from the energy in flight.
               const double rising = frame.velocities[0].y;
               if (rising > 0) height = frame.positions[0].y - 0.01 + rising * rising / (2 * 9.81);
             });
    const double squared = restitution * restitution;
    Curve{"A particle's bounce", "restitution", "height regained"}.Expect(restitution, height,
                                                                          squared, 0.005 * squared);
  }
}

TEST(PlainParticles, HoldOrSlideOnASlopeAsCoulombSays) {
  const auto slid = [](double degrees) {
    const double angle = degrees * M_PI / 180;
    const std::string gravity =
        std::to_string(9.81 * std::sin(angle)) + ", " + std::to_string(-9.81 * std::cos(angle));
    return Simulate(SceneFrom(kBall, {"frames=49", "objects.ball.shape.sphere.center=[0, 0.01, 0]",
                                      "gravity=[" + gravity + ", 0]"}))
        .positions[0]
        .x;
  };
  EXPECT_NEAR(slid(25), 0, 1e-4);
  const double acceleration = 9.81 * (std::sin(35 * M_PI / 180) - 0.5 * std::cos(35 * M_PI / 180));
  ExpectAgreement("Coulomb, on a slope, a plain particle", slid(35), acceleration * 2 * 2 / 2,
                  0.005);
}

TEST(PlainParticles, DoNotCrossAMovingMeshOfNoThicknessAt200MetresASecond) {
  const Particles last = Simulate(SceneFrom(R"(frames: 25
spacing: 0.01
objects: [{name: shot, particles: {restitution: 1, friction: 0}}]
emitters: [{into: shot, point: {position: [0.5, 0.5, 0.5]}, speed: 200, bursts: [{frame: 1, count: 2000}]}]
colliders:
  - shape: {mesh: {file: ../tests/fixtures/meshes/box.obj}}
    container: true
    transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 1, translate: [3, 0, 0]}]})"));
  ASSERT_EQ(last.positions.size(), 2000);
  for (const Vec3d& p : last.positions) {
    ASSERT_TRUE(p.x > 3 && p.x < 4 && p.y > 0 && p.y < 2 && p.z > 0 && p.z < 3);
  }
  EXPECT_GT(RootMeanSquare(last.velocities), 100);
}

TEST(PlainParticles, FallAsPreciselyFarFromTheOrigin) {
  const Particles last = Simulate(
      SceneFrom(kBall, {"frames=10", "objects.ball.transform.translate=[-20000, 0, 9000]"}));
  EXPECT_NEAR(last.positions[0].y, 1.01 - 9.81 / 2 * std::pow(9.0 / 24, 2), 1e-5);
}

TEST(PlainParticles, RotateAtTheirSpinUntilFrictionStopsIt) {
  // The ball starts rotated 90° about x. By the ninth frame, which is before it lands, it has spun
  // 60° about the world's y axis.
  std::vector<std::vector<float>> orientations;
  const Particles last = Simulate(
      SceneFrom(kBall, {"frames=30",
                        "objects.ball.particles={orientation: [90, 0, 0], spin: [0, 180, 0]}"}),
      [&](const Particles& frame) { orientations.push_back(frame.floats.at("orientation")); });
  const double half = std::sqrt(0.5);
  const std::vector<double> expected = {half * std::sqrt(0.75), half / 2, -half / 2,
                                        half * std::sqrt(0.75)};
  EXPECT_THAT(orientations[8], testing::Pointwise(testing::DoubleNear(1e-5), expected));
  EXPECT_EQ(last.VectorOf("spin", 0), Vec3d{});
  EXPECT_THAT(orientations[29], testing::Pointwise(testing::FloatNear(1e-6), orientations[20]));
}

class ParticleRules : public testing::TestWithParam<std::string> {
 protected:
  // A slab of 20 × 2 × 2 particles that drifts along x at 1 m/s.
  static client::SceneFile Slab(const std::string& rest) {
    return SceneFrom(
        "frames: 5\nfps: 10\nspacing: 0.05\ngravity: [0, 0, 0]\nobjects: [{name: slab, velocity: "
        "[1, 0, 0], "
        "shape: {box: {min: [0, 0, 0], max: [1, 0.1, 0.1]}}, " +
        GetParam() + ": {}}]\n" + rest);
  }
};
INSTANTIATE_TEST_SUITE_P(Material, ParticleRules, testing::Values("particles", "fluid"),
                         [](const auto& named) { return named.param; });

TEST_P(ParticleRules, KillByRegionOrByExpression) {
  v1::SessionOptions options;
  options.set_partitions(3);
  for (const char* kill :
       {"{when: position.x > 1}", "{inside: {plane: {point: [1, 0, 0], normal: [-1, 0, 0]}}}",
        "{inside: {mesh: {file: ../tests/fixtures/meshes/box.obj}}, transform: {translate: [1, -1, "
        "-1]}}",
        "{outside: {box: {min: [-1, -1, -1], max: [0, 1, 1]}}, transform: {translate: [1, 0, "
        "0]}}"}) {
    const Particles last = Simulate(Slab(std::string("kills: [") + kill + "]"), {}, options);
    ASSERT_EQ(last.ids.size(), 12 * 4) << kill;
    for (size_t i = 0; i < last.ids.size(); ++i) {
      EXPECT_NEAR(last.positions[i].x, 0.425 + 0.05 * static_cast<double>(last.ids[i] % 20), 1e-4);
    }
  }
  EXPECT_EQ(Simulate(Slab("kills: [{when: age > 0.25}]")).ids.size(), 0);
}

TEST_P(ParticleRules, KeepAttributesWithTheirParticles) {
  v1::SessionOptions options;
  options.set_partitions(3);
  const Particles last = Simulate(Slab(R"(attributes:
  - {name: home, type: vector, initial: position}
  - {name: column, type: int, initial: id % 20}
  - {name: path, update: path + length(velocity) * dt}
  - {name: check, update: column - path})"),
                                  {}, options);
  for (size_t i = 0; i < last.ids.size(); ++i) {
    EXPECT_NEAR(last.floats.at("home")[3 * i], last.positions[i].x - 0.4, 1e-4);
    EXPECT_NEAR(last.floats.at("check")[i], static_cast<double>(i % 20) - 0.4, 1e-4);
  }
}

TEST_P(ParticleRules, NeverWriteAValueThatIsNotFinite) {
  const auto fails_with = [](const std::string& rest, const std::string& words) {
    EXPECT_THAT([&] { Simulate(Slab(rest)); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(words)));
  };
  fails_with("attributes: [{name: a, update: sqrt(0.15 - age)}]",
             "frame 3: attributes.a.update gives a value that is not finite");
  fails_with("fields: [{expression: 1 / 0}]",
             "frame 2: the fields give \"slab\" a velocity that is not finite");
}

}  // namespace
}  // namespace spindrift::test

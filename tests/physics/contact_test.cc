// Colliders that stick, kill and report.
#include <cmath>
#include <set>

#include <gmock/gmock.h>

#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

class Contacts : public testing::TestWithParam<std::string> {
 protected:
  // A layer of 100 particles falls 0.5 m, and drifts along x at 1 m/s.
  static client::SceneFile Layer(const std::string& colliders) {
    return SceneFrom(
        "frames: 19\nspacing: 0.01\nobjects: [{name: a, velocity: [1, 0, 0], shape: {box: {min: "
        "[0, 0.5, 0], max: [0.1, 0.51, 0.1]}}, " +
        GetParam() + ": {restitution: 0.5}}]\ncolliders: " + colliders);
  }

  const double fall_seconds = std::sqrt(2 * 0.5 / 9.81);
};
INSTANTIATE_TEST_SUITE_P(Material, Contacts, testing::Values("particles", "fluid"),
                         [](const auto& named) { return named.param; });

TEST_P(Contacts, StickWhereTheyLandAndRideAlong) {
  const Particles last =
      Simulate(Layer("[{shape: {plane: {}}, on_contact: stick, transform: {keys: [{time: 0.5, "
                     "translate: [0, 0, 0]}, "
                     "{time: 1, translate: [0, -3, 1]}]}}]"));
  ASSERT_EQ(last.ids.size(), 100);
  for (const Vec3d& velocity : last.velocities) EXPECT_LT(Length(velocity - Vec3d{0, -6, 2}), 1e-3);
  EXPECT_LT(Length(Mean(last.positions) - Vec3d{0.05 + fall_seconds, 0.005 - 1.5, 0.05 + 0.5}),
            0.005);
}

TEST_P(Contacts, KillOnlyThoseThatReachTheCollider) {
  const std::string drain =
      "{shape: {box: {min: [-1, -1, -1], max: [2, 0, 0.045]}}, on_contact: kill}";
  EXPECT_NEAR(static_cast<double>(Simulate(Layer("[" + drain + "]")).ids.size()), 50, 10);
  EXPECT_EQ(Simulate(Layer("[" + drain + ", {shape: {plane: {point: [0, 0.001, 0]}}}]")).ids.size(),
            100);
}

TEST_P(Contacts, AreReportedOnceWithTheirTimePlaceAndVelocity) {
  for (const std::string response : {"bounce", "stick", "kill"}) {
    SCOPED_TRACE(response);
    std::multiset<int64_t> struck;
    Simulate(
        Layer("[{shape: {sphere: {radius: 0.1, center: [9, 9, 9]}}}, {shape: {plane: {}}, events: "
              "{least_speed: 2}, on_contact: " +
              response + "}]"),
        [&](const Particles& frame) {
          const auto ids = frame.contacts.Values<int64_t>("id");
          EXPECT_EQ(frame.header.contacts(), ids.size());
          struck.insert(ids.begin(), ids.end());
          for (size_t i = 0; i < ids.size(); ++i) {
            const auto vector = [&](const char* name) {
              return Cast<double>(frame.contacts.Values<Vec3f>(name)[i]);
            };
            const Vec3d landing = {0.005 + 0.01 * static_cast<double>(ids[i] % 10) + fall_seconds,
                                   0, 0.005 + 0.01 * std::floor(static_cast<double>(ids[i]) / 10)};
            ASSERT_EQ(frame.contacts.Values<int32_t>("collider")[i], 1);
            ASSERT_NEAR(frame.contacts.Values<float>("time")[i], fall_seconds, 0.003);
            ASSERT_LT(Length(vector("position") - landing), 0.003);
            ASSERT_EQ(vector("normal"), Axis(1));
            // The tolerance is the speed that gravity adds in one step, which is 0.1 m/s.
            ASSERT_LT(Length(vector("velocity") - Vec3d{1, -9.81 * fall_seconds, 0}), 0.11);
          }
        });
    EXPECT_EQ(struck.size(), 100);
    EXPECT_EQ(std::set(struck.begin(), struck.end()).size(), 100);
  }
}

TEST(FastLiquid, IsNeverDeletedOrSlowedToKeepAStepStable) {
  const Particles last = Simulate(SceneFrom(R"(frames: 3
spacing: 0.05
gravity: [0, 0, 0]
objects:
  - {name: pool, shape: {box: {min: [0, 0, 0], max: [0.3, 0.3, 0.3]}}, fluid: {}}
  - {name: shot, shape: {box: {min: [-1, 0.1, 0.1], max: [-0.9, 0.2, 0.2]}}, velocity: [200, 0, 0], fluid: {}}
kills: [{when: age > 1}])"));
  ASSERT_EQ(last.ids.size(), 216 + 8);
  EXPECT_LT(Length(Mean(last.velocities) * 224 - Vec3d{1600, 0, 0}), 1);
}

}  // namespace
}  // namespace spindrift::test

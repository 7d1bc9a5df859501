// Rigid bodies' shapes, contacts and sleep.
#include "tests/harness/rigid.h"

#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

TEST(RigidBodies, StandInFourHundredStacks) {
  const Particles last = Simulate(Example("box-pile"));
  ASSERT_EQ(last.ids.size(), 4000);
  for (size_t i = 0; i < 4000; ++i) {
    ASSERT_NEAR(last.positions[i].y, 0.5 + static_cast<double>(i / 20 % 10), 0.1);
  }
}

TEST(RigidBodies, HoldOrSlideOnASlopeAsCoulombSays) {
  const auto frames = [](const char* gravity) {
    return AllFrames(SceneOf(kFloor, "frames: 49, gravity: ", gravity,
                             ", objects: [{name: a, shape: {box: {min: [-0.2, 0, -0.2], max: [0.2, "
                             "0.1, 0.2]}}, rigid: {density: 800}}]"));
  };
  const auto slid = frames("[5.627, -8.036, 0]");
  // The slope is 35°. The body starts at rest at x = 0, so x(2 s) - 2 · x(1 s) is its acceleration.
  ExpectAgreement("Coulomb, on a slope, a rigid body",
                  slid[48].positions[0].x - 2 * slid[24].positions[0].x, 5.627 - 0.5 * 8.036, 0.02);
  EXPECT_LT(frames("[3.355, -9.218, 0]").back().positions[0].x, 1e-4);
}

TEST(RigidBodies, RollDownASlopeByTheirInertia) {
  for (const auto& [shape, inertia] :
       {std::pair("sphere: {center: [0, 0.1, 0], radius: 0.1}", 0.4),
        {"cylinder: {center: [0, 0.1, 0], radius: 0.1, height: 0.3, axis: [0, 0, 1]}", 0.5}}) {
    const Particles last = Simulate(SceneOf(
        kFloor, "frames: 25, gravity: [2, -9.6, 0], objects: [{name: a, rigid: {}, shape: {", shape,
        "}}]"));
    ExpectAgreement("Rolling, a " + std::string(shape, std::strcspn(shape, ":")),
                    last.velocities[0].x, 2 / (1 + inertia), 0.01);
    EXPECT_NEAR(SpinAt(last, 0).z * -0.1 / last.velocities[0].x, 1, 0.01) << shape;
  }
}

TEST(RigidBodies, TakeTheirMassAndInertiaFromTheirShape) {
  struct Case {
    std::string shape;
    // `moment` is the moment of inertia about x, divided by the mass.
    double volume, moment;
  };
  const std::vector<Case> cases = {{"box: {min: [0, 0, 0], max: [1, 2, 3]}", 6, 13.0 / 12},
                                   {"sphere: {radius: 1}", 4 * M_PI / 3, 0.4},
                                   {"cylinder: {radius: 1, height: 2}", 2 * M_PI, 7.0 / 12},
                                   {"cone: {radius: 1, height: 2}", 2 * M_PI / 3, 0.3},
                                   {"capsule: {radius: 1, height: 2}", 10 * M_PI / 3, 1.21},
                                   {"compound: {parts: [{shape: {sphere: {radius: 1}}}, {shape: "
                                    "{sphere: {radius: 1}}, transform: {translate: [0, 4, 0]}}]}",
                                    8 * M_PI / 3, 4.4}};
  for (const auto& [shape, volume, moment] : cases) {
    const Particles last = Simulate(SceneOf(
        kWeightless, "frames: 2, fps: 1, body_rules: [{force: [1, 0, 0], torque: [1, 0, 0]}], ",
        "objects: [{name: a, rigid: {density: 1}, shape: {", shape, "}}]"));
    EXPECT_NEAR(last.velocities[0].x * volume, 1, 1e-4) << shape;
    ExpectAgreement("Inertia, the spin of a " + shape.substr(0, shape.find(':')), SpinAt(last, 0).x,
                    1 / (volume * moment), 1e-3);
  }
}

TEST(RigidBodies, BounceByTheirRestitutionAndKeepMomentum) {
  double highest = 0;
  Simulate(SceneOf(kFloor,
                   "frames: 101, fps: 100, objects: [{name: a, shape: {sphere: {center: [0, 1.1, "
                   "0], radius: 0.1}}, rigid: {restitution: 0.8}}]"),
           [&](const Particles& frame) {
             highest = frame.header.time() > 0.5 ? Max(highest, frame.positions[0].y - 0.1) : 0;
           });
  ExpectAgreement("Restitution, a rigid ball's bounce", highest, 0.64, 0.01 / 0.64);
  const Particles last = Simulate(SceneOf(kWeightless, R"(frames: 13, objects: [
      {name: a, shape: {sphere: {radius: 0.1}}, velocity: [4, 0, 0], rigid: {mass: 1, restitution: 1}},
      {name: b, shape: {sphere: {center: [1, 0, 0], radius: 0.1}}, rigid: {mass: 3}}])"));
  EXPECT_NEAR(last.velocities[0].x, -2, 0.01);
  EXPECT_NEAR(last.velocities[1].x, 2, 0.01);
}

TEST(RigidBodies, NeverPassThroughAWallOfNoThickness) {
  for (const char* shape : {"sphere: {center: [0, 0.75, 0], radius: 0.01}",
                            "box: {min: [0, 0.75, 0], max: [0.02, 0.76, 0.03]}"}) {
    // The second cup is the first one's lid.
    const auto frames = AllFrames(
        SceneOf(kWeightless,
                "frames: 13, colliders: [{shape: {mesh: {file: cup.obj}}}, {shape: {mesh: {file: "
                "cup.obj}}, ",
                "transform: {scale: [2, 1, 2], rotate: [180, 0, 0], translate: [0, 1.5, 0]}}], ",
                "objects: [{name: a, velocity: [300, 0, 0], rigid: {density: 11000, restitution: "
                "0.3}, shape: {",
                shape, "}}]"));
    EXPECT_GT(Length(frames[1].velocities[0]), 1) << shape;
    for (const Particles& frame : frames)
      EXPECT_LT(Largest(Abs(frame.positions[0] - Vec3d{0, 0.75, 0}) - Vec3d{0.2, 0.75, 0.2}), 0)
          << shape;
  }
  const Particles last = Simulate(SceneOf(kWeightless, R"(frames: 3, objects: [
      {name: a, shape: {sphere: {radius: 0.01}}, velocity: [300, 0, 0], rigid: {mass: 0.01}},
      {name: b, shape: {box: {min: [3, -1, -1], max: [3.002, 1, 1]}}, rigid: {mass: 0.99}}])"));
  EXPECT_NEAR(last.velocities[1].x, 3, 0.01);
  EXPECT_LT(last.positions[0].x, last.positions[1].x);
}

TEST(RigidBodies, SlideOverAMeshsInnerEdgesWithoutAJolt) {
  std::string flat = "0";
  for (int i = 1; i < 900; ++i) flat += ", 0";
  for (const std::string& shape :
       {std::string(kCube), std::string("shape: {capsule: {center: [0, 0.1, 0], radius: 0.1, "
                                        "height: 0.3, axis: [1, 0, 1]}}, ")}) {
    Simulate(
        SceneOf("frames: 25, colliders: [{friction: 0, shape: {height_field: {min: [-1, 0, -1], "
                "max: [4, 1, 3], heights: {size: [30, 30], values: [",
                flat, "]}}}}], objects: [{name: a, velocity: [3, 0, 1.7], ", shape, "rigid: {}}]"),
        [&](const Particles& frame) {
          ASSERT_LT(Length(frame.velocities[0] - Vec3d{3, 0, 1.7}), 0.005) << shape;
        });
  }
}

TEST(RigidBodies, SlideOverTheSeamsBetweenSlabs) {
  const std::string slabs =
      "[{shape: {box: {min: [-1, -1, -1], max: [1, 0, 1]}}}, {shape: {box: {min: [1, -1, -1], max: "
      "[9, 0, 1]}}}]";
  for (const std::string& colliders : {slabs, "[{shape: {compound: {parts: " + slabs + "}}}]"}) {
    for (const double speed : {0.5, 2.0}) {
      const Particles last = Simulate(SceneOf("frames: 73, colliders: ", colliders,
                                              ", objects: [{name: a, velocity: [", speed,
                                              ", 0, 0], ", kCube, "rigid: {friction: 0}}]"));
      EXPECT_LT(Length(last.positions[0] - Vec3d{3 * speed, 0.1, 0}), 0.002) << colliders;
    }
  }
}

TEST(RigidBodies, AsThinAsPencilsGainNoEnergyAsTheyLand) {
  double max_energy = 0;
  const Particles last = Simulate(
      SceneOf(
          kFloor,
          R"(frames: 73, objects: [{name: a, rigid: {}, shape: {box: {min: [-0.09, -0.003, -0.003], max: [0.09, 0.003, 0.003]}},
          copies: {random: {count: 40, min: {position: [-0.2, 0.2, -0.2]}, max: {position: [0.2, 1.2, 0.2], rotation: [360, 360, 360]}}}}])"),
      [&](const Particles& frame) {
        const double speed = RootMeanSquare(frame.velocities);
        const double energy = speed * speed / 2 + 9.81 * Mean(frame.positions).y;
        if (frame.header.frame() == 1) max_energy = 1.001 * energy;
        ASSERT_LT(energy, max_energy);
      });
  EXPECT_LT(RootMeanSquare(last.velocities), 0.01);
}

TEST(RigidBodies, WithoutRestitutionReboundAsAStackAtUnderATenthOfTheirSpeed) {
  double fastest = 0;
  Simulate(
      SceneOf(
          kFloor, "frames: 25, objects: [{name: a, rigid: {}, velocity: [0, -10, 0], ", kCube,
          "transform: {translate: [0, 0.5, 0]}, copies: {count: [1, 10, 1], step: [0, 0.2, 0]}}]"),
      [&](const Particles& frame) { fastest = Max(fastest, frame.velocities[9].y); });
  EXPECT_LT(fastest, 1);
}

TEST(RigidBodies, OfEveryShapeComeToRestInEveryKindOfContainer) {
  std::string objects;
  int count = 0;
  for (const char* shape :
       {"box: {min: [0, 0, 0], max: [0.2, 0.1, 0.15]}", "cone: {radius: 0.1, height: 0.2}",
        "cylinder: {radius: 0.1, height: 0.1}", "capsule: {radius: 0.05, height: 0.15}",
        "sphere: {radius: 0.08}", "hull: {file: ring.obj}", "mesh: {file: ring.obj}"}) {
    absl::StrAppend(&objects, "{name: o", count, ", rigid: {}, shape: {", shape,
                    "}, transform: {scale: 0.7, rotate: [20, 30, 50], translate: [", 0.02 * count,
                    ", ", 0.2 + 0.3 * count, ", 0]}}, ");
    ++count;
  }
  for (const char* holder : {"box: {min: [-0.4, 0, -0.4], max: [0.4, 3, 0.4]}",
                             "cylinder: {center: [0, 1.5, 0], radius: 0.5, height: 3}",
                             "capsule: {center: [0, 1.5, 0], radius: 0.5, height: 2}"}) {
    const Particles last =
        Simulate(SceneOf("frames: 9, fps: 1, fields: [{drag: {}, magnitude: 1}], colliders: "
                         "[{container: true, shape: {",
                         holder, "}}], objects: [", objects, "]"));
    EXPECT_LT(RootMeanSquare(last.velocities), 0.02) << holder;
    for (const Vec3d& p : last.positions)
      EXPECT_TRUE(p.y > 0.02 && p.y < 0.4 && Max(Abs(p.x), Abs(p.z)) < 0.5) << holder;
  }
}

TEST(RigidBodies, KeepTheHoleInAConcaveMesh) {
  const auto height = [](const char* kind) {
    return Simulate(
               SceneOf(kFloor, "frames: 37, objects: [{name: a, rigid: {release: 9}, shape: {",
                       kind,
                       ": {file: ring.obj}}, transform: {rotate: [0, 0, 90], translate: [0, 0.5, "
                       "0]}}, ",
                       "{name: b, rigid: {}, shape: {sphere: {center: [0, 1, 0], radius: 0.04}}}]"))
        .positions[1]
        .y;
  };
  EXPECT_NEAR(height("mesh"), 0.04, 1e-3);
  EXPECT_GT(height("hull"), 0.5);
}

void ExpectToStandForTwentySeconds(const std::string& copies, size_t count) {
  const auto frames = AllFrames(
      SceneOf(kFloor, "frames: 21, fps: 1, solver: {sleep: false}, objects: [{name: a, rigid: {}, ",
              "shape: {box: {min: [0, 0, 0], max: [1, 1, 1]}}, copies: {list: [", copies, "]}}]"));
  ASSERT_EQ(frames[0].ids.size(), count);
  for (size_t i = 0; i < count; ++i)
    ASSERT_LT(Length(frames[20].positions[i] - frames[0].positions[i]), 0.03) << i;
  EXPECT_LT(RootMeanSquare(frames[20].velocities), 0.005);
}

TEST(RigidBodies, StandInACrookedStackOfTwenty) {
  std::string copies;
  for (int i = 0; i < 20; ++i)
    absl::StrAppend(&copies, "{position: [", 0.03 * (i % 3), ", ", i, ", ", 0.02 * (i % 2),
                    "], rotation: [0, ", i % 4, ", 0]}, ");
  ExpectToStandForTwentySeconds(copies, 20);
}

TEST(RigidBodies, StandInAPyramidOf1240) {
  std::string copies;
  for (int level = 0; level < 15; ++level) {
    const int side = 15 - level;
    for (int i = 0; i < side * side; ++i) {
      const int row = i / side;
      absl::StrAppend(&copies, "{position: [", 1.05 * (i % side + 0.5 * level), ", ", level, ", ",
                      1.05 * (row + 0.5 * level), "]}, ");
    }
  }
  ExpectToStandForTwentySeconds(copies, 1240);
}

TEST(RigidBodies, CarryAHundredTimesTheirMass) {
  const Particles last =
      Simulate(SceneOf(kFloor, "frames: 6, fps: 1, solver: {sleep: false}, objects: [{name: a, ",
                       kCube, "rigid: {mass: 1}}, {name: b, ", kCube,
                       "transform: {translate: [0.03, 0.21, 0]}, rigid: {mass: 100}}]"));
  EXPECT_NEAR(last.positions[1].y, 0.3, 0.001);
  EXPECT_LT(RootMeanSquare(last.velocities), 1e-3);
}

TEST(RigidBodies, FlipAboutTheirMiddleAxisAndKeepTheirAngularMomentum) {
  const Vec3d inertia = {0.45, 0.37, 0.1};
  const Vec3d first = Times(inertia, Vec3d{1, 360, 1} * (M_PI / 180));
  double lowest = 1;
  Simulate(SceneOf(kWeightless,
                   "frames: 481, objects: [{name: a, shape: {box: {min: [0, 0, 0], max: [0.1, 0.3, "
                   "0.6]}}, rigid: {spin: [1, 360, 1]}}]"),
           [&](const Particles& frame) {
             const Affine axes = AxesAt(frame, 0);
             lowest = Min(lowest, axes.y.y);
             ASSERT_LT(
                 Length(axes.Linear(Times(inertia, axes.Transposed(SpinAt(frame, 0)))) - first) /
                     Length(first),
                 0.01);
           });
  EXPECT_LT(lowest, -0.99);
}

TEST(RigidBodies, ThatStartOverlappedSeparateSlowly) {
  const Particles last =
      Simulate(SceneOf(kFloor, "frames: 97, objects: [{name: a, rigid: {}, ", kCube,
                       "copies: {list: [{}, {}, {position: [0.05, -0.08, 0.02]}]}}]"),
               [](const Particles& frame) { EXPECT_LT(RootMeanSquare(frame.velocities), 1); });
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_GT(last.positions[i].y, 0.099);
    EXPECT_GT(Length(last.positions[i] - last.positions[(i + 1) % 3]), 0.199);
  }
  const Particles risen =
      Simulate(SceneOf("frames: 49, colliders: [{shape: {compound: {parts: [{shape: {box: {min: "
                       "[-1, -1, -1], max: [1, 0.15, 1]}}}]}}}], ",
                       "objects: [{name: a, ", kCube, "rigid: {}}]"));
  EXPECT_NEAR(risen.positions[0].y, 0.25, 1e-3);
}

TEST(RigidBodies, SleepUntilStruckOrLeftWithoutSupport) {
  const std::string pile = absl::StrCat(kFloor, "frames: 73, objects: [{name: a, rigid: {}, ",
                                        kCube, "copies: {count: [1, 3, 1], step: [0, 0.2, 0]}}");
  const auto struck = AllFrames(SceneOf(
      pile, ", {name: b, shape: {sphere: {center: [-4, 0.5, 0], radius: 0.05}}, rigid: {}, ",
      "transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 3, translate: [6, 0, 0]}]}}]"));
  EXPECT_TRUE(struck[24].positions[2] == struck[40].positions[2] &&
              struck[40].velocities[2] == Vec3d{});
  EXPECT_GT(struck[72].positions[2].x, 0.5);
  const Particles dropped = Simulate(SceneOf(pile, "], kills: [{when: time > 2 && id == 0}]"));
  ASSERT_EQ(dropped.ids.size(), 2);
  EXPECT_NEAR(dropped.positions[1].y, 0.3, 1e-3);
  for (const char* lift : {"fields: [{expression: '[0, time > 2 ? 11.81 : 0, 0]'}]",
                           "edits: [{frame: 49, set: gravity, to: [0, 2, 0]}]"})
    EXPECT_NEAR(Mean(Simulate(SceneOf(pile, "], ", lift)).velocities).y, 2, 0.02) << lift;
}

TEST(RigidBodies, RideOnKinematicBodiesAndCollidersAndFlyOnWhenReleased) {
  const std::string lift =
      "shape: {box: {min: [-1, -0.1, -1], max: [1, 0, 1]}}, transform: {keys: [{time: 0, "
      "translate: [0, 0, 0]}, {time: 2, translate: [0.4, 1, 0]}]}";
  for (const std::string& rest : {absl::StrCat(", {name: b, rigid: {}, ", lift, "}]"),
                                  absl::StrCat("], colliders: [{", lift, "}]")}) {
    const Particles last =
        Simulate(SceneOf("frames: 25, objects: [{name: a, ", kCube, "rigid: {}}", rest));
    EXPECT_LT(Length(last.velocities[0] - Vec3d{0.2, 0.5, 0}), 1e-3) << rest;
    EXPECT_NEAR(last.positions[0].y, 0.6, 1e-3) << rest;
  }
  const Particles thrown =
      Simulate(SceneOf("frames: 25, objects: [{name: b, rigid: {release: 0.5}, ", lift, "}]"));
  EXPECT_LT(Length(thrown.velocities[0] - Vec3d{0.2, 0.5 - 9.81 / 2, 0}), 1e-3);
}

TEST(RigidBodies, StickDieOrPassThroughAsTheirSettingsSay) {
  const auto last = [](const char* response, const char* keys) {
    return Simulate(SceneOf("frames: 25, colliders: [{on_contact: ", response,
                            ", shape: {plane: {point: [0.5, 0, 0], normal: [-1, 0, 0]}}}], ",
                            "objects: [{name: a, velocity: [5, 0, 0], ", kCube, keys,
                            "rigid: {}, copies: {list: [{}, {position: [-0.5, 0, 0]}]}}]"));
  };
  EXPECT_EQ(last("kill", "").ids.size(), 0);
  const Particles ball = Simulate(SceneOf(
      "frames: 25, gravity: [5, -8, 0], colliders: [{on_contact: stick, shape: {plane: {}}}], ",
      "objects: [{name: a, velocity: [1, 0, 0], shape: {sphere: {center: [0, 0.1, 0], radius: "
      "0.1}}, rigid: {}}]"));
  EXPECT_LT(ball.positions[0].x, 0.01);
  const Particles stuck = last("stick", "ignores: a, ");
  for (const Vec3d& p : stuck.positions)
    EXPECT_TRUE(Abs(p.x - 0.4) < 0.003 && p.y > -0.1) << p.x << " " << p.y;
}

TEST(RigidBodies, AreEmittedAndReportEachLanding) {
  std::vector<float> speeds;
  const Particles last = Simulate(
      SceneOf(kFloor,
              "frames: 49, objects: [{name: a, shape: {sphere: {radius: 0.1}}, rigid: {events: "
              "{least_speed: 1}}}], ",
              "emitters: [{into: a, point: {position: [0, 1.1, 0]}, rate: 5, end: 1, transform: "
              "{keys: [{time: 0, translate: [0, 0, 0]}, {time: 1, translate: [2, 0, 0]}]}}]"),
      [&](const Particles& frame) {
        for (const Vec3f& velocity : frame.contacts.Values<Vec3f>("velocity"))
          speeds.push_back(-velocity.y);
        EXPECT_THAT(frame.contacts.Values<int64_t>("other"), testing::Each(-1));
      });
  EXPECT_EQ(last.ids.size(), 5);
  // A fall of 1 m gives 4.43 m/s. The tolerance is the speed that gravity adds in one step.
  EXPECT_THAT(speeds,
              testing::AllOf(testing::SizeIs(5), testing::Each(testing::FloatNear(4.43F, 0.17F))));
}

TEST(ContactRules, MakeAConveyorIceAndAOneWayGate) {
  const std::string block =
      absl::StrCat(kFloor, "frames: 25, objects: [{name: a, ", kCube,
                   "rigid: {}}], contact_rules: [{surface_velocity: [9, 0, 0]");
  EXPECT_NEAR(Simulate(SceneOf(block, "}]")).velocities[0].x, 0.5 * 9.81, 0.05);
  EXPECT_NEAR(
      Simulate(SceneOf(block, ", friction: 'normal.y > 0.9 ? friction / 5 : 1'}]")).velocities[0].x,
      0.1 * 9.81, 0.01);
  const Particles last = Simulate(
      SceneOf("frames: 49, objects: [{name: a, velocity: [0, 6, 0], ", kCube, "rigid: {}}], ",
              "colliders: [{name: gate, shape: {box: {min: [-1, 0.9, -1], max: [1, 1, 1]}}}], "
              "contact_rules: [{with: gate, drop: 'dropped || normal.y < 0.5'}]"));
  EXPECT_NEAR(last.positions[0].y, 1.1, 1e-3);
}

TEST(BodyRules, SetVelocitiesAndSeeTheMass) {
  const Particles last =
      Simulate(SceneOf("frames: 25, objects: [{name: a, ", kCube,
                       "rigid: {}}, {name: b, ignores: a, ", kCube, "rigid: {spin: 90}}], ",
                       "body_rules: [{objects: a, force: '[0, 10.81 * mass, 0]'}, {objects: b, "
                       "spin: 0, velocity: '[2, velocity.y, 0]'}]"));
  EXPECT_NEAR(last.velocities[0].y, 1, 1e-3);
  EXPECT_NEAR(last.positions[1].x, 2, 1e-4);
  EXPECT_EQ(Length(SpinAt(last, 1)), 0);
}

TEST(RigidBodies, ThatCannotWorkAreRefusedByName) {
  const Scratch folder;
  const std::string flat =
      folder.Write("flat.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 4 3\n");
  for (const char* kind : {"hull", "mesh"})
    EXPECT_THAT(RefusalOf(SceneOf("objects: [{name: a, rigid: {}, shape: {", kind, ": {file: '",
                                  flat, "'}}}]")),
                HasSubstr("is flat"));
  EXPECT_THAT(client::SceneFile::Parse(
                  absl::StrCat("objects: [{name: a, ", kCube, "rigid: {mass: 0}}]"), "a.yaml")
                  .status()
                  .message(),
              HasSubstr("objects.a.rigid.mass must be at least"));
  const std::string one = absl::StrCat("objects: [{name: a, ", kCube, "rigid: {}}], ");
  EXPECT_THAT(RefusalOf(SceneOf("objects: [{name: a, velocity: [1, 0, 0], ", kCube,
                                "rigid: {release: 1}}]")),
              HasSubstr("is held until its release"));
  EXPECT_THAT(RefusalOf(SceneOf(one, "planar: true")), HasSubstr("cannot be in a planar scene"));
  EXPECT_THAT(RefusalOf(SceneOf(one, "contact_rules: [{with: belt, drop: 1}]")),
              HasSubstr("\"belt\", which is no object and no collider"));
  EXPECT_THAT(RefusalOf(SceneOf(one, "body_rules: [{force: normal}]")),
              HasSubstr("body_rules.0.force has an error at column 1"));
}

}  // namespace
}  // namespace spindrift::test

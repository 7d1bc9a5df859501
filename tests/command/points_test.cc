// Objects that start from a cache.
#include "client/cache/format.h"
#include "tests/command/run_fixture.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using Points = InFolderWithScene;
using testing::ElementsAre;

TEST_F(Points, LiquidGoesOnFromACacheOfAnyFormat) {
  Expect("spindrift run tank.yaml --frames 5,7 --out a.#.ply --out a.#.bgeo --out a.mcx", 0);
  Expect("spindrift convert a.5.ply --out turned.ply --up z --unit cm", 0);
  const auto read = [&](const std::string& name) {
    return Must(client::ReadCache(folder / name)).cloud;
  };
  const auto near = [&](const std::string& a, const std::string& b, const char* column,
                        float tolerance) {
    EXPECT_THAT(
        read(a).Find(column)->As<float>(),
        testing::Pointwise(testing::FloatNear(tolerance), read(b).Find(column)->As<float>()))
        << a;
  };
  for (const std::string file : {"a.5.ply", "a.5.bgeo", "aFrame5.mcx", "turned.ply"}) {
    const std::string out = file + ".#.ply";
    Expect(
        absl::StrCat(
            "spindrift run tank.yaml --set frames=3 --set 'objects.water={name: water, fluid: {}, "
            "points: {file: ",
            file, "}}' --out ", out),
        0);
    near(file + ".1.ply", "a.5.ply", "velocity", 1e-5);
    // Relaxation at the start may move the particles apart a little.
    near(file + ".1.ply", "a.5.ply", "position", 0.0025);
    near(file + ".3.ply", "a.7.ply", "position", 0.025);
  }
}

TEST_F(Points, TheyBringAttributesAndFollowTheTransform) {
  const Particles first = Simulate(SceneFrom(R"(frames: 1
spacing: 0.1
attributes: [{name: heat, initial: "5"}, {name: twice, initial: "2 * heat"}]
objects:
  - {name: plain, particles: {}, points: {positions: [9, 0, 0]}}
  - name: given
    particles: {}
    points: {positions: [1, 0, 0, 2, 0, 0], velocities: [1, 0, 0, 0, 0, 0], lifetimes: [3, 4],
             attributes: [{name: heat, values: [1, 2]}]}
    transform: {rotate: [0, 0, 90], translate: [0, 0, 1]}
    velocity: [0, 0, 7]
)"));
  EXPECT_THAT(first.floats.at("heat"), ElementsAre(5, 1, 2));
  EXPECT_THAT(first.floats.at("twice"), ElementsAre(10, 2, 4));
  EXPECT_EQ(first.floats.at("lifetime")[2], 4);
  EXPECT_LT(Length(first.positions[2] - Vec3d{0, 2, 1}), 1e-6);
  EXPECT_LT(Length(first.velocities[1] - Vec3d{0, 1, 7}), 1e-6);
}

TEST_F(Points, OneObjectIsTakenFromAFileOfSeveral) {
  folder.Write("two.yaml", R"({frames: 1, spacing: 0.1, objects: [
  {name: a, grains: {}, points: {positions: [0, 0, 0]}}, {name: b, grains: {}, points: {positions: [1, 0, 0, 2, 0, 0]}}]})");
  Expect("spindrift run two.yaml --out two.ply", 0);
  const std::string check = "spindrift check two.yaml --set 'objects.a.points=";
  Expect(check + "{file: two.ply, of: b}'", 0, "a: 2");
  Expect(check + "{file: two.ply, of: c}'", 2, "two.ply: it has no object \"c\"");
  Expect(check + "{file: two.obj}'", 2, "must end in .ply");
  Expect("spindrift check tank.yaml --set objects.water.points.file=two.ply", 2,
         "take the place of a shape");
  Expect("spindrift check two.yaml --set 'objects.a={name: a, cloth: {}, points: {file: two.ply}}'",
         2, "are only for a liquid");
}

}  // namespace
}  // namespace spindrift::test

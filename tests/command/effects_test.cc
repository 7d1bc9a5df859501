#include "tests/command/run_fixture.h"

namespace spindrift::test {
namespace {

class Effects : public InFolderWithScene {
 protected:
  const std::string sparks = "'" + (kExamples / "sparks.yaml").string() + "' ";
};

TEST_F(Effects, EmissionThatOutgrowsTheMemoryStopsWithACheckpointAndTheServerLives) {
  const ServerProcess small("--devices cpu --memory 24MiB");
  const std::string run =
      "spindrift run " + sparks + "--set emitters.torch.rate=1e5 --set frames=14 --frames 14 ";
  Expect(run + "--out a.ply --checkpoint saved --server " + small.address, 1,
         "emitter \"torch\" would outgrow the memory");
  Expect("spindrift run tank.yaml --server " + small.address, 0);
  Expect(run + "--out a.ply --checkpoint saved", 0, "resuming from frame");
  Expect(run + "--out b.ply", 0);
  EXPECT_TRUE(Contents(folder / "a.ply") == Contents(folder / "b.ply"));
}

TEST_F(Effects, ReachPlyFilesByName) {
  Expect("spindrift run " + sparks +
             "--frames 1-2 --out '#.ply' --set 'attributes=[{name: up, type: vector}, {name: n, "
             "type: int}]'",
         0);
  EXPECT_THAT(Contents(folder / "1.ply"), testing::ContainsRegex("element vertex 0\n.*int n\n"));
  EXPECT_THAT(
      Contents(folder / "2.ply"),
      testing::HasSubstr("property float age\nproperty float lifetime\nproperty float up_x\n"
                         "property float up_y\nproperty float up_z\nproperty int n\nend_header"));
}

TEST_F(Effects, ContactsReachTheirOwnFilesOnAnyPartitionsAndAfterAResume) {
  const std::string run =
      "spindrift run " + sparks +
      "--set 'colliders=[{shape: {plane: {point: [0, 9, 0]}}, events: {}}]' --set frames=30 ";
  Expect(run + "--contacts a/#.ply", 0);
  EXPECT_THAT(Contents(folder / "a/1.ply"), testing::ContainsRegex("element vertex 0\n.*normal_z"));
  EXPECT_THAT(Contents(folder / "a/30.ply"), testing::ContainsRegex("element vertex [1-9]"));
  Expect(run + "--contacts b/#.ply --checkpoint saved --partitions 3 --frames 1-25", 0);
  Expect(run + "--contacts b/#.ply --checkpoint saved", 0, "resuming from frame 25");
  EXPECT_TRUE(AreSame(FilesIn(folder / "a"), FilesIn(folder / "b")));
  Expect("spindrift run tank.yaml --contacts c/#.ply", 2, "events");
}

TEST_F(Effects, AWrittenFrameCanBeAddedToAnotherScene) {
  Expect("spindrift run " + sparks + "--frames 3 --out three.ply", 0);
  Expect("spindrift run " + sparks +
             "--frames 2 --out two.ply --set 'emitters=[]' --set "
             "'edits=[{frame: 1, add: sparks, particles: {file: " +
             folder / "three.ply" + "}}]'",
         0);
  const auto size_of = [&](const char* name) {
    const std::string bytes = Contents(folder / name);
    return bytes.size() - bytes.find("element vertex");
  };
  EXPECT_EQ(size_of("two.ply"), size_of("three.ply"));
}

TEST_F(Effects, SurfacesReachPlyFilesAsFaces) {
  const std::string run =
      "spindrift run '" + (kExamples / "harbour.yaml").string() + "' --frames 1 ";
  Expect(run + "--out '{object}.ply' --surface mesh.ply --surface-objects " + "crates,rope", 0);
  const std::string crates = Contents(folder / "crates.ply");
  EXPECT_THAT(crates, testing::ContainsRegex("element vertex 12\n.*element face 3\n"));
  EXPECT_THAT(crates, testing::EndsWith(std::string("\4\10\0\0\0\11\0\0\0\12\0\0\0\13\0\0\0", 17)));
  EXPECT_THAT(Contents(folder / "water.ply"), testing::Not(testing::HasSubstr("element face")));
  // The rope is a tube of 41 rings.
  EXPECT_THAT(Contents(folder / "mesh.ply"),
              testing::ContainsRegex("element vertex 258\n.*element face 243\n"));
  Expect("spindrift run '" + (kExamples / "sparks.yaml").string() + "' --surface a#.ply", 2,
         "the scene has none");
}

TEST_F(Effects, MistakesInSolidsAreNamed) {
  const std::string sheet = "shape: {sheet: {u: [1, 0, 0], v: [0, 1, 0]}}, ";
  for (const auto& [keys, words] : std::map<std::string, std::string>{
           {"shape: {box: {min: [0, 0, 0], max: [1, 0.01, 1]}}, shape_matched: {}",
            "is 0.01 m thick, and so too thin for a body at a spacing of 0.02; a spacing of 0.005 "
            "would do"},
           {sheet + "quads: {}", "needs \"planar: true\""},
           {sheet + "rope: {}", "must be a line"},
           {sheet + "cloth: {pressure: 9}", "needs a closed shape"},
           {sheet + "cloth: {tethers: 0}", "need pins"},
           {sheet + "cloth: {}, pins: [{shape: {sphere: {center: [5, 5, 5], radius: 1}}}]",
            "holds none of"},
           {sheet + "cloth: {}, ignores: [b]", "names \"b\", which is no group"},
           {sheet + "cloth: {}, copies: {count: [100, 100, 1], step: [0, 0, 1]}",
            "the limit for one of its kind is 4 million"},
           {sheet + "cloth: {}, copies: {}", "needs one of"}}) {
    folder.Write("a.yaml", "spacing: 0.02\nobjects: [{name: a, " + keys + "}]\n");
    Expect("spindrift check a.yaml", 2, words);
  }
}

TEST_F(Effects, MistakesAreNamedWithTheirPlace) {
  const std::string scene = Contents(folder / "tank.yaml");
  for (const auto& [line, words] : std::map<std::string, std::string>{
           {"attributes: [{name: heat, update: exp(-agee)}]",
            "a.yaml:9:35: attributes.heat.update has an error at column 6"},
           {"attributes: [{name: vx}]", "is taken"},
           {"attributes: [{name: 2 big}]", "must be letters"},
           {"attributes: [{name: a, type: double}]", "expected one of float, int, vector"},
           {"emitters: [{into: oil, point: {}, rate: 1}]",
            "names \"oil\", which is not among the objects"},
           {"emitters: [{into: water, point: {}, rate: 99, speed: 2}]", "use a nozzle or a volume"},
           {"emitters: [{into: water, point: {}}]", "needs \"rate\" or \"bursts\""},
           {"emitters: [{into: water, rate: 1}]", "needs a source: point, volume, surface, nozzle"},
           {"emitters: [{into: water, nozzle: {direction: [0, 1, 0], radius: 0.1}, rate: 5}]",
            "takes no rate"},
           {"emitters: [{into: water, point: {}, rate: 1, start: 2, end: 1}]", "before its start"},
           {"emitters: [{into: water, surface: {plane: {}}, rate: 1}]", "has no end"},
           {"fields: [{drag: {}, magnitude: -1}]", "must not be negative"},
           {"fields: [{radial: {}, objects: []}]", "leave it out to mean all"}}) {
    folder.Write("a.yaml", scene + line + "\n");
    Expect("spindrift check a.yaml", 2, words);
  }
}

}  // namespace
}  // namespace spindrift::test

// No command may replace a file that the user did not name as an output.
#include <regex>

#include "client/output/json.h"
#include "tests/command/run_fixture.h"
#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class UsersFiles : public InFolderWithScene {
 protected:
  const std::string run = "spindrift run tank.yaml --set frames=6 ";
};

TEST_F(UsersFiles, NoOutputIsAnInputUnderAnySpellingOrLink) {
  const std::string ring = Contents(kExamples / "ring.obj");
  folder.Write("ring.obj", ring);
  Expect(
      "ln -s ring.obj soft.obj; ln ring.obj hard.obj; ln -s . here; ln -s ring.obj f.3.ply; "
      "ln -s ring.obj f.2.500.obj; ln -s ring.obj p.4.png; ln -s ring.obj m.mp4; ln -s ring.obj "
      "f.pvd",
      0);
  const std::string scene = run + "--set 'colliders=[{shape: {mesh: {file: ring.obj}}}]' ";
  for (const char* name : {"ring.obj", "./ring.obj", "$PWD/ring.obj", "soft.obj", "hard.obj",
                           "here/ring.obj", "new/../ring.obj", "new/../soft.obj"}) {
    for (const char* flag : {"--out ", "--surface ", "--stats ", "--trace ", "--capture "})
      ExpectRefusal(scene + "--frames 1 --out fine/#.ply " + flag + name, "would overwrite");
  }
  for (const char* flags : {"--out f.#.ply", "--out f.#.obj --samples 2", "--out p.#.png",
                            "--out m.mp4", "--out f.#.vtp", "--stats tank.yaml"})
    ExpectRefusal(scene + "--checkpoint saved " + flags, "would overwrite");
  ExpectRefusal(run + "--out a.#.ply --stats here/a.5.ply", "would be written twice");
  ExpectRefusal(run + "--out a.#.ply --out here/a.#.ply", "would be written twice");
}

TEST_F(UsersFiles, MeshSequencesSeedsAndConvertedFilesAreInputs) {
  for (int frame = 1; frame <= 6; ++frame)
    folder.Write("limb." + std::to_string(frame) + ".obj", Contents(kExamples / "ring.obj"));
  ExpectRefusal(
      run +
          "--set 'colliders=[{shape: {mesh: {files: limb.#.obj}}}]' --out limb.#.obj --frames 5-6",
      "limb.5.obj would overwrite");
  for (const char* name : {"limb.1.obj", "limb.6.obj"}) {
    ExpectRefusal(run +
                      "--set frames=1 --set 'colliders=[{shape: {mesh: {files: limb.#.obj, first: "
                      "2}}}]' --out " +
                      name,
                  "would overwrite");
  }
  Expect("rm limb.[4-6].obj", 0);
  ExpectRefusal(
      run +
          "--set 'colliders=[{shape: {mesh: {files: limb.#.obj}}}]' --out limb.#.obj --frames 4-6",
      "limb.4.obj would become an input");
  Expect(run + "--out w.#.ply --out w.mc", 0);
  ExpectRefusal(
      run + "--set 'objects=[{name: w, points: {file: w.4.ply}, fluid: {}}]' --out w.#.ply",
      "w.4.ply would overwrite");
  Expect("ln w.2.ply copy.5.ply", 0);
  for (const char* command : {"convert", "mesh"})
    ExpectRefusal(std::string("spindrift ") + command + " w.#.ply --out copy.#.ply",
                  "the input w.2.ply");
  ExpectRefusal("spindrift convert w.mc --out w.mcx", "w.xml would overwrite");
}

TEST_F(UsersFiles, ASampleThatSeedsTheSceneOutlivesItsFrame) {
  Expect(run + "--out w.#.ply --samples 2", 0);
  const std::string seed = Contents(folder / "w.3.500.ply");
  Expect(run + "--set 'objects=[{name: w, points: {file: w.3.500.ply}, fluid: {}}]' --out w.#.ply",
         0, "such as w.3.500.ply");
  EXPECT_TRUE(Contents(folder / "w.3.500.ply") == seed);
  EXPECT_FALSE(fs::exists(folder / "w.4.500.ply"));
}

TEST_F(UsersFiles, AFetchSparesWhatItsSessionWasReadFrom) {
  SharedServer shared;
  shared.Start("--state-dir state");
  const std::string id = shared.Expect("spindrift submit puddle.yaml");
  const std::string fork = shared.Expect("spindrift fork " + id);
  for (const std::string& session : {id, fork})
    shared.Expect("spindrift fetch --frames 1 --out ring.obj " + session, 2, "would overwrite");
  EXPECT_TRUE(Contents(shared.folder / "ring.obj") == Contents(kExamples / "ring.obj"));
  shared.Expect(
      "mkdir moved; cp ring.obj moved; spindrift fetch --frames 1 --out moved/ring.obj " + id, 2,
      "would overwrite a copy of the input");

  const std::string other_id =
      shared.Expect("spindrift submit puddle.yaml --set 'gravity=[0, -1, 0]'");
  shared.Expect("spindrift fetch " + other_id + " && spindrift fetch --out w.#.ply --frames 7-9 " +
                id);
  shared.Expect("spindrift fetch --out w.#.ply --frames 1-3 " + other_id, 0,
                "frames 7-9, such as w.7.ply, are left from another");

  const std::string wedge =
      shared.Expect("spindrift submit puddle.yaml --wedge frames=1,2 2>/dev/null");
  const std::string fetch = "spindrift fetch --out 'out/{wedge}/#.ply' " + wedge;
  shared.Expect(fetch + " && " + fetch);
  shared.folder.Write("out/wedges.json", R"({"wedges": "of cheese"})");
  shared.Expect(fetch, 2, "out/wedges.json would be replaced");
}

TEST_F(UsersFiles, ASideFileIsReplacedOnlyAsWeWroteIt) {
  for (const auto& [pattern, side] : {std::pair("shot.#.usda", "shot.usda"),
                                      {"shot.#.usda", "shot.manifest.usda"},
                                      {"water.mcx", "water.xml"},
                                      {"a.#.vtp", "a.pvd"}}) {
    const std::string command = run + "--out " + pattern;
    const std::string refusal = side + std::string(" would be replaced");
    folder.Write(side, "#usda 1.0\ndef Xform \"MyShot\" {}\n");
    ExpectRefusal(command, refusal);
    fs::remove(folder / side);
    for (int round = 0; round < 2; ++round) Expect(command, 0);
    const std::string ours = Contents(folder / side);
    for (const std::string& edited : {ours + "# a light\n", " " + ours, std::string()}) {
      folder.Write(side, edited);
      ExpectRefusal(command, refusal);
    }
    folder.Write(side, ours);
  }
  Expect(run + "--out w.#.ply; echo mine >b.usda; echo mine >scale.html", 0);
  ExpectRefusal("spindrift convert w.#.ply --out b.#.usda", "b.usda would be replaced");
  ExpectRefusal("spindrift scale tank.yaml --out .", "scale.html would be replaced");
}

TEST_F(UsersFiles, IndexesOfFormatVersion1AreOursUnlessTheyAreEdited) {
  fs::copy(kSourceRoot / "tests/fixtures/version-1/indexes", folder / "old");
  const std::string command = run + "--out old/a.#.usda --out old/b.#.vtp --out old/c.mcx";
  for (const auto& [edit, name] : {std::pair("s/(2, 2)/(9, 2)/", "old/a.usda"),
                                   {"s/(2, 1)/(2, 0)/", "old/a.usda"},
                                   {"s/component/group/", "old/a.usda"},
                                   {"s/endTimeCode = 2/endTimeCode = 9/", "old/a.usda"},
                                   {"s/ ids/ ids = [1]/", "old/a.usda"},
                                   {"s/ ids/ ids = [1]/", "old/a.manifest.usda"},
                                   {"s/0.0666/0.0999/", "old/b.pvd"},
                                   {"s/200-400/200-900/", "old/c.xml"}}) {
    const std::string unedited = Contents(folder / name);
    Expect(std::string("sed -i '") + edit + "' " + name, 0);
    ExpectRefusal(command, name + std::string(" would be replaced"));
    folder.Write(name, unedited);
  }
  Expect(command, 0);
  EXPECT_THAT(Contents(folder / "old/a.usda"), HasSubstr("a.6.usda"));
}

TEST_F(UsersFiles, AFailureLeavesItsFilesBesideOthersOfTheSameName) {
  for (const char* name : {"pool.capture", "shot.partial.mp4", "saved/frame.0001.ckpt"})
    folder.Write(name, "mine");
  const std::string failing = run +
                              "--set name=pool --out shot.mp4 --resolution 32x32 "
                              "--set 'edits=[{frame: 2, set: objects.water.fluid.viscosity, to: "
                              "1e8}]' --set solver.fluid=dfsph";
  for (int round = 0; round < 2; ++round)
    EXPECT_THAT(Expect(failing, 1, "replay pool.2.capture"), HasSubstr("shot.partial.2.mp4"));
  Expect(run + "--checkpoint saved --checkpoint-every 2", 0);
  for (const char* name : {"pool.capture", "shot.partial.mp4", "saved/frame.0001.ckpt"})
    EXPECT_EQ(Contents(folder / name), "mine");
}

TEST_F(UsersFiles, AReplacedFileKeepsItsModeAndALinkStays) {
  Expect(
      "mkdir store; echo old >store/2.ply; chmod 640 store/2.ply; ln -s store/2.ply w.2.ply; "
      "ln -s store/new/3.ply w.3.ply; echo old >stats; chmod 600 stats",
      0);
  Expect(run + "--out w.#.ply --out plain/#.ply --stats stats", 0);
  EXPECT_EQ(Expect("stat -c '%F %a' stats store/2.ply; readlink w.2.ply w.3.ply", 0),
            "regular file 600\nregular file 640\nstore/2.ply\nstore/new/3.ply\n");
  EXPECT_TRUE(Contents(folder / "store/2.ply") == Contents(folder / "plain/2.ply"));
  EXPECT_TRUE(Contents(folder / "store/new/3.ply") == Contents(folder / "plain/3.ply"));
  Expect("ln -s loop loop; " + run + "--stats loop", 1, "Too many levels of symbolic links");
}

TEST_F(UsersFiles, AFlagThatWouldBeIgnoredIsNamed) {
  for (const std::string flag : {"--checkpoint", "--stats", "--trace", "--surface", "--poses",
                                 "--contacts", "--frames", "--server"})
    ExpectRefusal(run + flag + " ''", flag + " is empty");
  for (const std::string flag : {"--surface-objects", "--surface-attributes", "--surface-smoothing",
                                 "--surface-radius", "--surface-voxel-size"})
    ExpectRefusal(run + flag + " 1", flag + " requires --surface");
  ExpectRefusal(run + "--checkpoint= --out=a.#.ply", "--checkpoint has no value");
  ExpectRefusal("spindrift-server --state-dir ''", "--state-dir: the name is empty");
  Expect(run + "--up z", 0, "--up has no effect");
  Expect(run + "--resolution 64x64 --out a.#.ply", 0, "--resolution has no effect");
  EXPECT_THAT(Expect(run + "--capture '' --up z --out a.#.ply", 0), Not(HasSubstr("no effect")));
}

TEST(Json, HasItsKeysInOrderAtEveryDepth) {
  client::JsonObject inner;
  client::JsonObject outer;
  for (const char* key : {"d", "b", "h", "a", "g", "c", "f", "e"}) client::Put(inner, key, 1);
  for (const char* key : {"z", "x", "y"}) client::Put(outer, key, inner);
  EXPECT_EQ(std::regex_replace(client::ToText(outer), std::regex("[^a-z]"), ""),
            "xabcdefghyabcdefghzabcdefgh");
}

}  // namespace
}  // namespace spindrift::test

#include <csignal>
#include <cstring>

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include "tests/command/run_fixture.h"

namespace spindrift::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Command = InFolderWithScene;

TEST_F(Command, WritesPlySortedById) {
  Expect("spindrift run tank.yaml --frames 1,9 --out 'new/földer/a.$F4.ply'", 0, "Progress: 100%");
  const std::string header =
      "ply\nformat binary_little_endian 1.0\ncomment spindrift 1\ncomment up y\ncomment unit 1\n"
      "comment fps 24\ncomment time_scale 1\ncomment radius 0.0125\ncomment points 0 \"water\"\n"
      "comment liquid\nelement vertex 512\nproperty float x\nproperty float y\n"
      "property float z\nproperty float vx\nproperty float vy\nproperty float vz\nproperty int id\n"
      "property int object\nproperty float density\nend_header\n";
  struct Row {
    float position[3], velocity[3];
    int32_t id, object;
    float density;
  } rows[512];
  EXPECT_THAT(NamesIn("new/földer"), ElementsAre("a.0001.ply", "a.0009.ply"));
  for (const char* name : {"a.0009.ply", "a.0001.ply"}) {
    std::string bytes = Contents(folder / "new/földer/" + name);
    const size_t origin = bytes.find("comment spindrift-origin 1 frame ");
    ASSERT_NE(origin, std::string::npos);
    bytes.erase(origin, bytes.find('\n', origin) + 1 - origin);
    ASSERT_EQ(bytes.substr(0, header.size()), header);
    ASSERT_EQ(bytes.size(), header.size() + sizeof rows);
    std::memcpy(rows, &bytes[header.size()], sizeof rows);
    for (int32_t i = 0; i < 512; ++i) ASSERT_EQ(rows[i].id, i);
  }
  EXPECT_THAT(rows[1].position, ElementsAre(0.0375F, 0.0125F, 0.0125F));
  // One particle is inside the block, and the other is against the floor.
  EXPECT_NEAR(rows[3 + 8 * 3 + 64 * 3].density, 1000, 0.01);
  EXPECT_NEAR(rows[3 + 64 * 3].density, 1000, 0.2);
}

TEST_F(Command, GivesEachObjectItsOwnFilesEvenAnEmptyOne) {
  Expect(
      "spindrift run tank.yaml --set start_frame=-3 --frames -2--1 --out '{object}/%02d.ply' --set "
      "'objects=[{name: a/b, fluid: {}, shape: {sphere: {center: [.1, .1, .1], radius: .02}}}, "
      "{name: none, fluid: {}}]'",
      0);
  EXPECT_THAT(NamesIn("a_b"), ElementsAre("-1.ply", "-2.ply"));
  EXPECT_THAT(Contents(folder / "none/-1.ply"), HasSubstr("element vertex 0\n"));
}

TEST_F(Command, WritesStats) {
  Expect("spindrift run tank.yaml --stats s.json", 0);
  google::protobuf::Struct stats;
  ASSERT_TRUE(
      google::protobuf::util::JsonStringToMessage(Contents(folder / "s.json"), &stats).ok());
  const auto& frames = stats.fields().at("frames").list_value().values();
  ASSERT_EQ(frames.size(), 12);
  const auto& last = frames[11].struct_value().fields();
  EXPECT_EQ(last.at("frame").number_value(), 12);
  EXPECT_EQ(last.at("particles").number_value(), 512);
  EXPECT_GT(last.at("steps").number_value(), 1);
  EXPECT_GT(last.at("seconds").number_value(), 0);
  EXPECT_EQ(last.at("hash").string_value().size(), 16);
  const auto& kernel = stats.fields().at("kernels").list_value().values(0).struct_value().fields();
  EXPECT_EQ(kernel.at("name").string_value(), "flip.apply_operator");
  EXPECT_GT(kernel.at("calls").number_value(), 11);
  EXPECT_GT(kernel.at("seconds").number_value(), 0);
}

TEST_F(Command, WritesThroughAPipeOrALinkToItsOutputAndLeavesThemInPlace) {
  const std::string run = "spindrift run tank.yaml --set frames=1 --stats ";
  Expect("mkfifo pipe; cat pipe & " + run + "pipe && wait && test -p pipe", 0, "\"kernels\"");
  Expect("ln -s /proc/self/fd/1 output; " + run + "output >>log && test -L output && cat log", 0,
         "\"kernels\"");
}

TEST_F(Command, ChecksASceneAndTestsItself) {
  EXPECT_THAT(Expect("spindrift check tank.yaml", 0, "particles: 512\n"), HasSubstr("memory: "));
  Expect("spindrift selftest", 0, "All devices give the same bits.");
}

TEST_F(Command, RefusesBadInputWithItsCauseAndWritesNothing) {
  folder.Write("cut.stl",
               Contents(kSourceRoot / "tests/fixtures/meshes/box-binary.stl").substr(0, 300));
  const std::pair<std::string, std::string> cases[] = {
      {"--frames 1-100:5", "write 1-100x5"},
      {"--frames 10-13", "the scene's frames are 1 to 12"},
      {"--out a.ply", "add a frame number"},
      {"--out a.#.xyz", "must be .ply"},
      {"--out {objects}.#.ply", "the only fields in braces"},
      {"--partitions 0", "--partitions"},
      {"--simd-width 3", "no SIMD width 3"},
      {"--devices gpu", "unknown device \"gpu\""},
      {"--devices cuda:63", "cuda:63 is not available"},
      {"--voxel-size nan", "--voxel-size: expected a number from 1e-09 to 1e+09, not nan"},
      {"--unit km", "--unit: the unit must be"},
      {"--trace ./tank.yaml", "--trace: ./tank.yaml would overwrite the input"},
      {"--server http://127.0.0.1:1", "HOST:PORT, not by a URL"},
      {"--set 'edits=[{frame: 1, add: water, particles: {positions: [[0, 1], [2, 3], [4, 5]]}}]'",
       "each row of positions must be three numbers"},
      {"--progress loud", "--progress"},
      {"--no-such-flag", "--no-such-flag"},
      {"--set solver.fluid=dfpsh", "did you mean \"dfsph\""},
      {"--set spacing=1e-5", "--set spacing=1e-5: spacing of 1e-05 gives about 8e+12 particles"},
      {"--set spacing=1", "tank.yaml:5:5: objects.water.shape is too small to hold a particle"},
      {"--set colliders.tank.container=false",
       "tank.yaml:5:5: objects.water.shape holds no particle"},
      {"--set objects.0.shape.box.max.1=-1", "must be above min"},
      {"--set 'objects.0.shape={plane: {}}'", "cannot be filled"},
      {"--set 'objects.0.transform.translate=[1e8, 0, 0]'", "the world ends at"},
      {"--set 'objects.0.shape={mesh: {file: " + (kExamples / "cup.obj").string() + "}}'",
       "open mesh"},
      {"--set 'colliders.0.shape={mesh: {file: cut.stl}}'",
       "cut.stl: the file is cut short: it has 4 of its 12"},
      {"--set 'colliders.0.shape={mesh: {file: absent.obj}}'",
       "cannot read absent.obj: No such file"},
      {"--set colliders.0.transform.scale=0", "must not be zero"},
      {"--set 'colliders.0.transform.keys=[{time: 1, scale: 1}, {frame: 2, scale: 2}]'",
       "must come later"},
      {"--set fps=0.001", "over 10000 steps a frame"}};
  for (const auto& [flags, text] : cases) {
    Expect("spindrift run tank.yaml --out out/#.ply --stats out/s.json " + flags, 2, text);
    EXPECT_FALSE(fs::exists(folder / "out")) << flags;
  }
  Expect("spindrift run absent.yaml", 2, "cannot read absent.yaml");
  Expect("spindrift", 2, "Usage");
}

TEST_F(Command, FailsAnUnstableSceneWithItsFrameAndObject) {
  const std::string run = "spindrift run tank.yaml --out out/#.ply --set ";
  Expect(run + "'objects.0.velocity=[1e9, 0, 0]'", 1, "frame 2: \"water\" is unstable or too fast");
  EXPECT_THAT(NamesIn("out"), ElementsAre("1.ply"));
  Expect(run +
             "'colliders.0.transform.keys=[{frame: 3, translate: [0, 0, 0]}, {frame: 4, translate: "
             "[1e5, 0, 0]}]'",
         1, "frame 4: collider \"tank\" is too fast");
  Expect(run + "objects.0.fluid.viscosity=1e9 --set solver.fluid=dfsph", 1,
         "frame 2: \"water\" is too thick");
  Expect(
      run +
          "'colliders.0.transform.keys=[{frame: 1, scale: 1}, {frame: 6, scale: [0.25, 0.15, 1]}]'",
      1, "\"water\" is being crushed");
  Expect(run + "colliders=[] --set 'objects.0.transform.translate=[0, -52428, 0]'", 1,
         "\"water\" reached the edge of the world");
}

TEST_F(Command, SaysTryAgainWhenItsServerIsGone) {
  ServerProcess server;
  const std::string run = "spindrift run tank.yaml --set frames=1000000 --server " + server.address;
  Process client(folder, run);
  client.AwaitLine("Progress: ");
  server.process.Signal(SIGKILL);
  EXPECT_EQ(client.Wait().code, 75);
  Expect(run, 75, "cannot reach a Spindrift server at " + server.address);
}

TEST_F(Command, ReportsAnUnwritableFolder) {
  // No one, not even root, can make a folder in a file, or a file in /proc.
  for (const char* flag :
       {"--out tank.yaml/#.ply", "--stats tank.yaml/s.json", "--checkpoint tank.yaml/c"}) {
    Expect(std::string("spindrift run tank.yaml ") + flag, 1, "cannot make the folder tank.yaml");
  }
  Expect("spindrift run tank.yaml --out /proc/#.ply", 1, "cannot write /proc/1.ply");
  Expect("TMPDIR=tank.yaml spindrift run tank.yaml", 1, "cannot make the folder tank.yaml");
}

TEST_F(Command, LeavesNoPartialFileWhenAWriteFails) {
  const ServerProcess server;
  const std::string run = "ulimit -f 8; spindrift run tank.yaml --out out/#.ply";
  Expect(run + " --server " + server.address, 1, "cannot write out/1.ply: File too large");
  Expect(run, 1, "1.frame: File too large");
  EXPECT_THAT(NamesIn("out"), IsEmpty());
}

TEST_F(Command, KeepsOnlyWholeFilesWhenTheDiskFills) {
  const std::string on_small_disk =
      "mkdir -p disk; unshare -rm bash -c 'mount -t tmpfs -o size=50k none disk && ";
  if (Shell(folder, on_small_disk + "true'").code != 0)
    GTEST_SKIP() << "cannot mount a small disk here";
  Expect(on_small_disk +
             "spindrift run tank.yaml --out disk/#.ply; code=$?; cp -r disk kept; exit $code'",
         1, "cannot write disk/3.ply: No space left on device");
  Expect("spindrift run tank.yaml --out whole/#.ply --frames 1-2", 0);
  EXPECT_TRUE(AreSame(FilesIn(folder / "kept"), FilesIn(folder / "whole")));
}

TEST_F(Command, TakesItsPrivateServerWithItWhenKilled) {
  Process client(folder, "exec spindrift run tank.yaml --set frames=1000000");
  client.AwaitLine("Progress: ");
  client.Signal(SIGKILL);
  EXPECT_EQ(client.Wait().code, 128 + SIGKILL);
  EXPECT_TRUE(fs::is_empty(folder / "tmp"));
}

TEST_F(Command, WorksFromAnAwkwardTemporaryFolder) {
  Expect("TMPDIR='a b?#%" + std::string(150, 'x') + "' spindrift check tank.yaml", 0,
         "particles: 512");
}

}  // namespace
}  // namespace spindrift::test

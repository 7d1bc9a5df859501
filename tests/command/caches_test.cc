#include "client/cache/format.h"
#include "tests/command/run_fixture.h"

namespace spindrift::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using CacheCommands = InFolderWithScene;

std::string EveryFormatIn(const std::string& folder) {
  std::string flags;
  for (const char* name :
       {"#.ply", "#.usda", "#.bgeo", "a.mc", "b.mcx", "a.pdc", "#.prt", "#.vtp", "#.obj", "#.vdb"})
    flags += " --out '" + folder + "/" + name + "'";
  return flags;
}

TEST_F(CacheCommands, GiveTheSameFilesOnAnyPartitionsAndAfterAResume) {
  const std::string run =
      "spindrift run tank.yaml --set start_frame=-1 --set frames=4 --samples 2 --up z ";
  Expect(run + EveryFormatIn("a"), 0);
  Expect(run + EveryFormatIn("b") + " --checkpoint saved --frames -1-0 --partitions 3", 0);
  EXPECT_THAT(Contents(folder / "b/cache.pvd"), Not(HasSubstr("\"1.vtp")));
  Expect(run + EveryFormatIn("b") + " --checkpoint saved", 0, "resuming from frame 0");
  // There are seven samples in each format, two .xml files, a .pvd, and USD's root and manifest.
  EXPECT_EQ(NamesIn("a").size(), 7 * 10 + 5);
  EXPECT_TRUE(AreSame(FilesIn(folder / "a"), FilesIn(folder / "b")));
  EXPECT_THAT(Contents(folder / "a/cache.pvd"), ContainsRegex("\"-1.vtp.*\"-0.500.vtp.*\"2.vtp"));
  Expect(run + EveryFormatIn("b") + " --checkpoint saved --unit mm", 0, "had another --up, --unit");
}

TEST_F(CacheCommands, ConvertingInFarmTasksGivesWhatTheRunWouldHave) {
  Expect(
      "spindrift run tank.yaml --set time_scale=0.5 --set fps=30 --frames 1-6 --out in/a.####.ply",
      0);
  Expect("spindrift run tank.yaml --set time_scale=0.5 --set fps=30 --frames 1-6 --samples 3" +
             EveryFormatIn("run"),
         0);
  const std::string convert =
      "spindrift convert in/a.####.ply --samples 3" + EveryFormatIn("tasks");
  Expect(convert + " --frames 4-6 & " + convert + " --frames 1-3 && wait $!", 0,
         "Frames 4 to 6, 512 particles");
  for (const auto& [name, bytes] : FilesIn(folder / "run"))
    EXPECT_TRUE(Contents(folder / "tasks/" + name) == bytes) << name;
  EXPECT_EQ(NamesIn("tasks"), NamesIn("run"));
}

TEST_F(CacheCommands, ConvertReadsWhatWasWrittenAndFindsItsFrames) {
  Expect(
      "spindrift run tank.yaml --set start_frame=-1 --set time_scale=2 --frames -1,2 --out "
      "in/#.ply "
      "--out in/#.bgeo --out in/a.#.mcx --out in/a.pdc --out in/#.prt",
      0, "frame -1 is in/aFrame-1.mcx");
  const client::PointCloud truth = Must(client::ReadCache(folder / "in/2.ply")).cloud;
  for (const char* name : {"#.bgeo", "a.mcx", "a.#.pdc", "#.prt"}) {
    Expect(std::string("rm -rf out; spindrift convert --out out/#.ply in/") + name, 0);
    EXPECT_THAT(NamesIn("out"), ElementsAre("-1.ply", "2.ply")) << name;
    const client::PointCloud read = Must(client::ReadCache(folder / "out/2.ply")).cloud;
    EXPECT_THAT(read.Find("position")->As<float>(),
                testing::Pointwise(testing::FloatEq(), truth.Find("position")->As<float>()));
    // The velocity is per second of playback.
    EXPECT_FLOAT_EQ(read.Values<float>("velocity", 3)[1],
                    2 * truth.Values<float>("velocity", 3)[1]);
    EXPECT_FLOAT_EQ(read.Values<float>("radius", 1)[0], 0.0125F);
  }
  Expect("spindrift convert in/a.500.pdc --out one/#.obj", 0);
  EXPECT_THAT(NamesIn("one"), ElementsAre("2.obj"));
}

// What users have stored must open in every later release, so this file never changes.
TEST_F(CacheCommands, ConvertTakesAnNCachesRateAndSaysWhichPdcFilesItLeavesOut) {
  Expect("spindrift run tank.yaml --set fps=30 --frames 1-6 --out in/a.mcx --out in/a.pdc", 0);
  for (const char* name : {"a.mcx", "aFrame2.mcx"}) {
    Expect(std::string("rm -rf out; spindrift convert --out out/#.ply in/") + name, 0);
    EXPECT_EQ(Must(client::ReadCache(folder / "out/2.ply")).shot.fps, 30) << name;
  }
  Expect("spindrift convert in/a.pdc --out few/#.ply", 0, "5 of its files; if it has another rate");
  EXPECT_THAT(Expect("spindrift convert in/a.pdc --out all/#.ply --fps 30", 0, "Frames 1 to 6"),
              Not(HasSubstr("left out")));
}

TEST(CacheFiles, OfVersion1KeepTheirShot) {
  const client::CacheFile file =
      Must(client::ReadCache(kSourceRoot / "tests/fixtures/version-1/cache.ply"));
  EXPECT_EQ(std::tuple(file.shot.fps, file.shot.time_scale, file.shot.radius),
            std::tuple(30, 0.5, 0.25));
  ASSERT_EQ(file.shot.objects.size(), 1);
  EXPECT_EQ(file.shot.objects[0].name, "é \"1\"");
  // The file is in centimetres, with z up.
  EXPECT_THAT(file.cloud.Find("position")->As<float>(), ElementsAre(1.25, 2.25, 3.25));
}

TEST_F(CacheCommands, MistakesAreNamedAndWriteNothing) {
  Expect("spindrift run tank.yaml --frames 1-2 --out in/#.ply --out in/#.prt", 0);
  folder.Write("cut.bgeo", std::string("BgeoV\0\0\0\5", 9));
  folder.Write("bare.ply",
               "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float "
               "y\nproperty float z\nend_header\n0 0 0\n");
  for (const auto& [flags, text] :
       {std::pair("run tank.yaml --out o/#.abc", ".bgeo, "),
        {"run tank.yaml --out o/a.usda", "add a frame number"},
        {"run tank.yaml --out o/a.mc --out o/a.mcx", "o/a.xml would be written twice"},
        {"run tank.yaml --out o/a.pdc --set fps=4000 --samples 2", "6000 samples"},
        {"run tank.yaml --out o/#.ply --up x", "y or z"},
        {"run tank.yaml --out o/#.ply --unit furlong", "a number of metres"},
        {"convert in/#.ply --out o/#.bgeo --frames 1-3", "has no frame 3"},
        {"convert in/#.ply --out o/a.bgeo", "add a frame number"},
        {"convert in/#.ply --out in/#.ply", "in/1.ply would overwrite an input"},
        {"convert in/#.prt --out 'o/{object}.#.ply'", "names its objects"},
        {"convert in/#.bgeo --out o/#.ply", "no files such as in/1.bgeo"},
        {"convert in/#.vdb --out o/#.ply", "must end in"},
        {"convert bare.ply --out o/a.vdb", "give --radius"},
        {"convert cut.bgeo --out o/a.ply", "cut.bgeo: the file is cut short"}}) {
    Expect(std::string("spindrift ") + flags, 2, text);
  }
  Expect("PATH=/nowhere $(command -v spindrift) convert in/#.ply --out o/#.usdc", 1, "usdcat");
  EXPECT_THAT(NamesIn("o"), testing::IsEmpty());
}

}  // namespace
}  // namespace spindrift::test

#include <png.h>

#include <cmath>
#include <csignal>

#include "client/playblast/picture.h"
#include "tests/command/run_fixture.h"

namespace spindrift::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The region of a PNG file that has pixels of some kind.
struct Patch {
  template <class Is>
  Patch(const std::string& path, const Is& is) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_file(&image, path.c_str()) == 0) throw std::runtime_error(path);
    image.format = PNG_FORMAT_RGB;
    size = {static_cast<int>(image.width), static_cast<int>(image.height)};
    client::Picture picture(size);
    png_image_finish_read(&image, nullptr, picture.pixels.data(), 0, nullptr);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        if (!is(glm::ivec3(picture.pixels[picture.Index(x, y)]))) continue;
        ++pixels;
        left = std::min(left, x), right = std::max(right, x + 1);
        top = std::min(top, y), bottom = std::max(bottom, y + 1);
      }
    }
  }

  client::Resolution size;
  int pixels = 0, left = INT32_MAX, right = 0, top = INT32_MAX, bottom = 0;
};

bool IsWater(const glm::ivec3& colour) { return colour.b > colour.r + 30; }
bool IsAmber(const glm::ivec3& colour) { return colour.r > colour.b + 100; }

class Playblast : public InFolderWithScene {
 protected:
  const std::string run = "env -u DISPLAY spindrift run tank.yaml --resolution 320x180 ";
};

TEST_F(Playblast, FramesTheActionAndShowsItMove) {
  Expect("spindrift run tank.yaml --frames 1,12 --out shot.####.png", 0);
  const Patch first(folder / "shot.0001.png", IsWater);
  const Patch last(folder / "shot.0012.png", IsWater);
  EXPECT_EQ(first.size.width, 1280);
  EXPECT_EQ(first.size.height, 720);
  EXPECT_GT(first.pixels, 10'000);
  EXPECT_GT(last.right, first.right + 100);
  EXPECT_TRUE(last.left > 0 && last.top > 0 && last.right < 1280 && last.bottom < 720);
  EXPECT_EQ(Patch(folder / "shot.0001.png", IsAmber).pixels, 0);
}

TEST_F(Playblast, SeesThroughTheScenesCameraAsAPinholeWould) {
  Expect(
      "spindrift run tank.yaml --frames 1 --resolution 600x400 --out a.png --set 'camera="
      "{position: [0, 0, 1.1875], look_at: [0, 0, 0], fov: 40}'",
      0);
  // The nearest centres are 1 m away, from 0.0125 to 0.1875 m up and to the right.
  const double reach = (0.1875 + 0.6 * 0.025) * 200 / std::tan(20 * M_PI / 180);
  const Patch water(folder / "a.png", IsWater);
  EXPECT_NEAR(water.right, 300 + reach, 1.5);
  EXPECT_NEAR(water.top, 200 - reach, 1.5);

  // The cameras look from straight above, from inside the liquid, and with all the liquid behind
  // them.
  for (const auto& [camera, sees_water] : std::map<std::string, bool>{
           {"position: [0.1, 2, 0.1], look_at: [0.1, 0, 0.1]", true},
           {"position: [0.1, 0.1, 0.1], look_at: [0, 0, 0], fov: 170", true},
           {"position: [0.1, 0.1, 1], look_at: [0.1, 0.1, 2]", false}}) {
    Expect(run + "--frames 1 --out a.png --set 'camera={" + camera + "}'", 0);
    EXPECT_EQ(Patch(folder / "a.png", IsWater).pixels > 0, sees_water) << camera;
  }
}

TEST_F(Playblast, DrawsALiquidAsASurfaceAndGrainsAsSpheres) {
  // The camera is so near that the block's front face fills the picture.
  const auto shades = [&](const std::string& material) {
    folder.Write("block.yaml", R"(frames: 1
spacing: 0.02
camera: {position: [0.3, 0.3, 0.4], look_at: [0.3, 0.3, 0]}
objects: [{name: block, shape: {box: {min: [0, 0, 0], max: [0.6, 0.6, 0.08]}}, )" +
                                   material + ": {}}]");
    Expect("spindrift run block.yaml --resolution 240x240 --out " + material + ".png", 0);
    std::vector<int> greens;
    const Patch face(folder / (material + ".png"), [&](const glm::ivec3& colour) {
      greens.push_back(colour.g);
      return true;
    });
    // The frame number is in the lower half.
    const auto [darkest, lightest] = std::ranges::minmax(std::span(greens).first(face.pixels / 2));
    return lightest - darkest;
  };
  EXPECT_LT(shades("fluid"), 15);
  EXPECT_GT(shades("grains"), 60);
}

TEST_F(Playblast, DrawsAnInstanceAsItsParticleIsTurned) {
  folder.Write("tank.yaml", R"(spacing: 0.01
gravity: [0, 0, 0]
camera: {position: [0, 0, 2], look_at: [0, 0, 0]}
objects:
  - name: stick
    shape: {sphere: {radius: 0.005}}
    particles: {spin: [0, 0, 360], instance: {shape: {box: {min: [0, -0.02, -0.02], max: [0.4, 0.02, 0.02]}}}}
)");
  Expect(run + "--frames 1,7 --out '#.png'", 0);
  const double length = 0.4 / 2 * 90 / std::tan(17.5 * M_PI / 180);
  EXPECT_NEAR(Patch(folder / "1.png", IsWater).right, 160 + length, 1.5);
  EXPECT_NEAR(Patch(folder / "7.png", IsWater).top, 90 - length, 1.5);
  EXPECT_LT(Patch(folder / "7.png", IsWater).right, 165);
}

TEST_F(Playblast, OfADraftSaysSo) {
  Expect(run + "--frames 1 --set spacing=0.05 --out a.png", 0, "this is a draft: spacing is 0.05");
  EXPECT_GT(Patch(folder / "a.png", IsAmber).pixels, 50);
}

TEST_F(Playblast, IsTheSameOnAnyPartitionsAndAfterAResume) {
  // With no tank the framing grows with the splash, and a resume must carry that on.
  const std::string open = run + "--set 'colliders=[{shape: {plane: {}}}]' ";
  Expect(open + "--out a/#.png", 0);
  Expect(open + "--out b/#.png --checkpoint saved --set frames=7 --partitions 3", 0);
  Expect(open + "--out b/#.png --checkpoint saved", 0, "resuming from frame 7");
  EXPECT_TRUE(AreSame(FilesIn(folder / "a"), FilesIn(folder / "b")));
}

TEST_F(Playblast, IsDrawnAgainFromTheStartForAnotherCameraOrSize) {
  const std::string resumable =
      "spindrift run tank.yaml --checkpoint saved --out a/#.png --resolution ";
  const std::string camera = " --set 'camera={position: [0, 1, 2], look_at: [0, 0, 0]}'";
  Expect(resumable + "64x48", 0);
  Expect(resumable + "96x48", 0, "starting from the first frame");
  EXPECT_EQ(Patch(folder / "a/1.png", IsWater).size.width, 96);
  Expect(resumable + "96x48" + camera, 0, "had another camera");
  Expect("spindrift run tank.yaml --checkpoint saved", 0, "resuming from frame 12");
}

TEST_F(Playblast, RefusesWhatItCannotWriteBeforeItSimulates) {
  Expect("spindrift run tank.yaml --out a.png", 2, "as in water.####.png");
  Expect("spindrift run tank.yaml --out a.####.mp4", 2, "its name takes no number");
  Expect("spindrift run tank.yaml --out a.mp4 --resolution 1080p", 2, "expected WIDTHxHEIGHT");
  Expect(run + "--out a.mp4 --set 'camera={position: [1, 1, 1], look_at: [1, 1, 1]}'", 2, "camera");
  Expect("program=$(command -v spindrift); PATH= $program run tank.yaml --out a.mp4", 1,
         "there is no ffmpeg");
}

class Movie : public Playblast {
 protected:
  void SetUp() override {
    if (Shell(folder, "command -v ffprobe").code != 0) GTEST_SKIP() << "there is no ffmpeg";
  }

  std::string Facts(const std::string& path) const {
    return Expect(
        "ffprobe -v error -count_frames -of csv=p=0 -show_entries "
        "stream=codec_name,width,height,r_frame_rate,nb_read_frames 'file:" +
            path + "'",
        0);
  }
};

TEST_F(Movie, HasEveryFrameAtTheScenesRate) {
  Expect("spindrift run tank.yaml --set fps=30 --resolution 321x181 --out 'new/a: b.mp4'", 0);
  EXPECT_EQ(Facts("new/a: b.mp4"), "h264,322,182,30/1,12\n");
  EXPECT_THAT(NamesIn("new"), ElementsAre("a: b.mp4"));
  Expect("ffmpeg -v error -i 'file:new/a: b.mp4' -frames:v 1 first.png", 0);
  EXPECT_GT(Patch(folder / "first.png", IsWater).pixels, 500);
  Expect(run + "--frames 2-12x5 --out few.mp4", 0);
  EXPECT_EQ(Facts("few.mp4"), "h264,320,180,24/1,3\n");
}

TEST_F(Movie, OfAFailedRunShowsTheFramesBeforeUnderAnotherName) {
  Expect(run +
             "--out m/a.mp4 --set 'edits=[{frame: 7, set: objects.water.fluid.viscosity, to: "
             "1e8}]' --set solver.fluid=dfsph",
         1, "m/a.partial.mp4");
  EXPECT_THAT(NamesIn("m"), ElementsAre("a.partial.mp4"));
  EXPECT_THAT(Facts("m/a.partial.mp4"), HasSubstr(",7\n"));
}

TEST_F(Movie, IsAbsentAfterAKillAndWholeAfterTheResume) {
  const std::string flags = "--out a.mp4 --checkpoint saved --checkpoint-every 2 ";
  Process victim(folder, "exec " + run + flags + "--devices strict");
  while (!fs::exists(folder / "saved/frame.0002.ckpt")) usleep(1000);
  victim.SignalGroup(SIGKILL);
  victim.Wait();
  EXPECT_FALSE(fs::exists(folder / "a.mp4"));
  Expect(run + flags, 0, "resuming from frame");
  Expect(run + "--out unbroken.mp4", 0);
  EXPECT_TRUE(Contents(folder / "a.mp4") == Contents(folder / "unbroken.mp4"));
  Expect(run + "--out late.mp4 --checkpoint saved", 0, "starting from the first frame");
  EXPECT_THAT(Facts("late.mp4"), HasSubstr(",12\n"));
}

}  // namespace
}  // namespace spindrift::test

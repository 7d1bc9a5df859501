#include <sstream>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "client/cli/progress_display.h"
#include "client/output/file_pattern.h"
#include "client/output/frame_list.h"
#include "proto/rpc/frame_range.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

using client::FilePattern;
using client::ProgressDisplay;
using testing::ElementsAre;

std::vector<int> Frames(const std::string& text) {
  const auto ranges = Must(client::ParseFrameList(text));
  std::vector<int> frames;
  for (int frame = -300; frame <= 300; ++frame) {
    if (wire::InRanges(ranges, frame)) frames.push_back(frame);
  }
  return frames;
}

TEST(FrameLists, TakeEveryDocumentedForm) {
  EXPECT_THAT(Frames("7"), ElementsAre(7));
  EXPECT_THAT(Frames("-3--1"), ElementsAre(-3, -2, -1));
  EXPECT_THAT(Frames("1-12x5, 20,-1-0"), ElementsAre(-1, 0, 1, 6, 11, 20));
  for (const char* bad : {"1-100:5", "5-1", "1-5x0", "1-", "a", "1,,2", "1.5", "99999999999"}) {
    EXPECT_FALSE(client::ParseFrameList(bad).ok()) << bad;
  }
}

RC_GTEST_PROP(FrameLists, ReadBackAsTheyWereWritten, (const std::vector<int8_t>& more)) {
  std::set<int32_t> frames = {0};
  frames.insert(more.begin(), more.end());
  RC_ASSERT(Frames(client::FrameListText(frames.begin(), frames.end())) ==
            std::vector(frames.begin(), frames.end()));
}

RC_GTEST_PROP(FrameLists, HoldExactlyTheirSteps, (int8_t first)) {
  const int last = first + *rc::gen::inRange(0, 100);
  const int step = *rc::gen::inRange(1, 20);
  std::vector<int> expected;
  for (int frame = +first; frame <= last; frame += step) expected.push_back(frame);
  RC_ASSERT(Frames(absl::StrCat(+first, "-", last, "x", step)) == expected);
}

TEST(FilePatterns, TakeEachSpellingOfTheFrameNumber) {
  for (const char* text : {"a.####.ply", "a.%04d.ply", "a.$F4.ply", "a.${F4}.ply"}) {
    EXPECT_EQ(FilePattern(text).Path(7, ""), "a.0007.ply");
    EXPECT_EQ(FilePattern(text).Path(-7, ""), "a.-007.ply");
    EXPECT_EQ(FilePattern(text).Path(12345, ""), "a.12345.ply");
  }
  EXPECT_EQ(FilePattern("take#2/a.#.ply").Path(7, ""), "take#2/a.7.ply");
  EXPECT_EQ(FilePattern("##/a.ply").Path(7, ""), "07/a.ply");
}

TEST(FilePatterns, KeepAnObjectsNameInsideTheFolder) {
  EXPECT_EQ(FilePattern("out/{object}/#.ply").Path(1, "../é #"), "out/_._é #/1.ply");
}

std::string Shown(const std::string& style) {
  std::ostringstream out;
  const absl::Time start = absl::UnixEpoch();
  ProgressDisplay display(ProgressDisplay::Styles().at(style), out, start);
  display.Update({0.425, 5, 10}, start + absl::Seconds(17));
  display.Update({0.425, 5, 10}, start + absl::Seconds(18));
  display.Update({0.425, 5, 10}, start + absl::Seconds(34));
  display.Finish();
  return out.str();
}

TEST(Progress, HasAFormForEachReaderAndAHeartbeat) {
  EXPECT_EQ(Shown("log"),
            "Progress: 42%\nStill running after 0:34: frame 5 of 10, 0:46 left\nProgress: 100%\n");
  EXPECT_THAT(Shown("alf"), testing::StartsWith("ALF_PROGRESS 42%\n"));
  EXPECT_THAT(Shown("tractor"), testing::StartsWith("TR_PROGRESS 42%\n"));
  EXPECT_THAT(Shown("openjd"), testing::StartsWith("openjd_progress: 42\n"));
  EXPECT_THAT(Shown("bar"), testing::HasSubstr("] 42%  frame 5 of 10, 0:23 left"));
  EXPECT_EQ(Shown("none"), "");
}

}  // namespace
}  // namespace spindrift::test

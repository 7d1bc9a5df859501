#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "client/cache/cache_writer.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

using client::Origin;

Origin RandomOrigin() {
  Origin origin{*rc::gen::arbitrary<int32_t>(), *rc::gen::arbitrary<uint64_t>(),
                *rc::gen::arbitrary<uint64_t>(), *rc::gen::arbitrary<uint32_t>(),
                *rc::gen::arbitrary<uint32_t>()};
  for (int count = *rc::gen::inRange(0, Origin::kMaxSceneDigests + 1); count > 0; --count)
    origin.scene[*rc::gen::arbitrary<int32_t>()] = *rc::gen::arbitrary<uint32_t>();
  origin.release = *rc::gen::arbitrary<uint32_t>();
  origin.follows = *rc::gen::arbitrary<uint32_t>();
  origin.joins_earlier = *rc::gen::arbitrary<bool>();
  origin.joins_later = *rc::gen::arbitrary<bool>();
  return origin;
}

RC_GTEST_PROP(Origins, ComeBackFromTheirTextWholeOrNotAtAll,
              (const std::string& before, const std::string& after)) {
  const Origin origin = RandomOrigin();
  std::string text = client::OriginText(origin);
  RC_ASSERT(text.size() < 1000U);
  RC_ASSERT(text.find("--") == std::string::npos);
  RC_ASSERT(client::FindOrigin(before + text + after, *rc::gen::arbitrary<bool>()) == origin);
  const size_t place = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()));
  RC_ASSERT(!client::FindOrigin(text.substr(0, place), false).is_known());
  text[place] = *rc::gen::arbitrary<char>();
  const Origin damaged = client::FindOrigin(text, false);
  RC_ASSERT(!damaged.is_known() || client::OriginText(damaged) == text);
}

RC_GTEST_PROP(Origins, ComeBackFromEveryFormatWhateverTheObjectsAreCalled, ()) {
  const Scratch folder;
  const Origin origin = RandomOrigin();
  const std::string path =
      folder / *rc::gen::element<std::string>("a.ply", "a.usda", "a.bgeo", "a.mc", "a.mcx", "a.pdc",
                                              "a.prt", "a.vtp", "a.obj", "a.vdb");
  const size_t count = *rc::gen::inRange<size_t>(0, 400);
  const client::PointCloud cloud{
      count,
      {{"position", 3, std::vector<float>(3 * count)}, {"object", 1, std::vector<int32_t>(count)}}};
  client::CacheWriter writer = Must(client::CacheWriter::Make(
      *client::CacheFormat::Of(path), client::FilePattern(path), "",
      {.radius = 0.1, .objects = {{0, client::OriginText(RandomOrigin())}}}, {}, 2, 2,
      [&](int32_t) { return Origin(origin); }));
  RC_ASSERT(writer.Write(2, cloud, [](const std::string&) {}).ok());
  RC_ASSERT(client::ReadOrigin(writer.names().Path(2)) == writer.ledger().OwnOrigin(2));
  if (writer.format().read != nullptr)
    RC_ASSERT(Must(client::ReadCache(writer.names().Path(2))).cloud.count == count);
}

TEST(Origins, AreNotTakenToAgreeAcrossMoreChangesThanTheyRecord) {
  const auto at = [](int32_t frame) {
    Origin origin{frame, frame, frame - 1U};
    for (int32_t key = std::max(1, frame + 1 - Origin::kMaxSceneDigests); key <= frame; ++key)
      origin.scene[key] = key;
    return origin;
  };
  EXPECT_TRUE(client::FindBreaks(std::array{at(9), at(40), at(41)}).empty());
  EXPECT_EQ(client::FindBreaks(std::array{at(8), at(40), at(41)}).size(), 1);
}

TEST(Origins, OfTwoReleasesAgreeOnlyWhereAHashShowsIt) {
  const auto at = [](int32_t frame, uint32_t release) {
    return Origin{.frame = frame,
                  .hash = frame,
                  .previous_hash = frame - 1U,
                  .release = release,
                  .scene = {{1, 7}}};
  };
  EXPECT_TRUE(client::FindBreaks(std::array{at(1, 1), at(3, 1), at(4, 2)}).empty());
  EXPECT_EQ(client::FindBreaks(std::array{at(1, 1), at(3, 2), at(4, 2)}).size(), 1);
}

// What users have stored must open in every later release, so these files never change.
TEST(Origins, OfVersion1AreRead) {
  int files = 0;
  for (const auto& entry : fs::directory_iterator(kSourceRoot / "tests/fixtures/origin-1")) {
    SCOPED_TRACE(entry.path());
    const Origin origin = client::ReadOrigin(entry.path());
    EXPECT_EQ(origin.frame, 3);
    EXPECT_EQ(origin.hash, 0xaef6bea02c0bc341);
    EXPECT_THAT(origin.scene, testing::ElementsAre(testing::Key(1), testing::Key(2)));
    if (client::CacheFormat::ToRead(entry.path()).ok()) {
      EXPECT_EQ(Must(client::ReadCache(entry.path())).cloud.count, 8);
    }
    ++files;
  }
  EXPECT_EQ(files, 11);
}

}  // namespace
}  // namespace spindrift::test

#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "proto/codec/preview_decoder.h"
#include "proto/codec/preview_encoder.h"
#include "proto/codec/preview_format.h"
#include "proto/codec/stable_subset.h"
#include "tests/harness/scratch.h"
#include "tests/proto/random_frame.h"

namespace spindrift::test {
namespace {

// This allows for rounding in the comparison itself.
constexpr double kSlack = 1 + 1e-6;

size_t Below(size_t end) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, end)); }

std::vector<v1::PreviewPart> Encoded(const RandomFrame& sample) {
  return Must(wire::EncodePreview(sample.frame, sample.spacing, sample.options));
}

std::string& BytesOf(v1::PreviewPart& part) {
  return part.has_header() ? *part.mutable_header() : *part.mutable_block();
}

// The worst error of each kind, divided by its stated bound, and how many exact values are wrong.
struct Errors {
  Errors(const RandomFrame& sample, const wire::Preview& preview) {
    const auto& values = preview.attributes;
    const auto [low, high] = std::ranges::minmax(sample.velocities);
    const double velocity_bound = (high - low) / ((1 << sample.options.attribute_bits()) - 1.0) / 2;
    const double position_bound = sample.spacing / sample.options.cells_per_spacing() / 2;
    for (size_t i = 0; i < values.at("id").size(); ++i) {
      const size_t own = sample.Find(values.at("id")[i]);
      for (size_t axis = 0; axis < 3; ++axis) {
        const double off = preview.positions[3 * i + axis] - sample.positions[3 * own + axis];
        const double slip = values.at("velocity")[3 * i + axis] - sample.velocities[3 * own + axis];
        position = std::max(position, std::abs(off) / position_bound);
        velocity = std::max(velocity, std::abs(slip) / velocity_bound);
      }
      wrong += static_cast<int>(values.at("object")[i] != sample.objects[own]);
      wrong += static_cast<int>(values.at("partition")[i] != (own < sample.ids.size() / 3 ? 0 : 2));
    }
  }

  double position = 0, velocity = 0;
  int wrong = 0;
};

RC_GTEST_PROP(Previews, KeepEveryParticleWithinTheStatedBounds, ()) {
  const RandomFrame sample(Below(1 << 30));
  const wire::Preview preview = Must(wire::DecodePreview(Encoded(sample)));
  const size_t most = sample.options.most_particles();
  const size_t count = most > 0 ? std::min(most, sample.ids.size()) : sample.ids.size();
  RC_ASSERT(preview.positions.size() == 3 * count);
  const std::vector<double>& ids = preview.attributes.at("id");
  RC_ASSERT(std::set(ids.begin(), ids.end()).size() == count);
  if (count == 0) return;
  const Errors errors(sample, preview);
  RC_ASSERT(errors.position <= kSlack);
  RC_ASSERT(errors.velocity <= kSlack);
  RC_ASSERT(errors.wrong == 0);
}

RC_GTEST_PROP(Previews, ThatAreChangedOrCutAreAnError, ()) {
  std::vector<v1::PreviewPart> parts = Encoded(RandomFrame(Below(24)));
  const size_t victim = Below(parts.size());
  std::string& bytes = BytesOf(parts[victim]);
  if (const size_t harm = Below(3); harm == 0) {
    char& byte = bytes[Below(bytes.size())];
    byte = static_cast<char>(byte ^ (1 + Below(255)));
  } else if (harm == 1) {
    bytes.resize(Below(bytes.size()));
  } else {
    parts.erase(parts.begin() + static_cast<ptrdiff_t>(victim));
  }
  RC_ASSERT(absl::IsDataLoss(wire::DecodePreview(parts).status()));
}

RC_GTEST_PROP(Previews, ThatAreWrongUnderAGoodChecksumAreReadOrRefused, ()) {
  std::vector<v1::PreviewPart> parts = Encoded(RandomFrame(Below(24)));
  v1::PreviewPart& part = parts[Below(parts.size())];
  std::string& bytes = BytesOf(part);
  bytes.resize(bytes.size() - 4);
  for (size_t n = 1 + Below(3); n > 0; --n)
    bytes[Below(bytes.size())] = static_cast<char>(Below(256));
  v1::PreviewHeader header;
  v1::PreviewBlock block;
  google::protobuf::MessageLite& message =
      part.has_header() ? static_cast<google::protobuf::MessageLite&>(header) : block;
  const google::protobuf::LogSilencer quiet;
  RC_PRE(message.ParseFromString(bytes));
  bytes = wire::SerializeWithCrc(message);
  const absl::StatusOr<wire::Preview> preview = wire::DecodePreview(parts);
  RC_ASSERT(preview.ok() || absl::IsDataLoss(preview.status()));
  if (preview.ok()) RC_ASSERT(std::ssize(preview->positions) == 3 * preview->header.particles());
}

std::set<int64_t> Chosen(const std::vector<int64_t>& ids, int64_t most) {
  std::set<int64_t> chosen;
  for (const uint32_t place : wire::StableSubset(ids, most)) chosen.insert(ids[place]);
  return chosen;
}

RC_GTEST_PROP(Subsets, IgnoreOrderAndLoseOneMemberAtMostToABirth, (const std::set<int64_t>& all)) {
  RC_PRE(all.size() > 2);
  std::vector<int64_t> ids(all.begin(), all.end());
  const auto most = static_cast<int64_t>(1 + Below(ids.size() - 1));
  const std::set<int64_t> chosen = Chosen(ids, most);
  RC_ASSERT(std::ssize(chosen) == most);
  std::shuffle(ids.begin(), ids.end(), std::mt19937(Below(1000)));
  RC_ASSERT(Chosen(ids, most) == chosen);
  RC_ASSERT(std::ranges::includes(Chosen(ids, most + 1), chosen));
  ids.pop_back();
  const auto is_gone = [&](int64_t id) { return !chosen.contains(id); };
  RC_ASSERT(std::ranges::count_if(Chosen(ids, most), is_gone) <= 1);
}

TEST(Subsets, AreSpreadEvenlyOverConsecutiveIds) {
  std::vector<int64_t> ids(100'000);
  std::iota(ids.begin(), ids.end(), 0);
  std::array<int, 10> by_block = {};
  std::array<int, 10> by_column = {};
  for (const int64_t id : Chosen(ids, 10'000)) {
    ++by_block[id / 10'000];
    ++by_column[id % 10];
  }
  // The limits are four standard deviations from the mean of a fair draw.
  const auto fair = testing::Each(testing::AllOf(testing::Gt(880), testing::Lt(1120)));
  EXPECT_THAT(by_block, fair);
  EXPECT_THAT(by_column, fair);
}

}  // namespace
}  // namespace spindrift::test

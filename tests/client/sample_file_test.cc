#include "client/samples/sample_file.h"

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfOutputFile.h>
#include <png.h>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

using client::Channels;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

std::string Npy(const std::string& type, bool is_fortran, const std::string& shape,
                const std::string& values) {
  const std::string header =
      absl::StrCat("{'descr': '", type, "', 'fortran_order': ", is_fortran ? "True" : "False",
                   ", 'shape': (", shape, "), }\n");
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         values;
}

// Returns a PNG with two rows of three pixels.
std::string Png(png_uint_32 format, const void* pixels) {
  png_image image = {.version = PNG_IMAGE_VERSION, .width = 3, .height = 2, .format = format};
  std::string bytes(1000, '\0');
  png_alloc_size_t size = bytes.size();
  png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels, 0, nullptr);
  return bytes.substr(0, size);
}

// Returns an EXR with one row of two pixels, away from the origin. Channel n holds n + 0.25 and n +
// 0.5.
std::string Exr(const std::vector<std::string>& channels) {
  const Scratch folder;
  const Imath::Box2i window({5, 7}, {6, 7});
  Imf::Header header(window, window);
  Imf::FrameBuffer buffer;
  std::vector<std::array<float, 2>> values(channels.size());
  for (size_t n = 0; n < channels.size(); ++n) {
    values[n] = {static_cast<float>(n) + 0.25F, static_cast<float>(n) + 0.5F};
    header.channels().insert(channels[n], Imf::Channel(Imf::FLOAT));
    buffer.insert(channels[n], Imf::Slice::Make(Imf::FLOAT, values[n].data(), window));
  }
  {
    Imf::OutputFile file((folder / "a.exr").c_str(), header, 0);
    file.setFrameBuffer(buffer);
    file.writePixels(1);
  }
  return Contents(folder / "a.exr");
}

absl::StatusOr<client::SampleFile> Read(const std::string& name, const std::string& bytes,
                                        Channels channels = Channels::kValue) {
  const Scratch folder;
  return client::ReadSamples(folder.Write(name, bytes), channels);
}

constexpr uint16_t kGreys[] = {0, 1, 1000, 30000, 65534, 65535};
constexpr const char* kSdf = "2 1 3\r\n-1 0 0.5\r\n0.1\r\n0\r\n1\r\n2\r\n3\r\n4\r\n-5e-1\r\n";

TEST(Images, KeepAllSixteenBitsAndTheirColours) {
  const v1::FloatArray grey = Must(Read("a.PNG", Png(PNG_FORMAT_LINEAR_Y, kGreys))).array;
  EXPECT_THAT(grey.size(), ElementsAre(2, 3));
  for (int i = 0; i < 6; ++i) EXPECT_EQ(grey.values(i), static_cast<float>(kGreys[i]) / 65535);
  const uint8_t colours[18] = {255, 51, 0};
  const v1::FloatArray colour =
      Must(Read("a.png", Png(PNG_FORMAT_RGB, colours), Channels::kColour)).array;
  EXPECT_THAT(colour.size(), ElementsAre(2, 3, 3));
  EXPECT_THAT(std::vector(colour.values().begin(), colour.values().begin() + 3),
              Pointwise(FloatNear(1e-6), {1.0, 0.2, 0.0}));
}

TEST(Images, GiveTheChannelOfAnExrThatTheirUseCallsFor) {
  const std::string render = Exr({"A", "B", "G", "R", "ViewLayer.Depth.Z"});
  EXPECT_THAT(Must(Read("a.exr", render, Channels::kDepth)).array.values(), ElementsAre(4.25, 4.5));
  EXPECT_THAT(Must(Read("a.exr", render)).array.values(), ElementsAre(3.25, 3.5));
  EXPECT_THAT(Must(Read("a.exr", render, Channels::kColour)).array.values(),
              ElementsAre(3.25, 2.25, 1.25, 3.5, 2.5, 1.5));
  EXPECT_THAT(Must(Read("a.exr", Exr({"A", "height"}))).array.values(), ElementsAre(1.25, 1.5));
}

TEST(SdfFiles, RunAlongXFirstAndSayWhereTheyAre) {
  const client::SampleFile file = Must(Read("a.sdf", kSdf));
  EXPECT_THAT(file.array.values(), ElementsAre(0, 2, 4, 1, 3, -0.5));
  EXPECT_THAT(file.origin, ElementsAre(-1, 0, 0.5));
  EXPECT_EQ(file.cell, 0.1);
}

RC_GTEST_PROP(NpyFiles, GiveTheirValuesInAnyOrderOfAxesAndBytes,
              (bool is_fortran, bool is_big_endian)) {
  const auto size =
      *rc::gen::container<std::vector<int>>(3, rc::gen::resize(100, rc::gen::inRange(1, 5)));
  const int count = size[0] * size[1] * size[2];
  const auto values =
      *rc::gen::container<std::vector<int16_t>>(count, rc::gen::arbitrary<int16_t>());
  std::string bytes(2 * values.size(), '\0');
  for (int n = 0; n < count; ++n) {
    const int place = is_fortran ? n / size[2] / size[1] +
                                       size[0] * (n / size[2] % size[1] + size[1] * (n % size[2]))
                                 : n;
    bytes[2 * place + (is_big_endian ? 1 : 0)] = static_cast<char>(values[n]);
    bytes[2 * place + (is_big_endian ? 0 : 1)] = static_cast<char>(values[n] >> 8);
  }
  const v1::FloatArray array =
      Must(Read("a.npy", Npy(is_big_endian ? ">i2" : "<i2", is_fortran,
                             absl::StrCat(size[0], ", ", size[1], ", ", size[2]), bytes)))
          .array;
  RC_ASSERT(std::ranges::equal(array.size(), size));
  RC_ASSERT(std::ranges::equal(array.values(), values, [](float a, float b) { return a == b; }));
}

const std::vector<std::pair<std::string, std::string>>& Samples() {
  static const std::vector<std::pair<std::string, std::string>> samples = {
      {"a.png", Png(PNG_FORMAT_LINEAR_Y, kGreys)},
      {"a.exr", Exr({"Z"})},
      {"a.npy", Npy("<f4", false, "2, 3", std::string(24, '\0'))},
      {"a.sdf", kSdf}};
  return samples;
}

TEST(SampleFiles, AreRefusedByNameWhenCutShort) {
  for (const auto& [name, bytes] : Samples()) {
    EXPECT_OK(Read(name, bytes).status());
    // No data is lost with a PNG's last checksums, and text that is cut within its last number is
    // valid.
    const size_t spare = name == "a.png" ? 12 : name == "a.sdf" ? 6 : 0;
    for (size_t size = 0; size < bytes.size() - spare; ++size) {
      ASSERT_THAT(Read(name, bytes.substr(0, size)).status().ToString(), HasSubstr(name + ":"))
          << size;
    }
  }
}

RC_GTEST_PROP(SampleFiles, AreReadOrRefusedWhateverBytesChange, ()) {
  auto [name, bytes] = *rc::gen::elementOf(Samples());
  for (int edits = *rc::gen::inRange(1, 5); edits > 0; --edits) {
    bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()))] =
        *rc::gen::arbitrary<char>();
  }
  const auto file = Read(name, bytes);
  RC_ASSERT(file.ok() || absl::IsInvalidArgument(file.status()));
}

}  // namespace
}  // namespace spindrift::test

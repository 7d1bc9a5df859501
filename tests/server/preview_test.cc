#include <set>

#include <gmock/gmock.h>

#include "tests/harness/http.h"
#include "tests/harness/process.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

class PreviewStreams : public testing::Test {
 protected:
  void Start(const std::vector<std::string>& overrides) {
    v1::SessionOptions options;
    options.set_partitions(3);
    request.set_session(Must(client.Create(Example("surge-front", overrides), options)).id());
    request.mutable_options()->add_attributes("id");
  }

  wire::Preview At(int32_t frame) {
    request.set_frame(frame);
    return *Must(client.Previews(request)->Next());
  }

  void AwaitFrame(int32_t frame) const {
    while (Must(client.Get(request.session())).latest_frame() < frame) usleep(1000);
  }

  ServerProcess server{"--devices cpu"};
  client::Client client = Must(client::Client::Connect(server.address));
  v1::StreamPreviewRequest request;
};

TEST_F(PreviewStreams, MatchTheLosslessFramesToAThirtySecondOfTheSpacing) {
  Start({"spacing=0.025", "frames=20"});
  request.mutable_options()->add_attributes("speed");
  request.mutable_options()->add_attributes("no such thing");
  Must(client.Run(request.session()));
  ReadFrames(client, request.session(), [&](const Particles& exact) {
    const wire::Preview preview = At(exact.header.frame());
    EXPECT_EQ(preview.header.frame().hash(), exact.header.hash());
    ASSERT_EQ(preview.positions.size(), 3 * exact.positions.size());
    ASSERT_EQ(preview.header.attributes_size(), 2);
    for (size_t i = 0; i < exact.positions.size(); ++i) {
      const auto id = static_cast<size_t>(preview.attributes.at("id")[i]);
      const double* at = &preview.positions[3 * i];
      const Vec3d off = Vec3d{at[0], at[1], at[2]} - exact.positions[id];
      ASSERT_LE(std::max({Abs(off.x), Abs(off.y), Abs(off.z)}), 0.025 / 32 + 1e-12);
      ASSERT_NEAR(preview.attributes.at("speed")[i], Length(exact.velocities[id]),
                  preview.header.attributes(1).step() / 2 + 1e-6);
    }
  });
}

TEST_F(PreviewStreams, UnderABudgetShowTheSameParticlesInEveryFrame) {
  Start({"spacing=0.025", "frames=20"});
  request.mutable_options()->set_most_particles(100);
  Must(client.Run(request.session()));
  const auto ids = [&](int32_t frame) {
    const std::vector<double> list = At(frame).attributes.at("id");
    return std::set(list.begin(), list.end());
  };
  EXPECT_EQ(ids(1).size(), 100);
  EXPECT_EQ(ids(1), ids(20));
}

TEST_F(PreviewStreams, StartAtTheNewestFrameAndEndWithTheLast) {
  Start({"spacing=0.025", "frames=9"});
  Must(client.Step(request.session(), 6));
  AwaitFrame(7);
  const auto stream = client.Previews(request);
  int32_t frame = Must(stream->Next())->header.frame().frame();
  EXPECT_EQ(frame, 7);
  Must(client.Run(request.session()));
  while (const std::optional<wire::Preview> preview = Must(stream->Next())) {
    EXPECT_GT(preview->header.frame().frame(), frame);
    frame = preview->header.frame().frame();
  }
  EXPECT_EQ(frame, 9);
}

TEST_F(PreviewStreams, GiveTheNewestFrameAloneToAReaderThatAsksForEach) {
  Start({"spacing=0.025", "frames=9"});
  Must(client.Step(request.session(), 4));
  AwaitFrame(5);
  request.set_newest_after(2);
  const auto at_once = client.Previews(request);
  EXPECT_EQ(Must(at_once->Next())->header.frame().frame(), 5);
  EXPECT_FALSE(Must(at_once->Next()));
  request.set_newest_after(5);
  const auto waiting = client.Previews(request);
  Must(client.Step(request.session(), 1));
  EXPECT_EQ(Must(waiting->Next())->header.frame().frame(), 6);
}

TEST_F(PreviewStreams, ThatStallHoldUpNobodyAndSkipToTheNewest) {
  // That is far more previews than any buffer on the way holds.
  constexpr int kFrames = 200;
  Start({"fps=1000", "frames=" + std::to_string(kFrames)});
  request.mutable_options()->add_attributes("velocity");
  request.mutable_options()->add_attributes("density");
  request.mutable_options()->set_attribute_bits(16);
  request.mutable_options()->set_cells_per_spacing(256);
  const HttpConnection stalled_browser(server.http_port, /*window=*/4096);
  stalled_browser.Call("StreamPreview", request);
  // This client has its own connection, because the streams of one connection share flow control.
  const client::Client other = Must(client::Client::Connect(server.address));
  const auto stalled = other.Previews(request);
  const auto attentive = client.Previews(request);
  Must(client.Run(request.session()));

  const auto drain = [](client::PreviewStream& stream) {
    std::vector<int32_t> frames;
    while (const auto preview = Must(stream.Next()))
      frames.push_back(preview->header.frame().frame());
    return frames;
  };
  EXPECT_EQ(drain(*attentive).back(), kFrames);
  const std::vector<int32_t> late = drain(*stalled);
  EXPECT_EQ(late.back(), kFrames);
  EXPECT_LT(late.size(), kFrames / 2);
  int lossless = 0;
  ReadFrames(client, request.session(), [&](const Particles&) { ++lossless; });
  EXPECT_EQ(lossless, kFrames);
}

TEST_F(PreviewStreams, RefuseOptionsAndFramesOutOfRange) {
  Start({"spacing=0.05", "frames=3"});
  request.set_frame(4);
  EXPECT_THAT(client.Previews(request)->Next().status().ToString(),
              testing::HasSubstr("INVALID_ARGUMENT: the session's frames are 1 to 3"));
  request.set_frame(1);
  request.mutable_options()->set_attribute_bits(17);
  EXPECT_THAT(client.Previews(request)->Next().status().ToString(),
              testing::HasSubstr("INVALID_ARGUMENT: attribute_bits"));
}

}  // namespace
}  // namespace spindrift::test

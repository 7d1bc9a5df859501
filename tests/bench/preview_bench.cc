// The preview figures of docs/performance.md.
#include <iostream>
#include <random>
#include <thread>

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "client/rpc/connection.h"
#include "proto/codec/preview_encoder.h"
#include "tests/bench/figures.h"
#include "tests/harness/http.h"

namespace spindrift::test {
namespace {

using client::Client;
using client::SceneFile;

// Runs a session to its end, and returns its frames from `first` on.
std::vector<client::Frame> RunToEnd(const Client& client, const std::string& session, int32_t first,
                                    bool headers_only) {
  Must(client.Run(session));
  v1::StreamFramesRequest request;
  request.set_session(session);
  request.set_first_frame(first);
  request.set_headers_only(headers_only);
  std::vector<client::Frame> frames;
  const auto stream = client.Frames(request);
  while (auto frame = Must(stream->Next())) frames.push_back(*std::move(frame));
  return frames;
}

struct CodecFigures {
  double worst_bits = 0;
  double millions_a_second = 0;
};

CodecFigures Encode(const std::vector<client::Frame>& frames, double spacing,
                    const v1::PreviewOptions& options) {
  CodecFigures figures;
  std::vector<double> rates;
  for (const client::Frame& frame : frames) {
    for (int repeat = 0; repeat < 5; ++repeat) {
      const absl::Time start = absl::Now();
      const auto parts = Must(wire::EncodePreview(frame, spacing, options));
      const auto particles = static_cast<double>(frame.header.particles());
      rates.push_back(particles / SecondsSince(start) / 1e6);
      double bits = 0;
      for (const auto& part : parts) bits += 8 * static_cast<double>(part.ByteSizeLong());
      figures.worst_bits = std::max(figures.worst_bits, bits / particles);
    }
  }
  figures.millions_a_second = Median(rates);
  return figures;
}

void MeasureCodec(const Client& client, const SceneFile& scene) {
  const client::SessionOwner session(client, Must(client.Create(scene)).id());
  const auto frames = RunToEnd(client, session.id(), 13, /*headers_only=*/false);
  std::cout << absl::StrFormat("  codec, frames 13 to %d; hash %016x\n",
                               frames.back().header.frame(), frames.back().header.hash());
  for (const std::string attribute : {"", "speed", "velocity"}) {
    v1::PreviewOptions options;
    if (!attribute.empty()) options.add_attributes(attribute);
    const auto [bits, rate] = Encode(frames, scene.scene().spacing(), options);
    std::cout << absl::StrFormat(
        "    positions %-13s %4.1f bits a particle at worst; %4.1f million a second",
        attribute.empty() ? "alone" : "and " + attribute, bits, rate);
    if (attribute.empty()) {
      std::cout << "; 20 bits is " << Verdict(bits <= 20) << ", 10 million is "
                << Verdict(rate >= 10);
    }
    std::cout << std::endl;
  }
}

// Measures the time from sending an edit to having decoded the first frame that it changes. Every
// other edit is made three frames back.
void MeasureEdits(const Client& client, const SceneFile& scene) {
  v1::SessionOptions options;
  options.set_interactive(true);
  options.set_checkpoint_every_frames(1);
  const client::SessionOwner session(client, Must(client.Create(scene, options)).id());
  Must(client.Run(session.id()));
  v1::StreamPreviewRequest request;
  request.set_session(session.id());
  const auto stream = client.Previews(request);
  std::mt19937 random(1);
  std::vector<double> waits;
  std::vector<double> frame_times;
  double worst_fraction = 0;
  v1::FrameHeader seen;
  for (int n = 0; n < 12; ++n) {
    const int32_t from = std::max(seen.frame() + 1, 6);
    while (seen.frame() < from) seen = Must(stream->Next())->header.frame();
    absl::SleepFor(absl::Seconds(seen.seconds() * static_cast<double>(random() % 100) / 100));
    v1::EditSessionRequest edit;
    edit.set_session(session.id());
    edit.add_add()->set_set("gravity");
    for (const double value : {0.01 * (n + 1), -9.81, 0.0}) edit.mutable_add(0)->add_to(value);
    if (n % 2 == 1) edit.mutable_add(0)->set_frame(seen.frame() - 3);
    const absl::Time start = absl::Now();
    const int64_t revision = Must(client.Edit(edit)).revision();
    while (seen.revision() < revision) seen = Must(stream->Next())->header.frame();
    waits.push_back(SecondsSince(start));
    frame_times.push_back(seen.seconds());
    worst_fraction = std::max(worst_fraction, waits.back() / (2 * seen.seconds() + 0.05));
  }
  std::cout << absl::StrFormat(
                   "  edits, %d particles: %.0f ms to the client, at %.0f ms a frame; the worst "
                   "took %.0f%% of two frames and 50 ms, which is %s",
                   seen.particles(), 1e3 * Median(waits), 1e3 * Median(frame_times),
                   100 * worst_fraction, Verdict(worst_fraction <= 1))
            << std::endl;
}

// The viewers use gRPC-Web, as browsers do, and ask for three different attributes. The first never
// reads. They do not decode, which is the work of their own machines.
double TimeWithViewers(const Client& client, const SceneFile& scene, int viewers) {
  const client::SessionOwner session(client, Must(client.Create(scene)).id());
  const std::string& address = client.info().http_address();
  const int port = std::stoi(address.substr(address.rfind(':') + 1));
  std::vector<HttpConnection> connections;
  for (int i = 0; i < viewers; ++i) {
    v1::StreamPreviewRequest request;
    request.set_session(session.id());
    request.mutable_options()->add_attributes(std::array{"object", "speed", "density"}[i % 3]);
    connections.emplace_back(port, i == 0 ? 4096 : 0).Call("StreamPreview", request);
  }
  std::vector<std::jthread> readers;
  for (int i = 1; i < viewers; ++i) readers.emplace_back([&, i] { connections[i].ReadAll(); });
  const absl::Time start = absl::Now();
  RunToEnd(client, session.id(), 1, /*headers_only=*/true);
  return SecondsSince(start);
}

void MeasureViewers(const Client& client, const SceneFile& scene, int pairs) {
  std::vector<double> alone;
  std::vector<double> ratios;
  for (int pair = 0; pair < pairs; ++pair) {
    // The order within a pair alternates.
    std::array<double, 2> seconds = {};
    for (const int watched : {pair % 2, 1 - pair % 2}) {
      seconds[watched] = TimeWithViewers(client, scene, 10 * watched);
    }
    alone.push_back(seconds[0]);
    ratios.push_back(seconds[1] / seconds[0] - 1);
  }
  std::cout
      << absl::StrFormat(
             "  ten viewers, one stalled, %d particles: %+.1f%% on %.1f s (%+.1f%% to %+.1f%% "
             "over %d pairs); under 10%% is %s",
             Must(client.Check(scene)).particles(), 100 * Median(ratios), Median(alone),
             100 * std::ranges::min(ratios), 100 * std::ranges::max(ratios), pairs,
             Verdict(Median(ratios) < 0.1))
      << std::endl;
}

void Measure() {
  const std::string path = SPINDRIFT_SOURCE_DIR "/examples/dam-break.yaml";
  const auto connection =
      Must(client::Connection::Open({.devices = {"cpu"}, .threads = 2, .viewer_port = 0}));
  const Client& client = connection.client;
  const SceneFile full = Must(SceneFile::Load(path));
  const SceneFile draft = Must(SceneFile::Load(path, {"spacing=0.09", "frames=49"}));
  MeasureCodec(client, full);
  MeasureEdits(client, full);
  MeasureEdits(client, draft);
  // Many short pairs, because a shared machine's speed drifts. The early frames are the quickest,
  // so the viewers' relative cost is largest there.
  MeasureViewers(client, Must(SceneFile::Load(path, {"frames=5"})), 15);
  MeasureViewers(client, draft, 15);
}

}  // namespace
}  // namespace spindrift::test

int main() { return spindrift::test::RunBenchmark(spindrift::test::Measure); }

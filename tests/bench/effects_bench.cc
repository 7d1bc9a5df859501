// The effects' figures of docs/performance.md.
#include <cmath>
#include <fstream>
#include <iostream>
#include <span>
#include <thread>

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "client/rpc/connection.h"
#include "proto/files/work_folder.h"
#include "tests/bench/figures.h"
#include "tests/harness/limb.h"

namespace spindrift::test {
namespace {

// A step reads 13 words a particle (position, velocity, object, age, lifetime and the distance to
// the nearest collider), and writes all but the object and the lifetime.
constexpr int kWords = 13;
constexpr int kWrittenWords = 11;
constexpr size_t kParticles = 1'000'000;

// Returns the bytes a second that two threads read and write in an array larger than any cache.
double MeasureBandwidth() {
  constexpr size_t kBlocks = size_t{1} << 23;
  std::vector<std::array<uint32_t, 16>> blocks(kBlocks);
  std::vector<double> rates;
  for (int repeat = 0; repeat < 9; ++repeat) {
    const absl::Time start = absl::Now();
    const auto add = [&](size_t first) {
      for (auto& block : std::span(blocks).subspan(first, kBlocks / 2)) {
        for (uint32_t& word : block) ++word;
      }
    };
    std::thread other(add, kBlocks / 2);
    add(0);
    other.join();
    rates.push_back(2 * static_cast<double>(std::span(blocks).size_bytes()) / SecondsSince(start));
  }
  return blocks.back()[0] == 9 ? Median(rates) : 0;
}

// 100,352 triangles of a rippled sheet under the cloud.
void WriteSheet(const std::filesystem::path& path) {
  constexpr int kCells = 224;
  std::ofstream file(path);
  for (int i = 0; i <= kCells; ++i) {
    for (int j = 0; j <= kCells; ++j) {
      file << absl::StrFormat("v %g %g %g\n", 2.0 * i / kCells,
                              0.98 + 0.005 * std::sin(i / 4.0) * std::cos(j / 5.0),
                              2.0 * j / kCells);
      const int corner = i * (kCells + 1) + j + 1;
      if (i > 0 && j > 0)
        file << absl::StrFormat("f %d %d %d %d\n", corner, corner - 1, corner - kCells - 2,
                                corner - kCells - 1);
    }
  }
}

// Returns the kernels' seconds a step, for a cube of a million particles that sinks at 0.1 m/s for
// a second. By then its lowest twentieth has met the sheet, if there is one.
double TimeStep(const client::Client& client, const std::filesystem::path& folder,
                const std::string& name, const std::string& fields, const std::string& colliders) {
  const auto scene = Must(client::SceneFile::Parse(
      "frames: 25\nspacing: 0.02\ngravity: [0, -0.4, 0]\nobjects: [{name: a, particles: {}, "
      "velocity: [0, -0.1, 0], "
      "shape: {box: {min: [0, 1, 0], max: [2, 3, 2]}}}]\nfields: [{drag: {}, magnitude: 4}, " +
          fields + "]\ncolliders: [{shape: {plane: {}}}, " + colliders + "]",
      folder / "scene.yaml"));
  const client::SessionOwner owner(client, Must(client.Create(scene)).id());
  // A frame at a time, so that the writing of frames is not timed along with the kernels.
  v1::Session session;
  do {
    Must(client.Step(owner.id()));
    while ((session = Must(client.Get(owner.id()))).state() == v1::Session::RUNNING)
      absl::SleepFor(absl::Milliseconds(20));
    client.Release(owner.id(), session.latest_frame()).IgnoreError();
  } while (session.state() == v1::Session::PAUSED);
  if (!session.error().empty()) throw std::runtime_error(session.error());
  double seconds = 0;
  for (const v1::KernelTime& kernel : session.kernels()) seconds += kernel.seconds();
  seconds /= static_cast<double>(session.steps());
  v1::StreamFramesRequest request;
  request.set_session(owner.id());
  request.set_first_frame(session.last_frame());
  request.set_headers_only(true);
  std::cout << absl::StrFormat("  %-34s %6.2f ms a step; hash %016x", name, 1e3 * seconds,
                               Must(client.Frames(request)->Next())->header.hash())
            << std::endl;
  return seconds;
}

// Water poured over a limb that bends, and over the same one held in three of its poses.
void MeasureLimb(const client::Client& client, const std::filesystem::path& folder) {
  Limb::Write(folder);
  const auto time = [&](const std::string& mesh) {
    const auto scene = Must(client::SceneFile::Parse(Limb::Scene(mesh), folder / "scene.yaml"));
    const client::SessionOwner owner(client, Must(client.Create(scene)).id());
    const absl::Time start = absl::Now();
    Must(client.Run(owner.id()));
    v1::Session session;
    while ((session = Must(client.Get(owner.id()))).state() == v1::Session::RUNNING)
      absl::SleepFor(absl::Milliseconds(20));
    if (!session.error().empty()) throw std::runtime_error(session.error());
    const double seconds = SecondsSince(start);
    std::cout << absl::StrFormat("  a limb of %-24s %6.2f s in %d steps", mesh, seconds,
                                 session.steps())
              << std::endl;
    return seconds;
  };
  const double still =
      (time("file: limb.1.ply") + time("file: limb.10.ply") + time("file: limb.19.ply")) / 3;
  const double bending = time("files: 'limb.#.ply'");
  std::cout << absl::StrFormat("  bending costs %.1f times; under 2 is %s\n", bending / still,
                               Verdict(bending < 2 * still));
}

void Measure() {
  const auto connection = Must(client::Connection::Open({.devices = {"cpu"}, .threads = 2}));
  const auto folder = Must(wire::WorkFolder::Create());
  WriteSheet(folder->path() / "sheet.obj");
  const auto time = [&](const std::string& name, const std::string& fields,
                        const std::string& colliders = "") {
    return TimeStep(connection.client, folder->path(), name, fields, colliders);
  };
  const double bandwidth = MeasureBandwidth();
  const double plain = time("gravity, drag and a plane", "");
  const double near_mesh = time("and a mesh", "", "{shape: {mesh: {file: sheet.obj}}}");
  const double built_in =
      time("and a radial field", "{radial: {}, magnitude: 0.01, attenuation: 0.5}");
  const double written =
      time("and that field as an expression",
           "{expression: normalize(position) * exp(-0.5 * length(position)), magnitude: 0.01}");
  const double fraction = 4.0 * (kWords + kWrittenWords) * kParticles / plain / bandwidth;
  std::cout << absl::StrFormat(
      "  %.0f%% of the memory's %.1f GB/s; half is %s\n  the mesh costs %.1f times; under 5 is %s\n"
      "  the expression costs %.1f times; under 3 is %s\n",
      100 * fraction, bandwidth / 1e9, Verdict(fraction >= 0.5), near_mesh / plain,
      Verdict(near_mesh < 5 * plain), written / built_in, Verdict(written < 3 * built_in));
  MeasureLimb(connection.client, folder->path());
}

}  // namespace
}  // namespace spindrift::test

int main() { return spindrift::test::RunBenchmark(spindrift::test::Measure); }

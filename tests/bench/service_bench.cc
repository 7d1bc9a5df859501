// The figures of docs/performance.md for a shared server. Given a number of minutes, it runs the
// soak test instead.
#include <iostream>
#include <regex>
#include <thread>

#include <absl/strings/str_format.h>

#include "client/process/child_process.h"
#include "client/rpc/connection.h"
#include "proto/files/work_folder.h"
#include "tests/bench/figures.h"
#include "tests/harness/http.h"

namespace spindrift::test {
namespace {

using client::Client;
using client::SceneFile;

// A grid of cubes of 1,000 particles each, which slump along a slightly longer tank. Each particle
// therefore costs about the same at any size.
SceneFile Pool(int length, int width, int frames) {
  return Must(SceneFile::Parse(
      absl::StrFormat(
          "{frames: %d, spacing: 0.03, objects: [{name: a, fluid: {}, shape: {box: {min: [0, 0, "
          "0], max: [%g, 0.3, %g]}}}], "
          "colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [%g, 2, %g]}}}]}",
          frames, 0.3 * length, 0.3 * width, 0.3 * length + 0.15, 0.3 * width),
      "pool.yaml"));
}

v1::SessionOptions Options(bool interactive) {
  v1::SessionOptions options;
  options.set_interactive(interactive);
  return options;
}

// Returns the particle-steps that the sessions took to their ends.
double RunToEnd(const Client& client, const std::vector<std::string>& ids) {
  for (const std::string& id : ids) Must(client.Run(id));
  double work = 0;
  for (const std::string& id : ids) {
    v1::StreamFramesRequest request;
    request.set_session(id);
    request.set_headers_only(true);
    const auto stream = client.Frames(request);
    while (const auto frame = Must(stream->Next()))
      work += static_cast<double>(frame->header.steps() * frame->header.particles());
  }
  return work;
}

struct Spent {
  double seconds, work;
};

Spent Time(const Client& client, const std::vector<SceneFile>& scenes, bool interactive = false) {
  std::vector<std::string> ids;
  ids.reserve(scenes.size());
  const absl::Time start = absl::Now();
  for (const SceneFile& scene : scenes)
    ids.push_back(Must(client.Create(scene, Options(interactive))).id());
  const double work = RunToEnd(client, ids);
  const double seconds = SecondsSince(start);
  for (const std::string& id : ids) client.Delete(id).IgnoreError();
  return {seconds, work};
}

void MeasureThroughput(const Client& client) {
  std::vector<double> efficiencies, costs, alone;
  for (int round = 0; round < 5; ++round) {
    const Spent one = Time(client, {Pool(1, 32, 25)});
    const Spent many = Time(client, std::vector(32, Pool(1, 1, 25)));
    const Spent half = Time(client, std::vector(16, Pool(1, 1, 25)));
    efficiencies.push_back(many.work / many.seconds / (one.work / one.seconds));
    costs.push_back((many.seconds - half.seconds) / 16);
    alone.push_back(Time(client, {Pool(1, 1, 25)}).seconds);
    std::cout << absl::StrFormat(
        "  one of 32,000: %.2f s, %.2f million particle-steps a second; 32 of 1,000: %.2f s, %.2f "
        "million\n",
        one.seconds, one.work / one.seconds / 1e6, many.seconds, many.work / many.seconds / 1e6);
  }
  std::cout << absl::StrFormat(
      "  median %.0f%%; the target of 70%% is %s. A further session adds %.0f ms, and alone takes "
      "%.0f ms.\n",
      100 * Median(efficiencies), Verdict(Median(efficiencies) >= 0.7), 1e3 * Median(costs),
      1e3 * Median(alone));
}

void MeasurePreview(const Client& client, const char* name, const std::vector<SceneFile>& batch) {
  const SceneFile preview = Pool(1, 8, 49);
  std::vector<double> ratios, quiet_times, kept;
  for (int round = 0; round < 5; ++round) {
    const double quiet = Time(client, {preview}, true).seconds;
    std::vector<std::string> ids;
    ids.reserve(batch.size());
    for (const SceneFile& scene : batch)
      ids.push_back(Must(client.Run(Must(client.Create(scene)).id())).id());
    const auto steps = [&] {
      double sum = 0;
      for (const std::string& id : ids) sum += static_cast<double>(Must(client.Get(id)).steps());
      return sum;
    };
    absl::SleepFor(absl::Seconds(1));
    const double first = steps();
    absl::SleepFor(absl::Seconds(2));
    const double second = steps();
    const double busy = Time(client, {preview}, true).seconds;
    kept.push_back((steps() - second) / busy / ((second - first) / 2));
    for (const std::string& id : ids) client.Delete(id).IgnoreError();
    ratios.push_back(busy / quiet);
    quiet_times.push_back(quiet);
  }
  std::cout << absl::StrFormat(
      "  a preview of 8,000 takes %.0f ms a frame, and %.2f times that beside %s, which keeps "
      "%.0f%% of its speed; the target of 2 is %s\n",
      Median(quiet_times) / 48 * 1e3, Median(ratios), name, 100 * Median(kept),
      Verdict(Median(ratios) <= 2));
}

void MeasureSharing() {
  const auto connection = Must(client::Connection::Open({.devices = {"cpu"}, .threads = 2}));
  MeasureThroughput(connection.client);
  MeasurePreview(connection.client, "one batch session of 200,000", {Pool(10, 20, 100'000)});
  MeasurePreview(connection.client, "32 of 1,000", std::vector(32, Pool(1, 1, 100'000)));
}

void Churn(const std::string& address, int round) {
  const Client client = Must(Client::Connect(address));
  v1::SessionOptions options = Options(round % 2 == 0);
  if (round % 3 == 0) options.set_tenure(v1::SessionOptions::SUBMITTED);
  Must(client.Upload(std::to_string(round)));
  const std::string id = Must(client.Create(Pool(1, 1, 2 + round % 3), options)).id();
  v1::StreamPreviewRequest request;
  request.set_session(id);
  const auto previews = client.Previews(request);
  Must(previews->Next());
  RunToEnd(client, {id});
  // The other sessions are left for their lease or their retention period to expire.
  if (round % 5 > 0) client.Delete(id).IgnoreError();
}

double soak_minutes = 0;

void Soak() {
  const auto folder = Must(wire::WorkFolder::Create());
  // The shell ends the server once this program closes its input.
  const auto server = Must(client::ChildProcess::Start(
      {"sh", "-c", R"("$0" "$@" & cat >/dev/null; kill -KILL $!)",
       client::SiblingProgram("spindrift-server"), "--listen=127.0.0.1:0", "--http=127.0.0.1:0",
       "--log-level=error", "--lease=2s", "--retention=2s", "--park-after=1s", "--state-dir",
       folder->path() / "state"}));
  const std::string address = Must(server->ReadLine()).substr(std::strlen("listening on "));
  const std::string url = Must(server->ReadLine());
  std::cout << "minute  sessions made  resident MiB  files  threads  series  disk KiB" << std::endl;
  const absl::Time start = absl::Now();
  for (int part = 1, round = 0; part <= 12; ++part) {
    for (; SecondsSince(start) < soak_minutes * 5 * part; absl::SleepFor(absl::Milliseconds(200)))
      Churn(address, round++);
    absl::SleepFor(absl::Seconds(7));
    const HttpConnection scrape(std::stoi(url.substr(url.rfind(':') + 1)));
    scrape.Send("GET /metrics", "Host: localhost\r\n");
    const std::string text = scrape.ReadAll();
    const auto value = [&](const std::string& name) {
      return std::stod(text.substr(text.find("\nspindrift_" + name + " ") + name.size() + 12));
    };
    const std::regex series("\nspindrift_");
    std::cout << absl::StrFormat(
                     "%6.0f %14d %13.1f %6.0f %8.0f %7d %9.0f", SecondsSince(start) / 60, round,
                     value("resident_memory_bytes") / (1 << 20), value("open_files"),
                     value("threads"),
                     std::distance(std::sregex_iterator(text.begin(), text.end(), series), {}),
                     value("disk_used_bytes") / 1024)
              << std::endl;
  }
}

}  // namespace
}  // namespace spindrift::test

int main(int argc, char** argv) {
  using namespace spindrift::test;
  if (argc > 1) soak_minutes = std::strtod(argv[1], nullptr);
  return RunBenchmark(argc > 1 ? Soak : MeasureSharing);
}

// Measures the host's work for a session on an emulated GPU. Prints a line of JSON.
//
//   emulated_bench steps GPUS SCENE FRAMES [PATH=VALUE]...   calls and waits, after three frames
//   emulated_bench frame 1 SCENE REPEATS [PATH=VALUE]...     the host's work to log a frame
#include <absl/strings/str_format.h>

#include "server/frame/framing.h"
#include "server/frame/snapshot.h"
#include "tests/bench/figures.h"
#include "tests/emulator/step_counts.h"

namespace spindrift::bench {
namespace {

void MeasureSteps(const client::SceneFile& scene, int gpus, int frames) {
  const test::StepCounts counts = test::CountSteps(scene, gpus, 3, frames);
  std::cout << absl::StrFormat(
      R"({"steps": %d, "kernels": %.0f, "calls": %.2f, "waits": %.2f, "host_waits": %.2f})"
      "\n",
      counts.steps, counts.kernels, counts.calls, counts.waits, counts.host_waits);
}

// The time in the emulator, which a GPU and its copy engines would take, is left out.
void MeasureFrame(const client::SceneFile& scene, int repeats) {
  const test::CompiledScene compiled(scene);
  const auto take =
      test::Must(server::Take::Create(scene.scene(), compiled.model, compiled.assets));
  const auto simulation = test::Advanced(scene, 1, test::EmulatedGpus(1), 1);
  const v1::Extent action = server::ToExtent(server::InitialFraming(*compiled.model));
  std::vector<double> snapshot_ms;
  std::vector<double> header_ms;
  std::vector<double> file_ms;
  std::vector<double> write_ms;
  for (int frame = 0; frame <= repeats; ++frame) {
    emulator::TakeCounts();
    Stopwatch stopwatch;
    const auto lap = [&] { return 1e3 * std::exchange(stopwatch, {}).Seconds(); };
    server::Snapshot snapshot{take, compiled.model, test::Must(simulation->Snapshot())};
    snapshot.may_use_threads = true;
    snapshot_ms.push_back(lap() - 1e3 * emulator::TakeCounts().seconds);
    absl::Status status = snapshot.CompleteHeader(action, {});
    header_ms.push_back(lap());
    const std::string path = compiled.folder->path() / std::to_string(frame);
    status.Update(snapshot.WriteParticles(path));
    file_ms.push_back(lap());
    // This is the serial part of writing a frame: passing the bytes to the operating system.
    const std::string bytes = test::Must(wire::ReadFile(path, INT32_MAX));
    std::filesystem::remove(path);
    lap();
    wire::AtomicFile again = test::Must(wire::AtomicFile::Create(path));
    status.Update(again.Write(bytes));
    status.Update(again.Commit(/*durable=*/false));
    write_ms.push_back(lap());
    // The frame log likewise removes the file once a client has the frame.
    std::filesystem::remove(path);
    if (!status.ok()) throw std::runtime_error(status.ToString());
  }
  std::cout << absl::StrFormat(
      R"({"particles": %d, "snapshot_ms": %.1f, "header_ms": %.1f, "file_ms": %.1f, "write_ms": %.1f})"
      "\n",
      simulation->particle_count(), test::Median(snapshot_ms), test::Median(header_ms),
      test::Median(file_ms), test::Median(write_ms));
}

void Measure(std::span<char*> words) {
  if (words.size() < 4)
    throw std::runtime_error("expected steps|frame GPUS SCENE COUNT [PATH=VALUE]...");
  const client::SceneFile scene = test::SceneOf(words.subspan(2));
  if (std::string_view(words[0]) == "frame") return MeasureFrame(scene, std::stoi(words[3]));
  MeasureSteps(scene, std::stoi(words[1]), std::stoi(words[3]));
}

}  // namespace
}  // namespace spindrift::bench

int main(int argc, char** argv) {
  return spindrift::test::RunBenchmark(
      [&] { spindrift::bench::Measure(std::span(argv, argc).subspan(1)); });
}

// Times each of a scene's kernels alone, on one thread, and counts its work. Prints a line of JSON
// for each. With no scene, it does the same for the machine's peaks.
#include <benchmark/benchmark.h>

#include <set>

#include <absl/strings/str_format.h>

#include "gpu/device/hardware.h"
#include "gpu/surfacing/surfacer.h"
#include "server/hash/sha256.h"
#include "tests/bench/figures.h"
#include "tests/bench/kernels/peak_kernels.h"
#include "tests/bench/kernels/replay_device.h"
#include "tests/harness/bare_simulation.h"

namespace spindrift::bench {
namespace {

class Fastest final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration)
        seconds = Min(seconds, run.real_accumulated_time / static_cast<double>(run.iterations));
    }
  }

  double seconds = kFar;
};

double Time(const ReplayDevice::PendingLaunch& launch, const ReplayDevice::Memory& changed) {
  const auto replay = [&](benchmark::State& state) {
    while (state.KeepRunning()) {
      ReplayDevice::Restore(changed);
      const Stopwatch stopwatch;
      benchmark::DoNotOptimize(launch.run());
      state.SetIterationTime(stopwatch.Seconds());
    }
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's list owns it.
  benchmark::RegisterBenchmark(launch.label, replay)
      ->UseManualTime()
      ->MinTime(0.01)
      ->Repetitions(5);
  Fastest fastest;
  benchmark::RunSpecifiedBenchmarks(&fastest);
  benchmark::ClearRegisteredBenchmarks();
  return fastest.seconds;
}

// Returns the launch's figures as the members of a JSON object.
std::string Measure(const ReplayDevice& device, const ReplayDevice::PendingLaunch& launch) {
  ReplayDevice::Memory saved = device.Save();
  const Work work = launch.count();
  ReplayDevice::Restore(saved);
  const Tally tally = launch.run();
  std::erase_if(saved, [](const auto& block) {
    return std::string_view(block.first, block.second.size()) == block.second;
  });
  // The blocks are ordered by address, which varies between runs, so their hashes are sorted.
  std::multiset<std::string> hashes = {absl::StrCat(tally.sum, " ", tally.peak)};
  for (const auto& [start, bytes] : saved)
    hashes.insert(server::Sha256().Add({start, bytes.size()}).Finish());
  server::Sha256 hash;
  for (const std::string& each : hashes) hash.Add(each);
  const double seconds = Time(launch, saved);
  ReplayDevice::Restore(saved);
  return absl::StrFormat(
      R"("seconds": %g, "singles": %d, "doubles": %d, "bytes": %d, "lanes": %d, "hash": "%s")",
      seconds, work.operations.singles, work.operations.doubles, work.bytes, launch.lanes,
      hash.Finish().substr(0, 8));
}

// The bandwidth is measured from each level of cache, down to the memory.
void MeasurePeaks(ReplayDevice& device) {
  constexpr int32_t kFew = 1024, kMany = 64 << 20;
  int64_t amount = 0;
  device.on_launch = [&](const ReplayDevice::PendingLaunch& launch) {
    std::cout << absl::StrFormat(R"({"label": "%s", "amount": %d, "rate": %g})"
                                 "\n",
                                 launch.label, amount,
                                 static_cast<double>(amount) / Time(launch, {}));
  };
  Buffer<float> values(device);
  values.Reserve(kMany);
  amount = int64_t{kFew} * Calculate::kOperations;
  for (const bool also_adds : {false, true})
    device.Launch("operations", {0, kFew}, Calculate{values, also_adds});
  for (int32_t count = 4 * kFew; count <= kMany; count *= 4) {
    amount = int64_t{8} * count;
    device.Launch("bytes", {0, count}, Increment{values});
  }
}

// Returns a job that meshes all of the simulation's particles, with their velocities.
SurfacingJob SurfacingOf(Simulation& simulation) {
  const Model& model = simulation.model();
  const HostParticles particles = test::Must(simulation.Snapshot()).particles;
  const double radius = model.scale.spacing / 2;
  SurfacingJob job = {.radius = radius, .voxel_size = radius, .smoothing = 1};
  std::vector<Vec3f>& velocities = job.attributes.emplace_back();
  for (int64_t i = 0; i < particles.count; ++i) {
    job.positions.push_back(
        Cast<float>(model.scale.ToMetres(particles.Get(model.core.position, i))));
    velocities.push_back(particles.Get(model.core.velocity, i));
  }
  return job;
}

// Each label's first launch in the next frame stands for all of them. `words` may start with
// --surface, to mesh the particles instead, or with --partitioned.
void MeasureScene(std::span<char*> words, std::unique_ptr<ReplayDevice> owned) {
  ReplayDevice& device = *owned;
  const std::string_view mode = words[0][0] == '-' ? words[0] : "";
  const auto simulation = test::Advanced(words.subspan(mode.empty() ? 0 : 1), std::move(owned),
                                         mode == "--partitioned" ? 2 : 1);
  std::map<std::string, std::pair<std::string, int64_t>> kernels;
  device.on_launch = [&](const ReplayDevice::PendingLaunch& launch) {
    auto& [figures, calls] = kernels[launch.label];
    if (calls++ == 0) figures = Measure(device, launch);
  };
  if (mode == "--surface") {
    test::Must(
        MakeSurface(device, SurfacingOf(*simulation), [](int64_t) { return absl::OkStatus(); }));
  } else {
    test::Must(simulation->AdvanceFrame([] { return true; }));
  }
  device.on_launch = nullptr;
  for (const auto& [label, kernel] : kernels)
    std::cout << absl::StrFormat(R"({"label": "%s", "calls": %d, %s})"
                                 "\n",
                                 label, kernel.second, kernel.first);
}

}  // namespace
}  // namespace spindrift::bench

int main(int argc, char** argv) {
  using namespace spindrift;  // NOLINT(google-build-using-namespace)
  return test::RunBenchmark([&] {
    benchmark::Initialize(&argc, argv);
    const char* width = std::getenv("SIMD_WIDTH");
    auto device = std::make_unique<bench::ReplayDevice>(
        test::Must(Hardware(1).Open("cpu", width != nullptr ? std::stoi(width) : 0))->target());
    argc == 1 ? bench::MeasurePeaks(*device)
              : bench::MeasureScene(std::span(argv, argc).subspan(1), std::move(device));
  });
}

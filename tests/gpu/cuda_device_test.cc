// How the engine uses CUDA, as the emulator counts it. `./dev bench --only emulated` counts the
// same at the scenes' full sizes.
#include "gpu/device/cuda/cuda_device.h"

#include <numeric>

#include <gmock/gmock.h>

#include "gpu/device/interrupt.h"
#include "server/devices/device_check.h"
#include "tests/emulator/step_counts.h"
#include "tests/gpu/test_kernels.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

client::SceneFile Small(const std::string& example, const std::vector<std::string>& overrides) {
  return Must(client::SceneFile::Load(kExamples / (example + ".yaml"), overrides));
}

client::SceneFile DamBreak(const std::string& spacing) {
  return Small("dam-break", {"spacing=" + spacing, "solver.fluid=dfsph"});
}

uint64_t HashOf(Simulation& simulation) {
  return HashParticles(simulation.model().schema, Must(simulation.Snapshot()).particles);
}

uint64_t HashOnCpu(const client::SceneFile& scene, int frames) {
  return HashOf(*Advanced(scene, frames, Must(Hardware(1).Open("cpu")), 1));
}

TEST(CudaStep, OfALiquidTakesFewCallsAndWaits) {
  const StepCounts counts = CountSteps(DamBreak("0.125"), 1, 4, 8);
  EXPECT_LE(counts.calls, 100);
  EXPECT_LE(counts.waits, 4);
  EXPECT_LT(counts.event_records, counts.kernels / 8);
  EXPECT_EQ(counts.pageable_copies, 0);
}

TEST(CudaStep, OfFlipTakesUnder150Calls) {
  const StepCounts counts = CountSteps(Small("dam-break", {"spacing=0.1"}), 1, 4, 20);
  EXPECT_LT(counts.calls, 150);
  EXPECT_EQ(counts.pageable_copies, 0);
}

TEST(CudaStep, OfALiquidOnEightGpusTakesFewCallsAndWaits) {
  const StepCounts counts = CountSteps(DamBreak("0.11"), 8, 4, 4);
  EXPECT_LE(counts.calls, 2000);
  EXPECT_LE(counts.waits, 500);
  EXPECT_EQ(counts.pageable_copies, 0);
}

TEST(CudaStep, OfClothTakesFewerCallsThanKernels) {
  const StepCounts counts = CountSteps(Small("cloth-drape", {"spacing=0.1"}), 1, 4, 6);
  EXPECT_LE(counts.calls, 120);
  EXPECT_LT(counts.calls, counts.kernels);
}

TEST(CudaStep, OfFallingBoxesTakesFewWaits) {
  EXPECT_LE(
      CountSteps(Small("box-pile", {"objects.crates.copies.count=[3, 10, 3]"}), 1, 3, 40).waits, 6);
}

TEST(CudaSnapshot, TakesOneWaitAndHashesOnTheDevice) {
  const auto simulation =
      Advanced(Small("floating", {"spacing=0.06", "solver.fluid=dfsph"}), 2, EmulatedGpus(1), 3);
  Must(simulation->Snapshot());
  emulator::TakeCounts();
  const State state = Must(simulation->Snapshot());
  EXPECT_EQ(emulator::TakeCounts().waits(), 1);
  EXPECT_EQ(state.hash, HashParticles(simulation->model().schema, state.particles));
}

TEST(CudaSort, TakesOnlyThePassesThatTheCellsNeed) {
  // The sheet lies on both sides of the origin, where all of a key's bits differ.
  const auto simulation = Advanced(Small("cloth-drape", {"spacing=0.1"}), 2, EmulatedGpus(1), 1);
  const int64_t steps = simulation->steps();
  emulator::TakeCounts();
  Must(simulation->AdvanceFrame([] { return true; }));
  EXPECT_LE(emulator::TakeCounts().sort_passes, 3 * (simulation->steps() - steps));
}

TEST(CudaLists, AWarpReadsOneEntryFromFewSectors) {
  const auto model = CompiledScene(DamBreak("0.09")).model;
  const auto gpus = EmulatedGpus(1);
  const std::vector<Device*> devices = {gpus[0].get()};
  Transport transport(devices);
  PartitionedSet set(model->schema, model->core, Seed(*model).particles, devices, {}, transport);
  EXPECT_OK(set.Migrate());
  EXPECT_OK(set.FindNeighbors());
  Partition& part = *set.begin();
  Buffer<int32_t> unread(part.device);
  unread.Reserve(set.count());
  emulator::Watch watch = {reinterpret_cast<uint64_t>(part.neighbors.view().entries.data),
                           static_cast<size_t>(set.count() + kWarpSize) * 48 * sizeof(int32_t)};
  emulator::SetWatch(&watch);
  part.device.Launch("digest", part.neighbors.groups(),
                     DigestNeighbors{part.neighbors.view(), part.particles[model->core.id].low,
                                     unread, unread, unread});
  EXPECT_OK(part.device.Sync());
  emulator::SetWatch(nullptr);
  ASSERT_GT(watch.loads, set.count() / kWarpSize * 20);
  EXPECT_LE(watch.sectors, 4 * watch.loads);
}

TEST(CudaTimings, CountEveryLaunchAndTimeOnlySome) {
  const auto gpus = EmulatedGpus(1);
  emulator::TakeCounts();
  for (int round = 0; round < 300; ++round) {
    for (int i = 0; i < 5; ++i) gpus[0]->Launch("tally", {0, 100 + round}, TallyIndices{});
    ASSERT_EQ(Must(gpus[0]->TakeTally()).second_sum, 5 * (100 + round));
  }
  const emulator::Counts counts = emulator::TakeCounts();
  EXPECT_EQ(gpus[0]->times().at("tally").calls, 1500);
  EXPECT_GT(gpus[0]->times().at("tally").seconds, 0);
  EXPECT_LE(counts.event_records, 30);
  EXPECT_GE(counts.graph_launches, 290);
}

TEST(CudaUploads, OfAnySizeComeFromPinnedMemory) {
  const auto gpus = EmulatedGpus(1);
  for (const size_t count : {1, 70'000, 11'000'003}) {
    std::vector<uint32_t> values(count);
    std::iota(values.begin(), values.end(), 7);
    const Buffer<uint32_t> buffer(*gpus[0], values);
    HostBuffer<uint32_t> host(*gpus[0]);
    EXPECT_TRUE(std::ranges::equal(Must(host.Read(buffer.data(), count)), values)) << count;
  }
  EXPECT_EQ(emulator::TakeCounts().pageable_copies, 0);
}

TEST(CudaDevices, GiveTheSameBitsWithoutPeerAccessOrPools) {
  const client::SceneFile scene = DamBreak("0.17");
  for (const char* fault : {"no-peers", "no-pools"})
    EXPECT_EQ(HashOf(*Advanced(scene, 3, EmulatedGpus(3, fault), 4)), HashOnCpu(scene, 3)) << fault;
}

TEST(CudaDevices, GiveTheSameBitsWhenMostIsSpilled) {
  const client::SceneFile scene = DamBreak("0.17");
  auto gpus = EmulatedGpus(2);
  for (const auto& gpu : gpus) gpu->LimitMemory(40 << 10);
  const auto simulation = Advanced(scene, 4, std::move(gpus), 2);
  EXPECT_GT(simulation->devices()[0]->bytes_spilled(), simulation->devices()[0]->bytes_held());
  EXPECT_EQ(HashOf(*simulation), HashOnCpu(scene, 4));
}

// CUDA keeps a last error for each thread. If a failed allocation left one behind, the device check
// at the end would fail.
TEST(CudaMemory, ThatRunsOutAtAnyMomentIsReportedAsSuchAndLeavesTheGpuSound) {
  const Scratch folder;
  const auto model = CompiledScene(DamBreak("0.25")).model;
  for (const char* fault : {"no-pinned", "no-memory"}) {
    int failures = 0;
    for (int launches = 0; launches < 150; launches += 7) {
      struct Trigger : Device::Observer {
        void BeforeLaunch(Device&, const char*) override {
          if (left-- == 0) fire();
        }
        void AfterLaunch(Device&, const char*) override {}
        void OnTimed(const Device&, const char*, double, double) override {}
        int left = 0;
        std::function<void()> fire;
      } trigger;
      trigger.left = launches;
      trigger.fire = [&] { folder.Write("fault", fault); };
      auto gpus = EmulatedGpus(2, folder / "fault");
      for (const auto& gpu : gpus) gpu->set_observer(&trigger);
      Simulation simulation(model, Seed(*model), std::move(gpus), {2});
      absl::Status status;
      for (int frame = 0; frame < 2 && status.ok(); ++frame)
        status = simulation.AdvanceFrame([] { return true; }).status();
      if (status.ok()) status = simulation.Snapshot().status();
      EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << fault << launches << status;
      failures += status.ok() ? 0 : 1;
      fs::remove(folder / "fault");
    }
    EXPECT_GT(failures, 5) << fault;
  }
  EXPECT_OK(server::CheckDeviceAgainstCpu(Hardware(1), "cuda:0"));
}

TEST(CudaInterrupt, HaltsTheKernelsThatAreQueuedAndLeavesTheGpuSound) {
  const std::unique_ptr<Device> gpu = std::move(EmulatedGpus(1)[0]);
  const std::unique_ptr<Device> witness = Must(Hardware(1).Open("cuda:0"));
  Buffer<uint32_t> values(*gpu, std::vector<uint32_t>(100, 5));
  gpu->Launch("add", {0, 100}, AddOne{values, values});
  EXPECT_OK(gpu->Sync());
  gpu->Launch("add", {0, 100}, AddOne{values, values});
  const InterruptScope scope([] { return absl::CancelledError(); });
  EXPECT_TRUE(absl::IsCancelled(gpu->Sync()));
  const InterruptScope uninterruptible(nullptr);
  HostBuffer<uint32_t> host(*witness);
  EXPECT_THAT(Must(host.Read(values.data(), 100)), testing::Each(6));
  EXPECT_OK(server::CheckDeviceAgainstCpu(Hardware(1), "cuda:0"));
}

TEST(CudaDriver, ThatIsTooOldIsNamedWithTheOneThatIsNeeded) {
  emulator::Configure({.fault = "old-driver"});
  const absl::Status status = CountCudaDevices().status();
  EXPECT_TRUE(absl::IsFailedPrecondition(status));
  EXPECT_THAT(status.ToString(), HasSubstr("runs CUDA 12.8; install driver 580 or later"));
  emulator::Configure({.gpus = 0});
  EXPECT_TRUE(absl::IsNotFound(CountCudaDevices().status()));
}

TEST(StartUpCheck, LaunchesEverySolver) {
  emulator::Configure({});
  EXPECT_OK(server::CheckDeviceAgainstCpu(Hardware(1), "cuda:1"));
  const std::map<std::string, int64_t> launches = emulator::TakeLaunches();
  for (const char* kernel :
       {"RelaxPressure", "ApplyPressureForce", "ProjectLinks", "Inflate", "ListPairs",
        "SolveQuadContacts", "CollidePairs", "SolveContacts", "SolveJoints",
        "ApplyBodyContactForces", "MoveBallistic", "SteerFlock", "FindWhitewaterParents",
        "HashRows", "GatherTiles", "JacobiSweep", "ApplyStresses", "CoverByBodies", "PushSolids"})
    EXPECT_GT(launches.at(std::string("spindrift::") + kernel), 0) << kernel;
}

}  // namespace
}  // namespace spindrift::test

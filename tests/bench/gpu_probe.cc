// Runs the GPU kit's measurements on a device directly, without a server.
//
//   gpu_probe bandwidth DEVICE MIB [PEER]
//   gpu_probe simulate DEVICE SCENE FRAMES [PATH=VALUE]...
//
// The second is for a profiler, which in a server would catch the start-up check's launches. It
// prints each kernel's seconds.
#include <absl/strings/str_format.h>

#include "gpu/device/hardware.h"
#include "tests/bench/figures.h"
#include "tests/harness/bare_simulation.h"

namespace spindrift::bench {
namespace {

// Prints the median of some rounds, after a warm-up that loads the kernel and pins the memory.
void Report(Device& device, const char* what, double bytes, const std::function<void()>& work) {
  constexpr int kRounds = 5;
  constexpr int kRepeats = 4;
  std::vector<double> seconds;
  for (int round = 0; round <= kRounds; ++round) {
    const Stopwatch stopwatch;
    for (int i = 0; i < kRepeats; ++i) work();
    if (const absl::Status done = device.Sync(); !done.ok())
      throw std::runtime_error(done.ToString());
    if (round > 0) seconds.push_back(stopwatch.Seconds() / kRepeats);
  }
  std::cout << absl::StrFormat("%-7s %-28s %8.2f GB/s\n", device.name(), what,
                               bytes / test::Median(seconds) / 1e9);
}

void MeasureBandwidth(const Hardware& hardware, Device& device, std::span<char*> words) {
  const int32_t count = Clamp(std::stoi(words[0]), 1, 1024) << 18;
  const std::vector<uint32_t> values(count, 1);
  const size_t bytes = std::span(values).size_bytes();
  const auto size = static_cast<double>(bytes);
  const Buffer<uint32_t> from(device, values);
  Buffer<uint32_t> to(device, values);
  Report(device, "a kernel's reads and writes", 3 * size, [&] {
    device.Launch("bandwidth", {0, count}, AddColumn{from, to});
  });
  if (!device.is_async()) return;
  HostBuffer<uint32_t> pinned(device);
  Report(device, "uploads", size, [&] { to.Assign(values); });
  Report(device, "downloads", size, [&] { pinned.Download(from.data(), count); });
  if (words.size() < 2) return;
  const std::unique_ptr<Device> peer = test::Must(hardware.Open(words[1]));
  if (!device.CanAccess(*peer)) throw std::runtime_error("the peer is of another kind");
  device.Connect(*peer);
  const Buffer<uint32_t> theirs(*peer, values);
  Report(device, "messages from its peer", size, [&] {
    device.Receive(std::array{Device::Message{to.data(), peer.get(), theirs.data(), bytes}});
    device.AwaitMessages();
    peer->AwaitMessages();
  });
}

void Probe(std::span<char*> words) {
  if (words.size() < 3)
    throw std::runtime_error("expected bandwidth or simulate, a device, and more");
  const Hardware hardware(0);
  std::unique_ptr<Device> device = test::Must(hardware.Open(words[1]));
  if (std::string_view(words[0]) == "bandwidth")
    return MeasureBandwidth(hardware, *device, words.subspan(2));
  const auto simulation = test::Advanced(words.subspan(2), std::move(device));
  for (const auto& [label, time] : simulation->devices()[0]->times())
    std::cout << absl::StrFormat("%.6f %s\n", time.seconds, std::string(label));
}

}  // namespace
}  // namespace spindrift::bench

int main(int argc, char** argv) {
  return spindrift::test::RunBenchmark(
      [&] { spindrift::bench::Probe(std::span(argv, argc).subspan(1)); });
}

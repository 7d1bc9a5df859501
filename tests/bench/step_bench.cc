// Counts the steady-state steps that allocate on the cpu, with a session's trace and load report
// attached. Prints a line of JSON.
#include <atomic>

#include <absl/strings/str_format.h>

#include "gpu/device/hardware.h"
#include "server/schedule/kernel_observer.h"
#include "server/session/load_report.h"
#include "tests/bench/figures.h"
#include "tests/harness/bare_simulation.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

// A device's own memory does not come through here. Device::bytes_held() reveals that.
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace spindrift::bench {
namespace {

template <class Count>
std::vector<double> ForEachStep(Simulation& simulation, int frames, const Count& count) {
  std::vector<double> counts;
  counts.reserve(100'000);
  for (int frame = 0; frame < frames; ++frame) {
    count();
    test::Must(simulation.AdvanceFrame(
        [&] { return counts.push_back(static_cast<double>(count())), true; }));
  }
  return counts;
}

void Measure(std::span<char*> words) {
  const Hardware hardware(2);
  server::KernelObserver observer;
  server::Metrics metrics(0, 1);
  server::LoadReport report(0);
  std::unique_ptr<Device> cpu = test::Must(hardware.Open("cpu"));
  cpu->set_observer(&observer);
  const auto on_cpu = test::Advanced(words, std::move(cpu));
  int64_t held = 0;
  const std::vector<double> allocated = ForEachStep(*on_cpu, 24, [&] {
    report.Update(on_cpu.get(), "bench", metrics);
    const int64_t now = on_cpu->devices()[0]->bytes_held();
    return allocations.exchange(0) + (std::exchange(held, now) != now ? 1 : 0);
  });
  std::cout << absl::StrFormat(
      R"({"steps": %d, "allocating": %d})"
      "\n",
      allocated.size(), std::ranges::count_if(allocated, [](double count) { return count > 0; }));
}

}  // namespace
}  // namespace spindrift::bench

int main(int argc, char** argv) {
  return spindrift::test::RunBenchmark(
      [&] { spindrift::bench::Measure(std::span(argv, argc).subspan(1)); });
}

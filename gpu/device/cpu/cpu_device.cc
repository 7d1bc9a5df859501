#include "gpu/device/cpu/cpu_device.h"

#include <cstdlib>
#include <cstring>
#include <numeric>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include "gpu/device/cpu/run_sort.h"
#include "gpu/device/stopwatch.h"

namespace spindrift {

class ThreadPool {
 public:
  explicit ThreadPool(int threads) : threads_(threads), arena_(threads) {
    if (threads > tbb::info::default_concurrency()) {
      oversubscription_ = std::make_unique<tbb::global_control>(
          tbb::global_control::max_allowed_parallelism, threads);
    }
  }

  int threads() const { return threads_; }
  template <class Work>
  void Run(const Work& work) {
    arena_.execute(work);
  }

 private:
  int threads_;
  std::unique_ptr<tbb::global_control> oversubscription_;
  tbb::task_arena arena_;
};

namespace {

// In ascending order of speed.
std::vector<Target> SupportedTargets() {
  std::vector<Target> targets = {Target::kBaseline};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    targets = {Target::kFma, Target::kAvx2};
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
      targets.push_back(Target::kAvx512);
    }
  }
#endif
  return targets;
}

// Does its work before each call returns.
class CpuDevice final : public Device {
 public:
  CpuDevice(std::shared_ptr<ThreadPool> pool, Target target)
      : Device("cpu", target), pool_(std::move(pool)) {}

  absl::Status Sync() override { return status(); }

  absl::StatusOr<Tally> TakeTally() override {
    SD_TRY(status());
    return std::exchange(tally_, {});
  }

  void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                 uint64_t* sorted_keys, int32_t* sorted_values, int32_t count) override {
    Timed(label, [&] { sorter_.Sort(keys, values, sorted_keys, sorted_values, count); });
  }

  void ExclusiveScan(const char* label, int64_t* values, int32_t count) override {
    Timed(label, [&] { std::exclusive_scan(values, values + count, values, int64_t{0}); });
  }

  void* AllocatePinned(size_t bytes) override {
    void* memory = std::malloc(bytes);
    if (memory == nullptr) Fail(absl::ResourceExhaustedError("the host is out of memory"));
    return memory;
  }
  void FreePinned(void* memory, size_t /*bytes*/) override { std::free(memory); }

  void Upload(void* to, const void* host, size_t bytes) override { Copy(to, *this, host, bytes); }
  void Download(void* pinned, const void* from, size_t bytes) override {
    Copy(pinned, *this, from, bytes);
  }
  void Copy(void* to, Device& source, const void* from, size_t bytes) override {
    Fail(source.Sync());
    if (ok()) std::memcpy(to, from, bytes);
  }
  void WaitFor(Device& /*other*/) override {}

 private:
  static constexpr size_t kCacheLine = 64;

  template <class Work>
  void Timed(const char* label, const Work& work) {
    if (!ok()) return;
    const Stopwatch stopwatch;
    pool_->Run(work);
    AddTime(label, stopwatch.Seconds());
  }

  void Enqueue(const char* label, const KernelCode& code, const void* kernel,
               const Domain& domain) override {
    using Range = tbb::blocked_range<int32_t>;
    const int32_t grain = code.takes_lanes ? 256 / lanes() : 64;
    if (const int32_t calls = code.Calls(domain, target());
        calls <= 2 * grain || pool_->threads() == 1) {
      // Small scenes make thousands of such launches a frame, and waking the pool would cost more.
      const Stopwatch stopwatch;
      const auto run = [&] { code.Run(target(), {kernel, domain, 0, calls, &tally_, nullptr}); };
      calls <= 2 * grain ? run() : pool_->Run(run);
      return AddTime(label, stopwatch.Seconds());
    }
    Timed(label, [&] {
      tally_.Add(tbb::parallel_reduce(
          Range(0, code.Calls(domain, target()), grain), Tally{},
          [&](const Range& calls, Tally tally) {
            code.Run(target(), {kernel, domain, calls.begin(), calls.end(), &tally, nullptr});
            return tally;
          },
          [](Tally left, const Tally& right) {
            left.Add(right);
            return left;
          }));
    });
  }

  // A kernel reads the same index of a dozen arrays. Were they aligned alike, as large allocations
  // are, they would compete for one set of the first-level cache, so each starts on another line.
  void* AllocateBytes(size_t bytes) override {
    const size_t skew = (1 + allocations_++ * 5 % 64) * kCacheLine;
    void* block = nullptr;
    if (posix_memalign(&block, kCacheLine, bytes + skew) != 0) return nullptr;
    void** memory = reinterpret_cast<void**>(static_cast<char*>(block) + skew);
    memory[-1] = block;
    return memory;
  }
  void FreeBytes(void* memory) override { std::free(static_cast<void**>(memory)[-1]); }

  std::shared_ptr<ThreadPool> pool_;
  RunSorter sorter_;
  Tally tally_;
  size_t allocations_ = 0;
};

}  // namespace

std::shared_ptr<ThreadPool> MakeThreadPool(int threads) {
  return std::make_shared<ThreadPool>(threads > 0 ? threads : tbb::info::default_concurrency());
}

int ThreadCount(const ThreadPool& pool) { return pool.threads(); }

std::vector<int> SimdWidths() {
  std::vector<int> widths;
  for (const Target target : SupportedTargets()) widths.push_back(LanesOf(target));
  return widths;
}

absl::StatusOr<std::unique_ptr<Device>> MakeCpuDevice(std::shared_ptr<ThreadPool> pool,
                                                      int simd_width) {
  if (simd_width == 0) simd_width = SimdWidths().back();
  for (const Target target : SupportedTargets()) {
    if (LanesOf(target) == simd_width) return std::make_unique<CpuDevice>(std::move(pool), target);
  }
  return absl::InvalidArgumentError(absl::StrCat("this processor has no SIMD width ", simd_width,
                                                 "; it has ", absl::StrJoin(SimdWidths(), ", ")));
}

}  // namespace spindrift

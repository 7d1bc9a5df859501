#include "gpu/device/cpu/cpu_device.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>

#include "gpu/device/cpu/run_sort.h"
#include "gpu/device/cpu/thread_pool.h"
#include "gpu/device/huge_pages.h"
#include "gpu/device/stopwatch.h"
#include "gpu/device/work_owner.h"

namespace spindrift {
namespace {

// The targets that this processor can run, in ascending order of speed.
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

std::string SpillFolder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != 0 ? named : "/tmp";
}

// Maps an unlinked temporary file, or returns an empty span. The disk space is reserved at once,
// because a write to the mapping would crash the process if the disk were full.
std::span<char> MapFile(size_t bytes) {
  std::string path = SpillFolder() + "/.spindrift-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return {};
  unlink(path.c_str());
  void* start = posix_fallocate(file, 0, static_cast<off_t>(bytes)) == 0
                    ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                    : MAP_FAILED;
  close(file);
  return start == MAP_FAILED ? std::span<char>() : std::span(static_cast<char*>(start), bytes);
}

// A synchronous device: each call finishes its work before it returns.
class CpuDevice final : public Device {
 public:
  CpuDevice(std::shared_ptr<ThreadPool> pool, Target target)
      : Device("cpu", target), pool_(std::move(pool)) {}

  absl::StatusOr<Tally> TakeTally() override {
    RETURN_IF_ERROR(status());
    return std::exchange(tally_, {});
  }

  void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                 uint64_t* sorted_keys, int32_t* sorted_values, int32_t count,
                 uint64_t /*bits*/) override {
    Timed(label, [&] { sorter_.Sort(keys, values, sorted_keys, sorted_values, count); });
  }

  void ExclusiveScan(const char* label, int64_t* values, int32_t count) override {
    const auto scan = [&](const Range& range, int64_t sum, bool is_final) {
      if (!is_final) return std::accumulate(values + range.begin(), values + range.end(), sum);
      for (int64_t& value : std::span(values + range.begin(), range.size()))
        sum += std::exchange(value, sum);
      return sum;
    };
    Timed(label, [&] {
      tbb::parallel_scan(Range(0, count, kMinScanValues), int64_t{0}, scan, std::plus());
    });
  }

  void* AllocatePinned(size_t bytes) override {
    void* memory = std::malloc(bytes);
    if (memory == nullptr) Fail(absl::ResourceExhaustedError("the host is out of memory"));
    return memory;
  }
  void FreePinned(void* memory, size_t /*bytes*/) override { std::free(memory); }

  void Upload(void* to, const void* host, size_t bytes) override { Copy(to, host, bytes); }
  void Download(void* pinned, const void* from, size_t bytes) override {
    Copy(pinned, from, bytes);
  }
  void Copy(void* to, const void* from, size_t bytes) override {
    if (ok()) std::memcpy(to, from, bytes);
  }
  void Receive(std::span<const Message> messages) override {
    for (const Message& message : messages) {
      Fail(message.source->Sync());
      Copy(message.to, message.from, message.bytes);
    }
  }

 private:
  static constexpr size_t kCacheLine = 64;
  // A launch with less work than this is not worth waking the thread pool for.
  static constexpr double kMinParallelSeconds = 12e-6;
  // Below this much work per thread, a launch is partitioned statically. Each thread then takes the
  // same range in every launch, and so finds its data in its own cache.
  static constexpr double kMinDynamicSeconds = 100e-6;
  // Scanning this many values takes about kMinParallelSeconds.
  static constexpr int32_t kMinScanValues = 32768;
  // The estimate for a kernel that has not been timed yet.
  static constexpr double kInitialSecondsPerCall = 1e-7;

  void Wait() override {}

  template <class Work>
  void Timed(const char* label, const Work& work) {
    if (!ok()) return;
    const Stopwatch stopwatch;
    is_contended() ? serial_arena_.execute(work) : pool_->Run(work);
    AddTime(label, stopwatch.Seconds());
  }

  using Range = tbb::blocked_range<int32_t>;

  // Runs a range of a launch's calls. Those that do not fit in its time slice are added to
  // `unfinished_`.
  struct Runner {
    Tally operator()(const Range& range, Tally tally) const {
      int32_t paused_at = range.end();
      const void* previous_owner = std::exchange(work_owner, owner);
      code.Run(device.target(),
               {kernel, domain, range.begin(), range.end(), &tally, slice, &paused_at});
      work_owner = previous_owner;
      if (paused_at == range.end()) return tally;
      const std::scoped_lock lock(device.unfinished_mutex_);
      device.unfinished_.emplace_back(paused_at, range.end());
      return tally;
    }

    CpuDevice& device;
    const KernelCode& code;
    const void* kernel;
    const Domain& domain;
    TimeSlice slice;
    const void* owner = work_owner;
  };

  static Tally Join(Tally left, const Tally& right) {
    left.Add(right);
    return left;
  }

  // The work is divided among threads according to how long this label's last launch took. The
  // division cannot change any result.
  void Enqueue(const char* label, const KernelCode& code, const void* kernel,
               const Domain& domain) override {
    const int32_t calls = code.Calls(domain, target());
    const Runner run = {*this, code, kernel, domain, pool_->StartSlice()};
    double& seconds_per_call =
        seconds_per_call_.try_emplace(label, kInitialSecondsPerCall).first->second;
    const double expected = seconds_per_call * calls;
    const Stopwatch stopwatch;
    int threads = 1;
    if (expected < kMinParallelSeconds || calls == 1 || is_contended()) {
      tally_.Add(run({0, calls}, {}));
    } else {
      threads =
          std::min({pool_->threads(), calls, 1 + static_cast<int>(expected / kMinParallelSeconds)});
      const Range all(
          0, calls, std::max(1, static_cast<int32_t>(kMinParallelSeconds / 2 / seconds_per_call)));
      pool_->Run([&] {
        tally_.Add(expected < kMinDynamicSeconds * threads
                       ? tbb::parallel_reduce(all, Tally{}, run, Join, tbb::static_partitioner())
                       : tbb::parallel_reduce(all, Tally{}, run, Join));
      });
    }
    double seconds = stopwatch.Seconds();
    if (!unfinished_.empty()) seconds += FinishInSlices(run);
    // The estimate changes by at most a factor of two, because a launch that was delayed is a poor
    // sample. It excludes the overhead of running in parallel.
    seconds_per_call =
        Clamp((seconds - (threads > 1 ? kMinParallelSeconds / 2 : 0)) * threads / calls,
              seconds_per_call / 2, seconds_per_call * 2);
    AddTime(label, seconds);
  }

  // Runs the rest of a launch, one time slice after another, and returns the seconds that the
  // slices took. While other devices use the pool too, every second slice runs on the calling
  // thread alone and leaves the pool to them.
  double FinishInSlices(Runner run) {
    double seconds = 0;
    for (bool yields_pool = false; !unfinished_.empty();) {
      MergeUnfinished();
      PauseLaunch();
      const Stopwatch stopwatch;
      run.slice = pool_->StartSlice();
      if (std::exchange(yields_pool, false) || is_contended()) {
        for (const Range& range : resumed_) tally_.Add(run(range, {}));
      } else {
        const auto run_ranges = [&](const Range& subset, Tally tally) {
          for (int32_t i = subset.begin(); i < subset.end(); ++i)
            tally.Add(tbb::parallel_reduce(resumed_[i], Tally{}, run, Join));
          return tally;
        };
        const Range all(0, static_cast<int32_t>(resumed_.size()));
        const int64_t runs = pool_->runs();
        pool_->Run([&] { tally_.Add(tbb::parallel_reduce(all, Tally{}, run_ranges, Join)); });
        yields_pool = pool_->runs() > runs + 1;
      }
      seconds += stopwatch.Seconds();
    }
    return seconds;
  }

  // Moves the ranges in `unfinished_` to `resumed_`, merging those that are adjacent.
  void MergeUnfinished() {
    std::ranges::sort(unfinished_, {}, &Range::begin);
    resumed_.clear();
    for (const Range& range : unfinished_) {
      if (!resumed_.empty() && resumed_.back().end() == range.begin()) {
        resumed_.back() = {resumed_.back().begin(), range.end()};
      } else {
        resumed_.push_back(range);
      }
    }
    unfinished_.clear();
  }

  // Cache colouring. A kernel reads the same index of a dozen arrays. If they all had the same
  // alignment, as large allocations do, they would compete for one set of the L1 cache, so each
  // array starts at a different cache line. The span of the whole block is stored just before the
  // array, for FreeBytes.
  void* AllocateBytes(size_t bytes, bool is_spilled) override {
    const size_t skew = (1 + allocations_++ * 5 % 64) * kCacheLine;
    std::span<char> block;
    if (is_spilled) {
      block = MapFile(bytes + skew);
    } else if (void* start = nullptr; posix_memalign(&start, kCacheLine, bytes + skew) == 0) {
      block = {static_cast<char*>(start), bytes + skew};
      PreferHugePages(block);
    }
    if (block.empty()) return nullptr;
    void* memory = &block[skew];
    static_cast<std::span<char>*>(memory)[-1] = block;
    return memory;
  }
  void FreeBytes(void* memory, bool is_spilled) override {
    const std::span<char> block = static_cast<std::span<char>*>(memory)[-1];
    if (is_spilled) {
      munmap(block.data(), block.size());
    } else {
      std::free(block.data());
    }
  }
  std::string SpillLocation() const override { return SpillFolder(); }

  std::shared_ptr<ThreadPool> pool_;
  tbb::task_arena serial_arena_{1};
  RunSorter sorter_;
  // The estimated time of one call of a kernel, keyed by launch label.
  absl::flat_hash_map<const char*, double> seconds_per_call_;
  Tally tally_;
  std::mutex unfinished_mutex_;
  std::vector<Range> unfinished_, resumed_;
  size_t allocations_ = 0;
};

}  // namespace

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

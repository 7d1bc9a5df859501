#include "gpu/device/cpu/cpu_device.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <numeric>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include "gpu/device/cpu/run_sort.h"
#include "gpu/device/huge_pages.h"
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

std::string SpillFolder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != 0 ? named : "/tmp";
}

// Of a file with no name. Its disk space is taken now, since a write that found none would crash.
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

// Does its work before each call returns.
class CpuDevice final : public Device {
 public:
  CpuDevice(std::shared_ptr<ThreadPool> pool, Target target)
      : Device("cpu", target), pool_(std::move(pool)) {}

  absl::StatusOr<Tally> TakeTally() override {
    SD_TRY(status());
    return std::exchange(tally_, {});
  }

  void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                 uint64_t* sorted_keys, int32_t* sorted_values, int32_t count,
                 uint64_t /*bits*/) override {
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
  // In seconds of work. Less than the first is not worth waking the pool for. Up to the second,
  // each thread takes the same share in every launch, and so finds its data in its own cache.
  static constexpr double kLeastShared = 12e-6;
  static constexpr double kLeastBalanced = 100e-6;

  void Wait() override {}

  template <class Work>
  void Timed(const char* label, const Work& work) {
    if (!ok()) return;
    const Stopwatch stopwatch;
    is_crowded() ? own_thread_.execute(work) : pool_->Run(work);
    AddTime(label, stopwatch.Seconds());
  }

  // How work is shared out follows from how long it took the last time, and changes no result.
  void Enqueue(const char* label, const KernelCode& code, const void* kernel,
               const Domain& domain) override {
    using Range = tbb::blocked_range<int32_t>;
    const int32_t calls = code.Calls(domain, target());
    const auto run = [&](const Range& range, Tally tally) {
      code.Run(target(), {kernel, domain, range.begin(), range.end(), &tally});
      return tally;
    };
    const auto join = [](Tally left, const Tally& right) {
      left.Add(right);
      return left;
    };
    double& each = seconds_a_call_.try_emplace(label, 1e-7).first->second;
    const double expected = each * calls;
    const Stopwatch stopwatch;
    int threads = 1;
    if (expected < kLeastShared || calls == 1 || is_crowded()) {
      tally_.Add(run({0, calls}, {}));
    } else {
      threads = std::min({pool_->threads(), calls, 1 + static_cast<int>(expected / kLeastShared)});
      const Range all(0, calls, std::max(1, static_cast<int32_t>(kLeastShared / 2 / each)));
      pool_->Run([&] {
        tally_.Add(expected < kLeastBalanced * threads
                       ? tbb::parallel_reduce(all, Tally{}, run, join, tbb::static_partitioner())
                       : tbb::parallel_reduce(all, Tally{}, run, join));
      });
    }
    const double seconds = stopwatch.Seconds();
    // A launch that was held up says little, and sharing itself takes time.
    each = Clamp((seconds - (threads > 1 ? kLeastShared / 2 : 0)) * threads / calls, each / 2,
                 each * 2);
    AddTime(label, seconds);
  }

  // A kernel reads the same index of a dozen arrays. Were they aligned alike, as large allocations
  // are, they would compete for one set of the first-level cache, so each starts on another line.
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
  std::string SpillPlace() const override { return SpillFolder(); }

  std::shared_ptr<ThreadPool> pool_;
  tbb::task_arena own_thread_{1};
  RunSorter sorter_;
  // By label.
  absl::flat_hash_map<const char*, double> seconds_a_call_;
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

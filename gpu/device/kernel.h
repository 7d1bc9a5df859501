// What a kernel is, and how a device finds the code compiled for it.
//
// A kernel is a trivially copyable struct of views and parameters with one of two call operators:
//
//   SD_INLINE void operator()(int32_t i) const;                      one item at a time
//   template <int W> SD_INLINE void operator()(Lanes<W> at) const;   W particles at a time
//
// Either may return a Tally instead. A line in its folder's kernels.cc registers it; see
// register_kernel.h.
//
// A kernel with large temporaries names them as `Workspace`, and takes one after `i`. It is
// uninitialised. A GPU reserves the largest kernel's stack for every thread that it can hold, so no
// kernel's may be over 2 KB; workspaces exist only for the threads of a launch.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gpu/device/lanes.h"

namespace spindrift {

// What kernels report to the host. Integers, so that the order of items cannot change it.
struct Tally {
  int64_t sum = 0;
  int64_t peak = 0;
  int64_t second_sum = 0;

  SD_INLINE void Add(const Tally& other) {
    // A sum of hashes wraps.
    sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + static_cast<uint64_t>(other.sum));
    second_sum += other.second_sum;
    peak = Max(peak, other.peak);
  }
};

// A size and whose it is, packed so that a tally's peak keeps the largest. NaN is the largest.
struct Peak {
  float size;
  int32_t whose;

  SD_INLINE static Peak Of(const Tally& tally) {
    return {FloatOf(static_cast<int32_t>(tally.peak >> 32)), static_cast<int32_t>(tally.peak)};
  }
  SD_INLINE int64_t Packed() const { return JoinWords(whose, BitsOf(size) & INT32_MAX); }
};

// A GPU runs this many consecutive calls of a kernel in step.
inline constexpr int32_t kWarpSize = 32;

// The items of a launch: indices in [begin, end).
struct Domain {
  int32_t begin = 0;
  int32_t end = 0;
  // Where set, the indices are groups, and group g is the particles from group_starts[g] up to
  // group_starts[g + 1]. For lane kernels only.
  In<int32_t> group_starts;
  // Where set, there is one for each kWarpSize groups, and only those with `wanted_mark` are run.
  In<int32_t> marks;
  int32_t wanted_mark = 0;
};

// The ways in which each kernel is compiled.
enum class Target { kBaseline, kFma, kAvx2, kAvx512, kStrict, kCuda };

constexpr int LanesOf(Target target) {
  return target == Target::kAvx512 ? 16 : target == Target::kAvx2 ? 8 : 1;
}

// The time that a launch on the host may take before it must pause.
struct TimeSlice {
  const std::atomic<int64_t>* ticks;
  int64_t last_tick;

  [[gnu::always_inline]] bool IsOver() const {
    return ticks->load(std::memory_order_relaxed) > last_tick;
  }
};
inline constexpr std::atomic<int64_t> kNoTicks = 0;

// A share of a launch on the host: it runs the calls in [first_call, last_call), and adds to
// `tally`.
struct KernelWork {
  const void* kernel;
  Domain domain;
  int32_t first_call;
  int32_t last_call;
  Tally* tally;
  TimeSlice slice = {&kNoTicks, 0};
  // Set to the first call that it has not run, if the slice ends before the last.
  int32_t* paused_at = nullptr;
};

template <class Kernel>
concept HasWorkspace = requires {
  typename Kernel::Workspace;
};

template <class Kernel>
inline constexpr size_t kWorkspaceBytes = 0;
template <HasWorkspace Kernel>
inline constexpr size_t kWorkspaceBytes<Kernel> = sizeof(typename Kernel::Workspace);

template <class Kernel>
concept ItemKernel = std::is_invocable_v<const Kernel&, int32_t> || HasWorkspace<Kernel>;

// Defined by SPINDRIFT_KERNEL. A link error that names one means that a kernel is not registered.
template <Target kTarget, class Kernel>
void RunKernel(const KernelWork& work);
// What the CUDA runtime knows the kernel by.
template <class Kernel>
const void* CudaEntry();

struct KernelCode {
  size_t bytes, workspace_bytes;
  bool takes_lanes;
  void (*run[static_cast<int>(Target::kCuda)])(const KernelWork&);
  const void* (*cuda_entry)();

  void Run(Target target, const KernelWork& work) const { run[static_cast<int>(target)](work); }

  // How many calls of the kernel cover `domain`.
  int32_t Calls(const Domain& domain, Target target) const {
    const int step = takes_lanes && domain.group_starts.data == nullptr ? LanesOf(target) : 1;
    return (domain.end - domain.begin + step - 1) / step;
  }
};

template <class Kernel>
inline constexpr KernelCode kKernelCode = {
    sizeof(Kernel),
    kWorkspaceBytes<Kernel>,
    !ItemKernel<Kernel>,
    {
        &RunKernel<Target::kBaseline, Kernel>,
#ifdef __x86_64__
        &RunKernel<Target::kFma, Kernel>,
        &RunKernel<ItemKernel<Kernel> ? Target::kFma : Target::kAvx2, Kernel>,
        &RunKernel<ItemKernel<Kernel> ? Target::kFma : Target::kAvx512, Kernel>,
#else
        nullptr,
        nullptr,
        nullptr,
#endif
        &RunKernel<Target::kStrict, Kernel>,
    },
#ifdef SPINDRIFT_WITH_CUDA
    &CudaEntry<Kernel>,
#endif
};

}  // namespace spindrift

// Runs a kernel on CUDA, one thread a call. Included by register_kernel.h.
#pragma once

#include <cuda_runtime.h>

namespace spindrift {

inline constexpr int kThreadsPerBlock = 128;

template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerBlock)
    CudaKernel(const __grid_constant__ Kernel kernel, Domain domain, int32_t calls, Tally* total) {
  const auto call = static_cast<int32_t>(blockIdx.x * kThreadsPerBlock + threadIdx.x);
  if constexpr (kTallies<1, Kernel>) {
    // Threads beyond the last call stay, because the whole warp takes part in the shuffle.
    Tally tally;
    if (call < calls) tally.Add(CallKernel<1>(kernel, domain, call));
    for (int distance = 16; distance > 0; distance /= 2) {
      tally.Add({__shfl_down_sync(~0U, tally.sum, distance),
                 __shfl_down_sync(~0U, tally.peak, distance),
                 __shfl_down_sync(~0U, tally.second_sum, distance)});
    }
    if (threadIdx.x % 32 != 0) return;
    if (tally.sum != 0) AtomicAdd({&total->sum}, 0, tally.sum);
    if (tally.second_sum != 0) AtomicAdd({&total->second_sum}, 0, tally.second_sum);
    if (tally.peak != 0) atomicMax(reinterpret_cast<long long*>(&total->peak), tally.peak);
  } else if (call < calls) {
    CallKernel<1>(kernel, domain, call);
  }
}

template <Target kTarget, class Kernel>
void RunKernel(const KernelWork& work) {
  const int blocks = (work.last_call + kThreadsPerBlock - 1) / kThreadsPerBlock;
  CudaKernel<<<blocks, kThreadsPerBlock, 0, static_cast<cudaStream_t>(work.stream)>>>(
      *static_cast<const Kernel*>(work.kernel), work.domain, work.last_call, work.tally);
}

}  // namespace spindrift

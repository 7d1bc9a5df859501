#include "gpu/device/cuda/stream.h"

#include <thread>

#include <absl/strings/str_format.h>
#include <nvtx3/nvToolsExt.h>

#include "gpu/device/interrupt.h"
#include "gpu/device/stopwatch.h"

namespace spindrift {

CudaStream::CudaStream(int index) : index_(index), peers_{index} {
  int has_pool = 0;
  // Use blocking waits. By default a thread spins while it waits, and each session has a thread.
  if (Select() && Check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "starting") &&
      Check(cudaDeviceGetAttribute(&has_pool, cudaDevAttrMemoryPoolsSupported, index),
            "starting") &&
      Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "making a stream") &&
      Check(cudaEventCreateWithFlags(&order_event_, cudaEventDisableTiming), "making an event") &&
      Check(cudaMalloc(&table_, kAllBytes), "allocating its launch table"))
    Check(cudaMemsetAsync(tally(), 0, kAllBytes - kTableBytes, stream_), "starting");
  has_pool_ = uses_pool_ = has_pool != 0;
}

CudaStream::~CudaStream() {
  if (stream_ == nullptr) return;
  Wait(/*may_halt=*/false);
  for (const StagingBlock& block : staging_) FreePinned(block.start);
  for (cudaEvent_t event : events_) Succeeded(cudaEventDestroy(event), index_);
  if (order_event_ != nullptr) Succeeded(cudaEventDestroy(order_event_), index_);
  Succeeded(cudaFree(table_), index_);
  Succeeded(cudaStreamDestroy(stream_), index_);
}

bool CudaStream::Check(cudaError_t result, const char* doing) {
  if (result != cudaSuccess) Fail(StatusOf(result, index_, doing));
  return status_.ok();
}

void* CudaStream::CheckAllocation(cudaError_t result, void* memory) {
  if (result == cudaErrorMemoryAllocation) return Succeeded(result, index_), nullptr;
  return Check(result, "an allocation") ? memory : nullptr;
}

void* CudaStream::Allocate(size_t bytes) {
  if (!Select()) return nullptr;
  void* memory = nullptr;
  const cudaError_t result =
      uses_pool_ ? cudaMallocAsync(&memory, bytes, stream_) : cudaMalloc(&memory, bytes);
  if (result == cudaSuccess && !uses_pool_) unpooled_.insert(memory);
  return CheckAllocation(result, memory);
}

void CudaStream::Free(void* memory) {
  Check(SelectGpu(index_), "starting");
  if (unpooled_.erase(memory) == 0) {
    Check(cudaFreeAsync(memory, stream_), "freeing memory");
  } else {
    Check(cudaStreamSynchronize(stream_), "a wait");
    Check(cudaFree(memory), "freeing memory");
  }
}

void* CudaStream::AllocatePinned(size_t bytes) {
  if (!Select()) return nullptr;
  void* memory = nullptr;
  const cudaError_t result =
      cudaHostAlloc(&memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  return CheckAllocation(result, memory);
}

void CudaStream::FreePinned(void* memory) {
  Check(SelectGpu(index_), "starting");
  Check(cudaFreeHost(memory), "freeing pinned memory");
}

std::byte* CudaStream::Stage(size_t bytes) {
  bytes = (bytes + 15) / 16 * 16;
  staged_bytes_ += bytes;
  for (StagingBlock& block : staging_) {
    if (block.used + bytes <= block.bytes)
      return block.start + std::exchange(block.used, block.used + bytes);
  }
  const size_t block_bytes = Max(staged_bytes_, kTableBytes);
  auto* start = static_cast<std::byte*>(AllocatePinned(block_bytes));
  if (start != nullptr) return staging_.emplace_back(StagingBlock{start, block_bytes, bytes}).start;
  Fail(absl::ResourceExhaustedError(
      absl::StrFormat("the host is out of pinned memory: cuda:%d needs %d MiB more", index_,
                      (block_bytes >> 20) + 1)));
  return nullptr;
}

void CudaStream::EnablePeerAccess(const CudaStream& other) {
  int can_access = 0;
  if (CanRead(other) || !Select() ||
      !Succeeded(cudaDeviceCanAccessPeer(&can_access, index_, other.index_), index_) ||
      can_access == 0)
    return;
  const cudaError_t result = cudaDeviceEnablePeerAccess(other.index_, 0);
  if (!Succeeded(result, index_) && result != cudaErrorPeerAccessAlreadyEnabled) return;
  // cudaDeviceEnablePeerAccess does not cover the stream-ordered allocator's memory.
  const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, index_},
                                    cudaMemAccessFlagsProtReadWrite};
  cudaMemPool_t pool = nullptr;
  if (!other.has_pool_ || (Succeeded(cudaDeviceGetMemPool(&pool, other.index_), index_) &&
                           Succeeded(cudaMemPoolSetAccess(pool, &access, 1), index_)))
    peers_.insert(other.index_);
}

void CudaStream::RecordEvent() {
  if (Select()) Check(cudaEventRecord(order_event_, stream_), "recording an event");
}

void CudaStream::WaitForEvent(const CudaStream& other) {
  Fail(other.status_);
  if (Select()) Check(cudaStreamWaitEvent(stream_, other.order_event_), "waiting for another GPU");
}

// CUDA's own wait cannot be interrupted, so this one polls. After a short spin it backs off,
// sleeping each time for a small fraction of the time that it has waited so far.
cudaError_t CudaStream::AwaitIdle(bool may_halt) {
  constexpr double kSpinSeconds = 1e-3;
  constexpr double kBackoffDivisor = 64;
  constexpr double kMaxSleepSeconds = 5e-3;
  for (const Stopwatch stopwatch;;) {
    const cudaError_t result = cudaStreamQuery(stream_);
    if (result != cudaErrorNotReady) return result;
    cudaGetLastError();
    if (may_halt && IsInterrupted()) {
      Halt();
      may_halt = false;
    }
    const double seconds = stopwatch.Seconds();
    seconds < kSpinSeconds ? std::this_thread::yield()
                           : std::this_thread::sleep_for(std::chrono::duration<double>(
                                 Min(seconds / kBackoffDivisor, kMaxSleepSeconds)));
  }
}

// Sets the halt flag with a copy on another stream. A kernel could not do it promptly, because it
// would wait for GPU resources behind the kernels that it is meant to stop.
void CudaStream::Halt() {
  static constexpr int32_t kAllBits = -1;
  Fail(absl::CancelledError("interrupted"));
  cudaStream_t other = nullptr;
  if (!Succeeded(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking), index_)) return;
  Succeeded(cudaMemcpyAsync(halt_flag(), &kAllBits, sizeof kAllBits, cudaMemcpyDefault, other),
            index_);
  Succeeded(cudaStreamSynchronize(other), index_);
  Succeeded(cudaStreamDestroy(other), index_);
}

void CudaStream::Wait(bool may_halt) {
  if (stream_ == nullptr) return;
  Check(SelectGpu(index_), "starting");
  Check(AwaitIdle(may_halt), "its kernels");
  for (const Span& span : spans_) {
    Estimate& estimate = estimates_[span.label];
    double seconds = estimate.seconds;
    if (float milliseconds = 0;
        span.end != nullptr && status_.ok() &&
        Check(cudaEventElapsedTime(&milliseconds, span.start, span.end), "timing a kernel")) {
      seconds = milliseconds / 1e3;
      // The estimate is a moving average, because launches with one label may differ in size. The
      // second timing replaces the first, which may include loading the kernel.
      estimate.seconds = ++estimate.read <= 2
                             ? seconds
                             : Min(estimate.seconds * 0.75 + seconds * 0.25, 4 * seconds);
    }
    timings_.push_back({span.label, seconds});
  }
  spans_.clear();
  events_used_ = staged_bytes_ = 0;
  for (StagingBlock& block : staging_) block.used = 0;
}

cudaEvent_t CudaStream::RecordTime() {
  if (cudaEvent_t event = nullptr;
      events_used_ == events_.size() && Check(cudaEventCreate(&event), "making an event"))
    events_.push_back(event);
  if (!status_.ok()) return nullptr;
  Check(cudaEventRecord(events_[events_used_], stream_), "recording an event");
  return events_[events_used_++];
}

void CudaStream::Run(const char* label, bool is_timed, absl::FunctionRef<cudaError_t()> work) {
  if (!Select()) return;
  Span span = {label, is_timed ? RecordTime() : nullptr};
  nvtxRangePushA(label);
  Check(work(), label);
  nvtxRangePop();
  if (is_timed) {
    span.end = RecordTime();
    ++estimates_[label].started;
  }
  spans_.push_back(span);
}

}  // namespace spindrift

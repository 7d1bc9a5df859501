// A CUDA stream, with the memory and the events that its work needs. The first failure is sticky.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "gpu/device/cuda/runtime.h"
#include "gpu/device/kernel.h"

namespace spindrift {

class CudaStream {
 public:
  static constexpr size_t kTableBytes = 256 << 10;
  struct Timing {
    const char* label;
    double seconds;
  };

  explicit CudaStream(int index);
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream();

  int index() const { return index_; }
  cudaStream_t handle() const { return stream_; }
  // The device memory that holds the launch arguments of one batch; see launch.h.
  std::byte* table() const { return table_; }
  Tally* tally() const { return reinterpret_cast<Tally*>(table_ + kTableBytes); }
  // Once this flag is set, the threads of this stream's kernels exit as soon as they start.
  int32_t* halt_flag() const { return reinterpret_cast<int32_t*>(table_ + kHaltOffset); }

  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& cause) { status_.Update(cause); }
  // Check and Select return true if nothing has failed yet.
  bool Check(cudaError_t result, const char* doing);
  bool Select() { return status_.ok() && Check(SelectGpu(index_), "starting"); }

  // Returns null if the GPU is out of memory, which does not fail the stream.
  void* Allocate(size_t bytes);
  // Frees `memory` after the work that is already on the stream.
  void Free(void* memory);
  // After this call, memory does not come from the stream-ordered allocator.
  void AvoidPool() { uses_pool_ = false; }
  // Allocates host memory that every GPU can address by its host pointer. Returns null if there is
  // not enough.
  void* AllocatePinned(size_t bytes);
  void FreePinned(void* memory);
  // Returns pinned staging memory that is valid until the next Wait, or null after a failure.
  std::byte* Stage(size_t bytes);
  size_t staged_bytes() const { return staged_bytes_; }
  // Lets this GPU's kernels read the other GPU's memory, if the hardware allows it.
  void EnablePeerAccess(const CudaStream& other);
  bool CanRead(const CudaStream& other) const { return peers_.contains(other.index_); }

  // RecordEvent marks the work queued so far. WaitForEvent makes this stream's later work wait for
  // the last such mark on `other`.
  void RecordEvent();
  void WaitForEvent(const CudaStream& other);
  // Blocks until the queued work is done. It waits even after a failure, because the work may still
  // be using memory. With `may_halt`, an interrupt cuts the work short and fails the stream.
  void Wait(bool may_halt);

  // Whether the label has been timed twice. Once is not enough, because a kernel's first launch may
  // include the time to load it.
  bool HasTimed(const char* label) const {
    const auto found = estimates_.find(label);
    return found != estimates_.end() && found->second.started >= 2;
  }
  // Queues work under an NVTX range, and between two events if it is to be timed.
  void Run(const char* label, bool is_timed, absl::FunctionRef<cudaError_t()> work);
  // Accounts for work that was not timed. It is assumed to last as long as its label's recent work.
  void AddUntimed(const char* label) { spans_.push_back({label}); }
  // The timings of the work that has been waited for, in order. The caller clears the list.
  std::vector<Timing>& timings() { return timings_; }

 private:
  // The halt flag is on a different cache line from the tally, which kernels write.
  static constexpr size_t kHaltOffset = kTableBytes + 128;
  static constexpr size_t kAllBytes = kHaltOffset + 128;

  struct Span {
    const char* label;
    cudaEvent_t start = nullptr, end = nullptr;
  };
  struct Estimate {
    // How many timings have been started, and how many of them have been read back.
    int64_t started = 0, read = 0;
    double seconds = 0;
  };
  struct StagingBlock {
    std::byte* start;
    size_t bytes, used;
  };

  void* CheckAllocation(cudaError_t result, void* memory);
  cudaEvent_t RecordTime();
  cudaError_t AwaitIdle(bool may_halt);
  void Halt();

  const int index_;
  absl::Status status_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t order_event_ = nullptr;
  std::byte* table_ = nullptr;

  bool has_pool_ = false, uses_pool_ = false;
  std::set<void*> unpooled_;
  std::vector<StagingBlock> staging_;
  size_t staged_bytes_ = 0;
  std::set<int> peers_;

  std::vector<cudaEvent_t> events_;
  size_t events_used_ = 0;
  std::vector<Span> spans_;
  std::vector<Timing> timings_;
  absl::flat_hash_map<const char*, Estimate> estimates_;
};

}  // namespace spindrift

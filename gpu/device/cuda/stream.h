// A CUDA stream, with the memory and the events that work on it needs. The first failure sticks.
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
  // Device memory for the launches of one batch; see launch.h.
  std::byte* table() const { return table_; }
  Tally* tally() const { return reinterpret_cast<Tally*>(table_ + kTableBytes); }
  // Once it is set, the threads of this stream's kernels end as they start.
  int32_t* halt_flag() const { return reinterpret_cast<int32_t*>(table_ + kHaltOffset); }

  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& cause) { status_.Update(cause); }
  // These return whether nothing has failed yet.
  bool Check(cudaError_t result, const char* doing);
  bool Select() { return status_.ok() && Check(SelectGpu(index_), "starting"); }

  // Null where there is no room, which is no failure of the stream.
  void* Allocate(size_t bytes);
  // After the work that is on the stream.
  void Free(void* memory);
  // From now on, memory does not come from the stream-ordered allocator.
  void AvoidPool() { uses_pool_ = false; }
  // Every GPU reaches it by the host's own pointer. Null where there is no room.
  void* AllocatePinned(size_t bytes);
  void FreePinned(void* memory);
  // Pinned memory that lasts until the next Wait. Null after a failure.
  std::byte* Stage(size_t bytes);
  size_t staged_bytes() const { return staged_bytes_; }
  // Lets this GPU's kernels read the other's memory, where the two can.
  void OpenPeer(const CudaStream& other);
  bool Reads(const CudaStream& other) const { return peers_.contains(other.index_); }

  // Marks the work so far, for other streams to Follow.
  void Mark();
  void Follow(const CudaStream& other);
  // Until the work is done. It waits even after a failure, since the work uses memory. With
  // `may_halt`, an interrupt cuts the work short, and the stream fails.
  void Wait(bool may_halt);

  // Twice, since a kernel's first launch may include loading it.
  bool HasTimed(const char* label) const {
    const auto found = estimates_.find(label);
    return found != estimates_.end() && found->second.started >= 2;
  }
  // Queues work under an NVTX range, and between two events if it is to be timed.
  void Run(const char* label, bool is_timed, absl::FunctionRef<cudaError_t()> work);
  // For work that was not timed. It is taken to last as long as its label's has lately.
  void Count(const char* label) { spans_.push_back({label}); }
  // Of the work that has been waited for, in order. The caller clears it.
  std::vector<Timing>& timings() { return timings_; }

 private:
  // On a cache line apart from the tally, which kernels write.
  static constexpr size_t kHaltOffset = kTableBytes + 128;
  static constexpr size_t kAllBytes = kHaltOffset + 128;

  struct Span {
    const char* label;
    cudaEvent_t start = nullptr, end = nullptr;
  };
  struct Estimate {
    // Counts of timings.
    int64_t started = 0, read = 0;
    double seconds = 0;
  };
  struct StagingBlock {
    std::byte* start;
    size_t bytes, used;
  };

  void* Allocated(cudaError_t result, void* memory);
  cudaEvent_t RecordTime();
  cudaError_t AwaitIdle(bool may_halt);
  void Halt();

  const int index_;
  absl::Status status_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t mark_ = nullptr;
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

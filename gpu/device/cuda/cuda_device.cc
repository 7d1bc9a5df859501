#include "gpu/device/cuda/cuda_device.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include "gpu/device/buffer.h"
#include "gpu/device/cuda/primitives.h"

namespace spindrift {
namespace {

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index)
      : Device(absl::StrCat("cuda:", index), Target::kCuda), index_(index) {
    if (!Select()) return;
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    Check(cudaEventCreateWithFlags(&progress_, cudaEventDisableTiming));
    Check(cudaMalloc(&tally_, sizeof(Tally)));
    Check(cudaMallocHost(&host_tally_, sizeof(Tally)));
    if (ok()) Check(cudaMemsetAsync(tally_, 0, sizeof(Tally), stream_));
  }

  ~CudaDevice() override {
    cudaSetDevice(index_);
    if (stream_ != nullptr) cudaStreamSynchronize(stream_);
    Free(scratch_);
    for (const Span& span : spans_) {
      cudaEventDestroy(span.start);
      cudaEventDestroy(span.end);
    }
    cudaFreeHost(host_tally_);
    cudaFree(tally_);
    if (progress_ != nullptr) cudaEventDestroy(progress_);
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  absl::Status Sync() override {
    if (!Select() || !Check(cudaStreamSynchronize(stream_))) return status();
    for (size_t i = 0; i < spans_used_; ++i) {
      float milliseconds = 0;
      Check(cudaEventElapsedTime(&milliseconds, spans_[i].start, spans_[i].end));
      float since = 0;
      Check(cudaEventElapsedTime(&since, spans_[i].end, spans_[spans_used_ - 1].end));
      AddTime(spans_[i].label, milliseconds / 1e3, since / 1e3);
    }
    spans_used_ = 0;
    return status();
  }

  absl::StatusOr<Tally> TakeTally() override {
    Download(host_tally_, tally_, sizeof(Tally));
    if (ok()) Check(cudaMemsetAsync(tally_, 0, sizeof(Tally), stream_));
    SD_TRY(Sync());
    return *host_tally_;
  }

  void MoveTally(Tally* to) override {
    Copy(to, *this, tally_, sizeof(Tally));
    if (ok()) Check(cudaMemsetAsync(tally_, 0, sizeof(Tally), stream_));
  }

  void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                 uint64_t* sorted_keys, int32_t* sorted_values, int32_t count) override {
    if (count == 0) return;
    WithScratch(label, [&](void* scratch, size_t& bytes) {
      return CubSortPairs(scratch, bytes, keys, values, sorted_keys, sorted_values, count, stream_);
    });
  }

  void ExclusiveScan(const char* label, int64_t* values, int32_t count) override {
    WithScratch(label, [&](void* scratch, size_t& bytes) {
      return CubExclusiveScan(scratch, bytes, values, count, stream_);
    });
  }

  void* AllocatePinned(size_t bytes) override {
    void* memory = nullptr;
    return Select() && Check(cudaMallocHost(&memory, bytes)) ? memory : nullptr;
  }
  void FreePinned(void* memory, size_t /*bytes*/) override {
    Drain();
    cudaFreeHost(memory);
  }

  // From pageable memory, cudaMemcpyAsync returns once it has staged the bytes.
  void Upload(void* to, const void* host, size_t bytes) override {
    if (Select()) Check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyDefault, stream_));
  }
  void Download(void* pinned, const void* from, size_t bytes) override {
    if (Select()) Check(cudaMemcpyAsync(pinned, from, bytes, cudaMemcpyDefault, stream_));
  }
  void Copy(void* to, Device& source, const void* from, size_t bytes) override {
    const auto& peer = static_cast<CudaDevice&>(source);
    Fail(peer.status());
    if (!Select()) return;
    // Either end may be spilled, so CUDA works out the direction from the addresses.
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
  }

  void WaitFor(Device& other) override {
    auto& peer = static_cast<CudaDevice&>(other);
    if (&peer == this) return;
    if (peer.Select()) peer.Check(cudaEventRecord(peer.progress_, peer.stream_));
    Fail(peer.status());
    if (Select()) Check(cudaStreamWaitEvent(stream_, peer.progress_));
  }

 private:
  // Events around one piece of work, read at the next Sync().
  struct Span {
    const char* label = nullptr;
    cudaEvent_t start = nullptr;
    cudaEvent_t end = nullptr;
  };

  bool Check(cudaError_t error, const char* doing = "a CUDA call") {
    if (error != cudaSuccess) {
      Fail(absl::InternalError(
          absl::StrCat(name(), " failed in ", doing, ": ", cudaGetErrorString(error))));
    }
    return ok();
  }

  // The current device belongs to the calling thread, so every entry point sets it.
  bool Select() { return ok() && Check(cudaSetDevice(index_)); }

  void Drain() {
    cudaSetDevice(index_);
    cudaStreamSynchronize(stream_);
  }

  template <class Work>
  void Timed(const char* label, const Work& work) {
    if (!Select()) return;
    if (spans_used_ == spans_.size()) {
      Span span;
      if (!Check(cudaEventCreate(&span.start)) || !Check(cudaEventCreate(&span.end))) return;
      spans_.push_back(span);
    }
    Span& span = spans_[spans_used_++];
    span.label = label;
    nvtxRangePushA(label);
    Check(cudaEventRecord(span.start, stream_));
    Check(work(), label);
    Check(cudaEventRecord(span.end, stream_));
    nvtxRangePop();
  }

  template <class Primitive>
  void WithScratch(const char* label, const Primitive& primitive) {
    size_t bytes = 0;
    if (!Select() || !Check(primitive(nullptr, bytes), label)) return;
    if (bytes > scratch_bytes_ || scratch_ == nullptr) {
      Free(scratch_);
      scratch_bytes_ = WithRoomToGrow(bytes);
      scratch_ = Allocate(scratch_bytes_);
    }
    Timed(label, [&] { return primitive(scratch_, bytes); });
  }

  void Enqueue(const char* label, const KernelCode& code, const void* kernel,
               const Domain& domain) override {
    Timed(label, [&] {
      code.Run(target(), {kernel, domain, 0, code.Calls(domain, target()), tally_, stream_});
      return cudaGetLastError();
    });
  }

  // With unified addressing, kernels reach mapped memory by the host's own pointer.
  void* AllocateBytes(size_t bytes, bool is_spilled) override {
    void* memory = nullptr;
    if (Select() &&
        (is_spilled ? cudaHostAlloc(&memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable)
                    : cudaMalloc(&memory, bytes)) == cudaSuccess)
      return memory;
    // Clears the error, so that this thread's next launch does not report it.
    cudaGetLastError();
    return nullptr;
  }
  void FreeBytes(void* memory, bool is_spilled) override {
    Drain();
    is_spilled ? cudaFreeHost(memory) : cudaFree(memory);
  }

  int index_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t progress_ = nullptr;
  Tally* tally_ = nullptr;
  Tally* host_tally_ = nullptr;
  void* scratch_ = nullptr;
  size_t scratch_bytes_ = 0;
  std::vector<Span> spans_;
  size_t spans_used_ = 0;
};

}  // namespace

absl::StatusOr<int> CountCudaDevices() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess && count > 0) return count;
  return absl::FailedPreconditionError(
      absl::StrCat("no usable GPU was found (", cudaGetErrorString(error), ")"));
}

int64_t CudaMemoryBytes(int index) {
  cudaDeviceProp properties = {};
  cudaGetDeviceProperties(&properties, index);
  return static_cast<int64_t>(properties.totalGlobalMem);
}

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int index) {
  auto device = std::make_unique<CudaDevice>(index);
  SD_TRY(device->Sync());
  return device;
}

}  // namespace spindrift

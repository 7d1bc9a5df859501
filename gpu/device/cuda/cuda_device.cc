#include "gpu/device/cuda/cuda_device.h"

#include <bit>
#include <cstring>

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_format.h>

#include "gpu/device/buffer.h"
#include "gpu/device/cuda/batcher.h"
#include "gpu/device/cuda/copy_kernels.h"
#include "gpu/device/cuda/primitives.h"

namespace spindrift {
namespace {

// Up to this, a copy is a kernel in the batch. Beyond it, the copy engines are worth ending one
// for.
constexpr size_t kMaxCopiedByKernel = 256 << 10;
// Uploads pass through pinned memory in pieces, and the host waits once this much is under way.
constexpr size_t kUploadPiece = 4 << 20;
constexpr size_t kMaxStaged = 32 << 20;
// About as many as the largest GPU runs at once of a kernel that needs a workspace.
constexpr int32_t kMaxWorkspaces = 1 << 15;

// Ranges of bits that cover a mask in the fewest passes of a radix sort, lowest first.
absl::InlinedVector<std::pair<int, int>, 4> RadixRanges(uint64_t bits) {
  constexpr int kDigit = 8;
  absl::InlinedVector<std::pair<int, int>, 4> ranges;
  for (bits = bits == 0 ? 1 : bits; bits != 0;) {
    const int begin = std::countr_zero(bits);
    int end = begin;
    for (int digit = begin; digit < 64 && (bits >> digit & 0xFF) != 0; digit += kDigit)
      end = digit + static_cast<int>(std::bit_width(bits >> digit & 0xFF));
    ranges.emplace_back(begin, end);
    bits = end == 64 ? 0 : bits >> end << end;
  }
  return ranges;
}

CopyWords::Run RunOf(void* to, const void* from, size_t bytes) {
  return {{static_cast<const uint32_t*>(from)},
          {static_cast<uint32_t*>(to)},
          static_cast<int32_t>(bytes / sizeof(uint32_t))};
}

// For the device's own kernels, which no other target has.
template <class Kernel>
CudaBatcher::Launch OwnLaunch(const Kernel& kernel, int32_t calls) {
  return {
      nullptr, CudaEntry<Kernel>(), {{0, calls}, calls, calls}, as_bytes(std::span(&kernel, 1))};
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index)
      : Device(absl::StrFormat("cuda:%d", index), Target::kCuda),
        stream_(std::make_shared<CudaStream>(index)),
        member_(batcher_->Add(stream_)) {}

  ~CudaDevice() override {
    Free(scratch_);
    batcher_->Wait(member_);
  }

  void MoveTally(Tally* to) override {
    if (Ready())
      batcher_->Record(member_, OwnLaunch(spindrift::MoveTally{{stream_->tally()}, {to}}, 1));
  }

  absl::StatusOr<Tally> TakeTally() override {
    // Staged memory is written again only by a later call.
    auto* tally = reinterpret_cast<Tally*>(Ready() ? stream_->Stage(sizeof(Tally)) : nullptr);
    if (tally != nullptr)
      batcher_->Record(member_, OwnLaunch(spindrift::MoveTally{{stream_->tally()}, {tally}}, 1));
    RETURN_IF_ERROR(Sync());
    return *tally;
  }

  void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                 uint64_t* sorted_keys, int32_t* sorted_values, int32_t count,
                 uint64_t bits) override {
    if (count == 0 || !Ready() || !stream_->Select()) return;
    const auto ranges = RadixRanges(bits);
    size_t own_bytes = 0;
    for (const auto& [begin, end] : ranges) {
      size_t bytes = 0;
      stream_->Check(CubSortPairs(nullptr, bytes, keys, values, sorted_keys, sorted_values, count,
                                  begin, end, stream_->handle()),
                     label);
      own_bytes = Max(own_bytes, (bytes + 255) / 256 * 256);
    }
    // The ranges go back and forth between the results and a spare pair of arrays.
    const size_t spare = ranges.size() > 1 ? count : 0;
    std::byte* scratch = Scratch(own_bytes + spare * (sizeof *keys + sizeof *values));
    if (scratch == nullptr) return;
    auto* spare_keys = reinterpret_cast<uint64_t*>(scratch + own_bytes);
    auto* spare_values = reinterpret_cast<int32_t*>(spare_keys + spare);
    RunPrimitive(label, [&] {
      cudaError_t result = cudaSuccess;
      for (size_t i = 0; i < ranges.size() && result == cudaSuccess; ++i) {
        const bool is_spare = (ranges.size() - i) % 2 == 0;
        uint64_t* to_keys = is_spare ? spare_keys : sorted_keys;
        int32_t* to_values = is_spare ? spare_values : sorted_values;
        result = CubSortPairs(scratch, own_bytes, std::exchange(keys, to_keys),
                              std::exchange(values, to_values), to_keys, to_values, count,
                              ranges[i].first, ranges[i].second, stream_->handle());
      }
      return result;
    });
  }

  void ExclusiveScan(const char* label, int64_t* values, int32_t count) override {
    size_t bytes = 0;
    if (!Ready() || !stream_->Select()) return;
    stream_->Check(CubExclusiveScan(nullptr, bytes, values, count, stream_->handle()), label);
    if (std::byte* scratch = Scratch(bytes)) {
      RunPrimitive(label, [&] {
        return CubExclusiveScan(scratch, bytes, values, count, stream_->handle());
      });
    }
  }

  void* AllocatePinned(size_t bytes) override {
    void* memory = IsSound() ? stream_->AllocatePinned(bytes) : nullptr;
    if (memory == nullptr && IsSound()) {
      Fail(absl::ResourceExhaustedError(absl::StrFormat(
          "the host is out of pinned memory: %s needs %d MiB more", name(), (bytes >> 20) + 1)));
    }
    return memory;
  }
  void FreePinned(void* memory, size_t /*bytes*/) override {
    batcher_->Wait(member_);
    stream_->FreePinned(memory);
  }

  // From pageable memory, CUDA might wait for the stream before it took the bytes.
  void Upload(void* to, const void* host, size_t bytes) override {
    for (size_t done = 0; done < bytes && Ready(); done += kUploadPiece) {
      const size_t piece = Min(bytes - done, kUploadPiece);
      std::byte* staged = stream_->Stage(piece);
      if (staged == nullptr) return;
      std::memcpy(staged, static_cast<const std::byte*>(host) + done, piece);
      QueueCopy(static_cast<std::byte*>(to) + done, staged, piece);
    }
  }
  void Download(void* pinned, const void* from, size_t bytes) override {
    Copy(pinned, from, bytes);
  }
  void Copy(void* to, const void* from, size_t bytes) override {
    if (Ready()) QueueCopy(to, from, bytes);
  }

  void Connect(Device& other) override {
    auto& peer = static_cast<CudaDevice&>(other);
    if (peer.batcher_ == batcher_) return;
    peer.batcher_->Wait(peer.member_);
    peer.batcher_ = batcher_;
    peer.member_ = batcher_->Add(peer.stream_);
  }
  void ShareWithRanks() override { stream_->AvoidPool(); }

  // A GPU with no message still has a node, so that the batch's shape does not follow the routes.
  void Receive(std::span<const Message> messages) override {
    if (!Ready() || (messages.empty() && !batcher_->has_peers())) return;
    do {
      CopyWords copy = {};
      int32_t words = 0;
      for (int i = 0; i < CopyWords::kMaxRuns && !messages.empty(); ++i) {
        const Message& message = messages.front();
        copy.runs[i] = RunOf(message.to, Expose(message), message.bytes);
        words += copy.runs[i].words;
        messages = messages.subspan(1);
      }
      if (IsSound()) batcher_->RecordMessage(member_, OwnLaunch(copy, words));
    } while (!messages.empty());
  }
  void AwaitMessages() override { batcher_->AwaitMessages(); }
  void EndRound() override { batcher_->EndRound(); }

 private:
  bool IsSound() {
    Fail(stream_->status());
    return ok();
  }
  // At the start of a call that queues work, when no staged memory is in hand.
  bool Ready() {
    if (stream_->staged_bytes() > kMaxStaged) batcher_->Wait(member_);
    return IsSound();
  }

  void Wait() override {
    batcher_->Wait(member_);
    IsSound();
    double ago = 0;
    for (const auto& [label, seconds] : stream_->timings()) ago += seconds;
    for (const auto& [label, seconds] : stream_->timings()) AddTime(label, seconds, ago -= seconds);
    stream_->timings().clear();
  }

  // Where this GPU can read a message: in its source, or without peer access in pinned memory.
  const void* Expose(const Message& message) {
    auto& source = static_cast<CudaDevice&>(*message.source);
    if (!source.IsSound()) Fail(source.status());
    if (!ok() || stream_->Reads(*source.stream_)) return message.from;
    std::byte* staged = stream_->Stage(message.bytes);
    if (staged != nullptr) source.RecordCopy(staged, message.from, message.bytes);
    return staged;
  }

  void RecordCopy(void* to, const void* from, size_t bytes) {
    CopyWords copy = {};
    copy.runs[0] = RunOf(to, from, bytes);
    batcher_->Record(member_, OwnLaunch(copy, copy.runs[0].words));
  }

  void QueueCopy(void* to, const void* from, size_t bytes) {
    const uintptr_t ends = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from);
    if (bytes <= kMaxCopiedByKernel && (ends | bytes) % sizeof(uint32_t) == 0)
      return RecordCopy(to, from, bytes);
    // Either end may be spilled, so CUDA works out the direction from the addresses.
    if (CudaStream& stream = batcher_->Open(member_); stream.Select())
      stream.Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.handle()), "a copy");
  }

  // For one piece of work at a time. Null after a failure.
  std::byte* Scratch(size_t bytes) {
    if (bytes > scratch_bytes_ || scratch_ == nullptr) {
      Free(scratch_);
      scratch_bytes_ = WithRoomToGrow(bytes);
      scratch_ = static_cast<std::byte*>(Allocate(scratch_bytes_));
    }
    return IsSound() ? scratch_ : nullptr;
  }

  void RunPrimitive(const char* label, absl::FunctionRef<cudaError_t()> work) {
    CudaStream& stream = batcher_->Open(member_);
    stream.Run(label, batcher_->TakeSample() || !stream.HasTimed(label), work);
  }

  void Enqueue(const char* label, const KernelCode& code, const void* kernel,
               const Domain& domain) override {
    if (!Ready()) return;
    const int32_t calls = code.Calls(domain, target());
    LaunchHead head = {domain, calls, calls, stream_->tally()};
    if (code.workspace_bytes > 0) {
      head.threads = Min(calls, kMaxWorkspaces);
      head.workspaces = Scratch(head.threads * code.workspace_bytes);
      if (head.workspaces == nullptr) return;
    }
    batcher_->Record(
        member_,
        {label, code.cuda_entry(), head, {static_cast<const std::byte*>(kernel), code.bytes}});
  }

  void* AllocateBytes(size_t bytes, bool is_spilled) override {
    const auto allocate = [&] {
      return is_spilled ? stream_->AllocatePinned(bytes) : batcher_->Touch(member_).Allocate(bytes);
    };
    void* memory = allocate();
    if (memory == nullptr && IsSound()) {
      // What has been freed is to be had only once the work that used it is done.
      batcher_->Wait(member_);
      memory = allocate();
    }
    IsSound();
    return memory;
  }
  void FreeBytes(void* memory, bool is_spilled) override {
    is_spilled ? FreePinned(memory, 0) : batcher_->Free(member_, memory);
  }
  std::string SpillPlace() const override { return "the host's pinned memory"; }

  std::shared_ptr<CudaStream> stream_;
  // Shared by the devices that are connected.
  std::shared_ptr<CudaBatcher> batcher_ = std::make_shared<CudaBatcher>();
  int member_;
  std::byte* scratch_ = nullptr;
  size_t scratch_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int index) {
  auto device = std::make_unique<CudaDevice>(index);
  RETURN_IF_ERROR(device->Sync());
  return device;
}

}  // namespace spindrift

#include "gpu/device/device.h"

#include <vector>

#include <absl/strings/str_format.h>

#include "gpu/device/interrupt.h"

namespace spindrift {

void Device::LaunchObserved(const char* label, const KernelCode& code, const void* kernel,
                            const Domain& domain) {
  if (observer_ != nullptr) observer_->BeforeLaunch(*this, label);
  PollInterrupt();
  Enqueue(label, code, kernel, domain);
  cap_.NoteLaunch({static_cast<const char*>(kernel), code.bytes});
  if (observer_ != nullptr) observer_->AfterLaunch(*this, label);
}

void Device::PauseLaunch() {
  if (observer_ != nullptr) observer_->DuringLaunch(*this);
  PollInterrupt();
}

absl::Status Device::SyncSince(int64_t count) {
  if (count == syncs_) {
    ++syncs_;
    Wait();
  }
  return status_;
}

void Device::MoveTally(Tally* to) {
  if (const absl::StatusOr<Tally> tally = TakeTally(); tally.ok())
    Upload(to, &*tally, sizeof(Tally));
}

void* Device::Allocate(size_t bytes) {
  const bool spills_to_memory = target_ == Target::kCuda;
  if (ok() && memory_check_ && (spills_to_memory || cap_.Fits(bytes))) {
    Fail(memory_check_(bytes_held() + (spills_to_memory ? bytes_spilled() : 0) +
                       static_cast<int64_t>(bytes)));
  }
  if (!ok()) return nullptr;
  void* memory = cap_.Fits(bytes) ? AllocateBytes(bytes, /*is_spilled=*/false) : nullptr;
  const bool spills = memory == nullptr && cap_.has_limit();
  if (spills) memory = AllocateBytes(bytes, /*is_spilled=*/true);
  if (memory == nullptr) {
    Fail(absl::ResourceExhaustedError(
        absl::StrFormat("%s is out of memory: it holds %d MiB and needs %d MiB more%s", name_,
                        (bytes_held() + bytes_spilled()) >> 20, (bytes >> 20) + 1,
                        spills ? ", and there is no room in " + SpillLocation() : "")));
    return nullptr;
  }
  cap_.Add(memory, bytes, spills);
  if (zeroes_new_memory_) Upload(memory, std::vector<char>(bytes).data(), bytes);
  return memory;
}

void Device::Free(void* memory) {
  if (memory == nullptr) return;
  FreeBytes(memory, cap_.IsSpilled(memory));
  cap_.Remove(memory);
}

void* Device::Move(void* memory, size_t bytes) {
  const bool spills = !cap_.IsSpilled(memory);
  void* moved = ok() ? AllocateBytes(bytes, spills) : nullptr;
  if (moved == nullptr) return memory;
  cap_.Add(moved, bytes, spills, memory);
  Copy(moved, memory, bytes);
  Free(memory);
  return moved;
}

void Device::AddTime(const char* label, double seconds, double ended_ago) {
  if (observer_ != nullptr) observer_->OnTimed(*this, label, seconds, ended_ago);
  KernelTime& time = times_[label];
  ++time.calls;
  time.seconds += seconds;
  const auto& bounds = KernelTime::kBucketSeconds;
  ++time.buckets[std::ranges::lower_bound(bounds, seconds) - bounds.begin()];
}

}  // namespace spindrift

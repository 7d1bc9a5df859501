#include "gpu/device/device.h"

#include <vector>

#include <absl/strings/str_format.h>

namespace spindrift {

void Device::Observed(const char* label, const KernelCode& code, const void* kernel,
                      const Domain& domain) {
  if (observer_ != nullptr) observer_->BeforeLaunch(*this, label);
  Enqueue(label, code, kernel, domain);
  if (observer_ != nullptr) observer_->AfterLaunch(*this, label);
}

void* Device::Allocate(size_t bytes) {
  if (!ok()) return nullptr;
  void* memory = AllocateBytes(bytes);
  if (memory == nullptr) {
    Fail(absl::ResourceExhaustedError(
        absl::StrFormat("%s is out of memory: it holds %d MiB and needs %d MiB more", name_,
                        bytes_held_ >> 20, (bytes >> 20) + 1)));
    return nullptr;
  }
  bytes_held_ += static_cast<int64_t>(bytes);
  if (clears_) Upload(memory, std::vector<char>(bytes).data(), bytes);
  return memory;
}

void Device::Free(void* memory, size_t bytes) {
  if (memory == nullptr) return;
  FreeBytes(memory);
  bytes_held_ -= static_cast<int64_t>(bytes);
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

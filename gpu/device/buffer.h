// RAII owners of device memory and of pinned host memory, and a prefix sum built on them. None of
// them may outlive its device.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "gpu/device/device.h"

namespace spindrift {

// Buffers grow with spare capacity and never shrink, so a step in steady state allocates nothing.
inline size_t GrownCapacity(size_t count) { return count + count / 8 + 64; }

template <class T>
class Buffer {
 public:
  explicit Buffer(Device& device) : device_(&device) {}
  Buffer(Device& device, const std::vector<T>& values) : Buffer(device) { Assign(values); }
  Buffer(Buffer&& other) noexcept : device_(other.device_) { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Buffer() { device_->Free(data_); }

  // Ensures a capacity of `count` elements. If the buffer grows, only the first `kept` elements
  // keep their values; otherwise all do. The address may change in either case (see memory_cap.h).
  void Reserve(size_t count, size_t kept = 0) {
    if (count <= capacity_) {
      data_ = static_cast<T*>(device_->Relocate(data_, capacity_ * sizeof(T)));
      return;
    }
    Buffer old(std::move(*this));
    if (kept == 0) old = Buffer(*device_);
    capacity_ = GrownCapacity(count);
    data_ = static_cast<T*>(device_->Allocate(capacity_ * sizeof(T)));
    if (kept > 0) device_->Copy(data_, old.data_, kept * sizeof(T));
  }

  // Uploads `values`. The address changes only if the buffer grows.
  void Assign(std::span<const T> values) {
    if (values.size() > capacity_) Reserve(values.size());
    if (!values.empty()) device_->Upload(data_, values.data(), values.size_bytes());
  }

  T* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  operator In<T>() const { return {data_}; }
  operator Out<T>() { return {data_}; }

 private:
  Device* device_;
  T* data_ = nullptr;
  size_t capacity_ = 0;
};

template <class T>
class HostBuffer {
 public:
  explicit HostBuffer(Device& device) : device_(device) {}
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() { Release(); }

  // Starts a copy from the device. values() is valid after the device's next Sync().
  void Download(const T* from, size_t count) {
    Resize(count);
    DownloadAt(0, from, count);
  }
  // For a download in several parts: call Resize, which discards the old values, and then
  // DownloadAt for each part.
  void Resize(size_t count) {
    if (count > capacity_) {
      Release();
      capacity_ = GrownCapacity(count);
      data_ = static_cast<T*>(device_.AllocatePinned(capacity_ * sizeof(T)));
    }
    size_ = count;
  }
  void DownloadAt(size_t first, const T* from, size_t count) {
    if (count == 0 || data_ == nullptr) return;
    device_.Download(data_ + first, from, count * sizeof(T));
    syncs_ = device_.syncs();
  }
  std::span<const T> values() const { return {data_, size_}; }

  // Waits for the download, unless the device has been synchronised since the download started.
  absl::StatusOr<std::span<const T>> Await() {
    RETURN_IF_ERROR(device_.SyncSince(syncs_));
    return values();
  }
  // Copies from the device and waits.
  absl::StatusOr<std::span<const T>> Read(const T* from, size_t count) {
    Download(from, count);
    return Await();
  }

 private:
  // Matches no value of Device::syncs(), so that Await does not wait.
  static constexpr int64_t kNoDownload = -1;

  void Release() {
    if (data_ != nullptr) device_.FreePinned(data_, capacity_ * sizeof(T));
  }

  Device& device_;
  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  // The device's syncs() when the last download was queued.
  int64_t syncs_ = kNoDownload;
};

// An exclusive prefix sum. It converts the counts that one kernel wrote into the offsets at which
// another kernel writes its output.
class PrefixSum {
 public:
  explicit PrefixSum(Device& device) : device_(device), values_(device), total_(device) {}

  // Returns the array into which the first kernel writes its `count` counts.
  Out<int64_t> Counts(int32_t count) {
    count_ = count;
    values_.Reserve(count + 1);
    return values_;
  }

  // Queues the scan. offsets() then has one element for each count, followed by the total.
  void Start(const char* label) {
    const int64_t zero = 0;
    device_.Upload(values_.data() + count_, &zero, sizeof zero);
    device_.ExclusiveScan(label, values_.data(), count_ + 1);
    total_.Download(values_.data() + count_, 1);
  }
  absl::StatusOr<int64_t> AwaitTotal() {
    ASSIGN_OR_RETURN(const auto total, total_.Await());
    return total[0];
  }
  absl::StatusOr<int64_t> Scan(const char* label) {
    Start(label);
    return AwaitTotal();
  }
  In<int64_t> offsets() const { return values_; }

 private:
  Device& device_;
  Buffer<int64_t> values_;
  HostBuffer<int64_t> total_;
  int32_t count_ = 0;
};

}  // namespace spindrift

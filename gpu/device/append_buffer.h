// Brings the host those items that a kernel picks out. They come in no order, so whatever follows
// from them must sort them first, or not depend on it.
#pragma once

#include "gpu/device/append_view.h"
#include "gpu/device/buffer.h"

namespace spindrift {

template <class T>
class AppendBuffer {
 public:
  explicit AppendBuffer(Device& device)
      : count_(device), items_(device), host_count_(device), host_items_(device) {}

  // For a launch, which may add one item for each particle of `domain`. Several may come before one
  // Drain, so that every device can be given its work before any is waited for.
  AppendView<T> Open(const Domain& domain) {
    const int64_t zero[] = {0};
    if (room_ == 0) count_.Assign(zero);
    items_.Reserve(room_ + domain.end - domain.begin, room_);
    room_ += domain.end - domain.begin;
    return {count_, items_};
  }

  // Waits for the launches, and appends their items.
  absl::Status Drain(std::vector<T>& into) {
    if (std::exchange(room_, 0) == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto count, host_count_.Read(count_.data(), 1));
    if (count[0] == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto items, host_items_.Read(items_.data(), count[0]));
    into.insert(into.end(), items.begin(), items.end());
    return absl::OkStatus();
  }

 private:
  Buffer<int64_t> count_;
  Buffer<T> items_;
  HostBuffer<int64_t> host_count_;
  HostBuffer<T> host_items_;
  size_t room_ = 0;
};

}  // namespace spindrift

// A buffer that kernels append items to, and that the host then downloads. The items arrive in an
// unspecified order, so the caller must either sort them or not depend on their order.
#pragma once

#include "gpu/device/append_view.h"
#include "gpu/device/buffer.h"

namespace spindrift {

template <class T>
class AppendBuffer {
 public:
  explicit AppendBuffer(Device& device)
      : count_(device), items_(device), host_count_(device), host_items_(device) {}

  // Returns the view for one launch, which may append one item for each particle of `domain`.
  // Several launches may precede one Drain, so that every device can be given its work before the
  // host waits for any of them.
  AppendView<T> ViewFor(const Domain& domain) {
    const int64_t zero[] = {0};
    if (reserved_ == 0) count_.Assign(zero);
    items_.Reserve(reserved_ + domain.end - domain.begin, reserved_);
    reserved_ += domain.end - domain.begin;
    return {count_, items_};
  }

  // Waits for the launches, and appends their items to `into`.
  absl::Status Drain(std::vector<T>& into) {
    if (std::exchange(reserved_, 0) == 0) return absl::OkStatus();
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
  // The maximum number of items that the launches since the last Drain may append.
  size_t reserved_ = 0;
};

}  // namespace spindrift

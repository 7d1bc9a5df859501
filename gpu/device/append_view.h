// The view through which a kernel appends to an AppendBuffer.
#pragma once

#include "gpu/device/view.h"

namespace spindrift {

template <class T>
struct AppendView {
  Out<int64_t> count;
  Out<T> items;

  SD_INLINE void Add(const T& item) const { items.Set(AtomicAdd(count, 0, 1), item); }
};

}  // namespace spindrift

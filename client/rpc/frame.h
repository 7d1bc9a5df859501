// One frame, put together from its chunks.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "spindrift/v1/frame.pb.h"

namespace spindrift::client {

struct Frame {
  v1::FrameHeader header;
  // Each holds all the particles, in one order. None where only the header was asked for, or where
  // there are no particles.
  std::vector<v1::Column> columns;

  absl::Status Append(const v1::ParticleChunk& chunk);

  // Null where there is no such column.
  const v1::Column* Find(std::string_view name) const;

  // A column's numbers, with T being float, int32_t or int64_t to match its type.
  template <class T>
  std::vector<T> Values(std::string_view name) const {
    const v1::Column* column = Find(name);
    std::vector<T> values(column == nullptr ? 0 : column->values().size() / sizeof(T));
    if (!values.empty())
      std::memcpy(values.data(), column->values().data(), values.size() * sizeof(T));
    return values;
  }
};

}  // namespace spindrift::client

// One frame, assembled from its chunks.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "spindrift/v1/frame.pb.h"

namespace spindrift::wire {

struct Frame {
  v1::FrameHeader header;
  // Each column holds all the particles, in the same order. There are no columns if only the header
  // was requested.
  std::vector<v1::Column> columns;
  // The columns of the frame's contacts, if they were requested.
  std::vector<v1::Column> contacts;
  // One entry for each object that has a surface, if surfaces were requested.
  std::vector<v1::SurfaceChunk> surfaces;

  // A column for which `keep` returns false gets its description but no values.
  absl::Status Append(
      const v1::ParticleChunk& chunk,
      absl::FunctionRef<bool(const std::string&)> keep = [](const std::string&) { return true; });

  void Append(const v1::SurfaceChunk& chunk);

  // Returns null if there is no such column.
  const v1::Column* Find(std::string_view name) const;

  // Returns whether there is such a column, with a value for every particle.
  bool Has(std::string_view name, v1::Column::Type type, int components) const;

  // Returns a copy of a column's values. T must be float, int32_t or int64_t, to match its type.
  template <class T>
  std::vector<T> Values(std::string_view name) const {
    const v1::Column* column = Find(name);
    std::vector<T> values(column == nullptr ? 0 : column->values().size() / sizeof(T));
    if (!values.empty())
      std::memcpy(values.data(), column->values().data(), values.size() * sizeof(T));
    return values;
  }
};

}  // namespace spindrift::wire

// One frame, put together from its chunks.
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
  // Each holds all the particles, in one order. None where only the header was asked for.
  std::vector<v1::Column> columns;
  // The same for its contacts, where those were asked for.
  std::vector<v1::Column> contacts;
  // One for each object that has a surface, where those were asked for.
  std::vector<v1::SurfaceChunk> surfaces;

  // Columns that `keep` refuses get their description and no values.
  absl::Status Append(
      const v1::ParticleChunk& chunk,
      absl::FunctionRef<bool(const std::string&)> keep = [](const std::string&) { return true; });

  void Append(const v1::SurfaceChunk& chunk);

  // Null where there is no such column.
  const v1::Column* Find(std::string_view name) const;

  // Whether there is such a column, with a value for every particle.
  bool Has(std::string_view name, v1::Column::Type type, int components) const;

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

}  // namespace spindrift::wire

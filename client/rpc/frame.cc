#include "client/rpc/frame.h"

#include <algorithm>

#include "proto/rpc/protocol.h"

namespace spindrift::client {

absl::Status Frame::Append(const v1::ParticleChunk& chunk) {
  const bool is_first = columns.empty();
  size_t index = 0;
  for (const v1::Column& piece : chunk.columns()) {
    const int64_t each = wire::BytesPerParticle(piece);
    if (each == 0) continue;
    if (is_first) {
      columns.push_back(piece);
      columns.back().clear_values();
    }
    if (index >= columns.size() || columns[index].name() != piece.name() ||
        wire::BytesPerParticle(columns[index]) != each ||
        std::ssize(piece.values()) != each * chunk.particles()) {
      return absl::DataLossError("the server sent a frame whose chunks do not fit together");
    }
    columns[index++].mutable_values()->append(piece.values());
  }
  return absl::OkStatus();
}

const v1::Column* Frame::Find(std::string_view name) const {
  const auto column = std::ranges::find(columns, name, &v1::Column::name);
  return column == columns.end() ? nullptr : &*column;
}

}  // namespace spindrift::client

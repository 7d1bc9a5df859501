#include "proto/rpc/frame.h"

#include <algorithm>

#include "proto/rpc/protocol.h"

namespace spindrift::wire {

absl::Status Frame::Append(const v1::ParticleChunk& chunk,
                           absl::FunctionRef<bool(const std::string&)> keep) {
  const bool is_first = columns.empty();
  size_t index = 0;
  for (const v1::Column& piece : chunk.columns()) {
    const int64_t each = BytesPerParticle(piece);
    if (each == 0) continue;
    if (is_first) {
      columns.push_back(piece);
      columns.back().clear_values();
    }
    const bool is_kept = keep(piece.name());
    if (index >= columns.size() || columns[index].name() != piece.name() ||
        BytesPerParticle(columns[index]) != each ||
        (is_kept && std::ssize(piece.values()) != each * chunk.particles())) {
      return absl::DataLossError("the server sent a frame whose chunks do not fit together");
    }
    if (is_kept) columns[index].mutable_values()->append(piece.values());
    ++index;
  }
  return absl::OkStatus();
}

void Frame::Append(const v1::SurfaceChunk& chunk) {
  if (surfaces.empty() || surfaces.back().object() != chunk.object())
    return surfaces.push_back(chunk);
  surfaces.back().mutable_vertices()->append(chunk.vertices());
  surfaces.back().mutable_faces()->append(chunk.faces());
  surfaces.back().mutable_poses()->MergeFrom(chunk.poses());
  surfaces.back().mutable_ids()->append(chunk.ids());
}

const v1::Column* Frame::Find(std::string_view name) const {
  const auto column = std::ranges::find(columns, name, &v1::Column::name);
  return column == columns.end() ? nullptr : &*column;
}

bool Frame::Has(std::string_view name, v1::Column::Type type, int components) const {
  const v1::Column* column = Find(name);
  return column != nullptr && column->type() == type && column->components() == components &&
         BytesPerParticle(*column) > 0 &&
         std::ssize(column->values()) == BytesPerParticle(*column) * header.particles();
}

}  // namespace spindrift::wire

#include "server/frame/particle_chunks.h"

#include <cstring>

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

constexpr size_t kWord = sizeof(uint32_t);

int64_t RowsOf(const State& state, ChunkUse use) {
  return state.particles.count - (use == ChunkUse::kFrame ? state.hidden : 0);
}

void SetColumnType(ValueType type, v1::Column& sent) {
  const bool wide = type == ValueType::kInt64 || type == ValueType::kPosition;
  sent.set_type(wide                      ? v1::Column::INT64
                : type == ValueType::kInt ? v1::Column::INT32
                                          : v1::Column::FLOAT32);
  sent.set_components(type == ValueType::kQuaternion                               ? 4
                      : type == ValueType::kVector || type == ValueType::kPosition ? 3
                                                                                   : 1);
}

// The column pointers are passed by value, so that the compiler knows that no store changes them.
template <size_t kColumns>
void Interleave(const std::array<const uint32_t*, kColumns> columns, int64_t count, char* out) {
  for (int64_t i = 0; i < count; ++i) {
    SD_UNROLL
    for (size_t word = 0; word < kColumns; ++word)
      std::memcpy(out + (i * kColumns + word) * kWord, columns[word] + i, kWord);
  }
}

void EncodeExactly(const AttributeInfo& attribute, const HostParticles& particles, int64_t first,
                   int64_t count, v1::Column& sent) {
  SetColumnType(attribute.type, sent);
  std::string& bytes = *sent.mutable_values();
  bytes.resize(count * attribute.columns * kWord);
  char* out = bytes.data();
  const auto column = [&](int word) {
    return particles.columns[attribute.first_column + word].data() + first;
  };
  switch (attribute.columns) {
    case 1:
      return Interleave(std::array{column(0)}, count, out);
    case 2:
      return Interleave(std::array{column(0), column(1)}, count, out);
    case 3:
      return Interleave(std::array{column(0), column(1), column(2)}, count, out);
    case 4:
      return Interleave(std::array{column(0), column(1), column(2), column(3)}, count, out);
    default:
      return Interleave(
          std::array{column(0), column(1), column(2), column(3), column(4), column(5)}, count, out);
  }
}

void EncodeInMetres(const Model& model, Attribute<Position> position,
                    const HostParticles& particles, int64_t first, int64_t count,
                    v1::Column& sent) {
  SetColumnType(ValueType::kVector, sent);
  std::string& bytes = *sent.mutable_values();
  bytes.resize(count * sizeof(Vec3f));
  const double unit = model.scale.unit();
  for (int axis = 0; axis < 3; ++axis) {
    const uint32_t* low = particles.columns[position.column + 2 * axis].data() + first;
    const uint32_t* high = particles.columns[position.column + 2 * axis + 1].data() + first;
    char* out = bytes.data() + axis * sizeof(float);
    for (int64_t i = 0; i < count; ++i) {
      const auto metres =
          static_cast<float>(static_cast<double>(JoinWords(low[i], high[i])) * unit);
      std::memcpy(out + i * sizeof(Vec3f), &metres, sizeof metres);
    }
  }
}

}  // namespace

int64_t ParticlesPerChunk(const Model& model) {
  int64_t words = 0;
  for (const AttributeInfo& attribute : model.schema.attributes()) {
    if (attribute.role != Role::kScratch) words += attribute.columns;
  }
  return wire::kChunkBytes / static_cast<int64_t>(kWord) / words;
}

int32_t CountChunks(const Model& model, const State& state, ChunkUse use) {
  const int64_t each = ParticlesPerChunk(model);
  // There is always one chunk, because even an empty chunk names the columns.
  return static_cast<int32_t>(std::max<int64_t>((RowsOf(state, use) + each - 1) / each, 1));
}

void EncodeChunk(const Model& model, const State& state, ChunkUse use, int32_t number,
                 v1::ParticleChunk& chunk, absl::FunctionRef<bool(const std::string&)> keep) {
  const HostParticles& particles = state.particles;
  const int64_t first = number * ParticlesPerChunk(model);
  const int64_t count = std::min(ParticlesPerChunk(model), RowsOf(state, use) - first);
  chunk.Clear();
  chunk.set_particles(static_cast<int32_t>(count));
  for (const AttributeInfo& attribute : model.schema.attributes()) {
    if (use == ChunkUse::kFrame ? !IsInFrames(attribute.role) : !IsState(attribute.role)) continue;
    v1::Column& sent = *chunk.add_columns();
    sent.set_name(attribute.name);
    const int64_t kept = keep(attribute.name) ? count : 0;
    if (use == ChunkUse::kFrame && attribute.type == ValueType::kPosition) {
      EncodeInMetres(model, {attribute.first_column}, particles, first, kept, sent);
    } else {
      EncodeExactly(attribute, particles, first, kept, sent);
    }
  }
}

absl::Status DecodeShard(const Model& model, const v1::ParticleChunk& shard,
                         HostParticles& particles) {
  const int64_t count = shard.particles();
  for (const AttributeInfo& attribute : model.schema.attributes()) {
    if (!IsState(attribute.role)) continue;
    const auto sent = std::ranges::find(shard.columns(), attribute.name, &v1::Column::name);
    if (sent == shard.columns().end() ||
        sent->values().size() != count * attribute.columns * kWord) {
      return absl::DataLossError("a shard lacks the attribute " + attribute.name);
    }
    const char* bytes = sent->values().data();
    for (int word = 0; word < attribute.columns; ++word) {
      uint32_t* column = particles.columns[attribute.first_column + word].data();
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(column + i, bytes + (i * attribute.columns + word) * kWord, kWord);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server

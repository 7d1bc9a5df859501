#include "server/frame/particle_rows.h"

namespace spindrift::server {
namespace {

// Packed rows start with this header. Each column then has a byte that says whether its words
// follow.
struct PackedHeader {
  int64_t rows, columns;
};

PackedHeader HeaderOf(std::string_view bytes) {
  PackedHeader header = {};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

}  // namespace

void AppendRows(const HostParticles& from, std::span<const int64_t> rows, HostParticles& to) {
  to.columns.resize(from.columns.size());
  for (size_t column = 0; column < from.columns.size(); ++column) {
    if (from.columns[column].empty()) continue;
    for (const int64_t row : rows) to.columns[column].push_back(from.columns[column][row]);
  }
  to.count += std::ssize(rows);
}

std::string PackRows(const HostParticles& particles, int64_t first, int64_t count) {
  const PackedHeader header{count, std::ssize(particles.columns)};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const std::vector<uint32_t>& column : particles.columns) {
    bytes.push_back(column.empty() ? 0 : 1);
    if (!column.empty())
      bytes.append(reinterpret_cast<const char*>(column.data() + first), count * sizeof(uint32_t));
  }
  return bytes;
}

void AppendPacked(std::string_view bytes, HostParticles& to) {
  const PackedHeader header = HeaderOf(bytes);
  size_t at = sizeof header;
  to.columns.resize(header.columns);
  for (std::vector<uint32_t>& column : to.columns) {
    if (bytes.at(at++) == 0) continue;
    column.resize(to.count + header.rows);
    at += bytes.copy(reinterpret_cast<char*>(column.data() + to.count),
                     header.rows * sizeof(uint32_t), at);
  }
  to.count += header.rows;
}

int64_t CountPacked(std::string_view bytes) { return HeaderOf(bytes).rows; }

std::vector<int64_t> RowsWhere(const HostParticles& particles,
                               absl::FunctionRef<bool(int64_t row)> holds) {
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < particles.count; ++row) {
    if (holds(row)) rows.push_back(row);
  }
  return rows;
}

void KeepRows(std::span<const int64_t> rows, HostParticles& particles) {
  HostParticles kept;
  AppendRows(particles, rows, kept);
  particles = std::move(kept);
}

}  // namespace spindrift::server

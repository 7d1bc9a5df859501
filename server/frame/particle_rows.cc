#include "server/frame/particle_rows.h"

#include <algorithm>

namespace spindrift::server {
namespace {

// Packed rows start with this header. Each column then has a Packing, and the words that it
// implies.
struct PackedHeader {
  int64_t rows, columns;
};

// A third of a liquid's columns are usually uniform: the object, and the upper halves of the
// position and the id.
enum Packing : char { kAbsent, kEveryWord, kOneWord };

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
    if (column.empty()) {
      bytes.push_back(kAbsent);
      continue;
    }
    const std::span words = std::span(column).subspan(first, count);
    const bool is_uniform =
        count > 1 && std::ranges::equal(words.first(count - 1), words.subspan(1));
    bytes.push_back(is_uniform ? kOneWord : kEveryWord);
    bytes.append(reinterpret_cast<const char*>(words.data()),
                 (is_uniform ? 1 : count) * sizeof(uint32_t));
  }
  return bytes;
}

void AppendPacked(std::string_view bytes, HostParticles& to) {
  const PackedHeader header = HeaderOf(bytes);
  size_t at = sizeof header;
  to.columns.resize(header.columns);
  for (std::vector<uint32_t>& column : to.columns) {
    const char packing = bytes.at(at++);
    if (packing == kAbsent) continue;
    column.resize(to.count + header.rows);
    const std::span words = std::span(column).subspan(to.count);
    at += bytes.copy(reinterpret_cast<char*>(words.data()),
                     (packing == kOneWord ? 1 : header.rows) * sizeof(uint32_t), at);
    if (packing == kOneWord) std::ranges::fill(words, uint32_t{words[0]});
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

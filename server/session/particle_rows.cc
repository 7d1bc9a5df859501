#include "server/session/particle_rows.h"

namespace spindrift::server {
namespace {

// The bytes are this, and then for each plane a byte that says whether its words follow.
struct Head {
  int64_t rows, planes;
};

Head HeadOf(std::string_view bytes) {
  Head head = {};
  bytes.copy(reinterpret_cast<char*>(&head), sizeof head);
  return head;
}

}  // namespace

void AppendRows(const HostParticles& from, std::span<const int64_t> rows, HostParticles& to) {
  to.planes.resize(from.planes.size());
  for (size_t plane = 0; plane < from.planes.size(); ++plane) {
    if (from.planes[plane].empty()) continue;
    for (const int64_t row : rows) to.planes[plane].push_back(from.planes[plane][row]);
  }
  to.count += std::ssize(rows);
}

std::string PackRows(const HostParticles& particles, int64_t first, int64_t count) {
  const Head head{count, std::ssize(particles.planes)};
  std::string bytes(reinterpret_cast<const char*>(&head), sizeof head);
  for (const std::vector<uint32_t>& plane : particles.planes) {
    bytes.push_back(plane.empty() ? 0 : 1);
    if (!plane.empty())
      bytes.append(reinterpret_cast<const char*>(plane.data() + first), count * sizeof(uint32_t));
  }
  return bytes;
}

void AppendPacked(std::string_view bytes, HostParticles& to) {
  const Head head = HeadOf(bytes);
  size_t at = sizeof head;
  to.planes.resize(head.planes);
  for (std::vector<uint32_t>& plane : to.planes) {
    if (bytes.at(at++) == 0) continue;
    plane.resize(to.count + head.rows);
    at += bytes.copy(reinterpret_cast<char*>(plane.data() + to.count), head.rows * sizeof(uint32_t),
                     at);
  }
  to.count += head.rows;
}

int64_t CountPacked(std::string_view bytes) { return HeadOf(bytes).rows; }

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

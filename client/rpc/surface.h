// A frame's assembled SurfaceChunk, decoded into numbers.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include <absl/status/statusor.h>

#include "spindrift/v1/frame.pb.h"

namespace spindrift::client {

struct Surface {
  // A triangle's last corner is -1.
  using Face = std::array<int32_t, 4>;

  static absl::StatusOr<Surface> From(const v1::SurfaceChunk& chunk) {
    Surface surface{chunk.object(), chunk.of_particles()};
    Unpack(chunk.vertices(), surface.vertices);
    Unpack(chunk.faces(), surface.faces);
    Unpack(chunk.ids(), surface.ids);
    const auto is_valid = [&](const Face& face) {
      return std::min({face[0], face[1], face[2], face[3] + 1}) >= 0 &&
             std::ranges::max(face) < std::ssize(surface.vertices);
    };
    if (std::ranges::all_of(surface.faces, is_valid) &&
        surface.ids.size() == (surface.of_particles ? surface.vertices.size() : 0))
      return surface;
    return absl::DataLossError("the server sent a surface that is not whole");
  }

  int32_t object;
  bool of_particles;
  std::vector<std::array<float, 3>> vertices;
  std::vector<Face> faces;
  std::vector<int64_t> ids;

 private:
  template <class T>
  static void Unpack(const std::string& bytes, std::vector<T>& values) {
    values.resize(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  }
};

}  // namespace spindrift::client

// What every mesh reader produces.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/text/file_finder.h"

namespace spindrift::client {

using Point = std::array<double, 3>;

struct PolygonMesh {
  struct Declared {
    std::string name;
    bool is_integer;
  };

  std::vector<Point> vertices;
  // The corners of all faces, as vertex numbers from zero, and where each face's corners end.
  // Readers check that the vertices exist.
  std::vector<uint32_t> corners;
  std::vector<size_t> face_ends;
  // One for each vertex and one for each corner, where the file has them.
  std::vector<std::array<float, 3>> colours;
  std::vector<std::array<float, 2>> uvs;
  // A PLY's other numbers for each vertex, by name.
  std::map<std::string, std::vector<double>> properties;
  // Those, in the file's order, and the comments of its header.
  std::vector<Declared> declared;
  std::vector<std::string> comments;

  // Closes the face made of the corners added since the last one. It may have any number.
  void EndFace() { face_ends.push_back(corners.size()); }
};

// Errors read ":12: problem" or ": problem", to follow the file's name.
absl::StatusOr<PolygonMesh> ReadObj(std::string bytes);
absl::StatusOr<PolygonMesh> ReadStl(std::string bytes);
absl::StatusOr<PolygonMesh> ReadPly(std::string bytes);

// A line of zero means none.
inline absl::Status MeshError(int line, const std::string& problem) {
  return absl::InvalidArgumentError((line > 0 ? ":" + std::to_string(line) : "") + ": " + problem);
}

}  // namespace spindrift::client

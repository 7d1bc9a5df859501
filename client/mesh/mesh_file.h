#pragma once

#include <filesystem>

#include <absl/status/statusor.h>

#include "client/text/file_finder.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Reads an OBJ, STL, PLY, glTF or FBX file, chosen by its extension, as one mesh of triangles.
// Vertices that no face uses are left out.
absl::StatusOr<v1::TriangleMesh> ReadMesh(const std::filesystem::path& path,
                                          const FileFinder& find = AsNamed);

}  // namespace spindrift::client

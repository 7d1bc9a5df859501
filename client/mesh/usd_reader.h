// Reads USD meshes by running a Python that has OpenUSD. Errors have the form of MeshError.
#pragma once

#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {

struct UsdMesh {
  PolygonMesh first;
  // The vertices at each later frame, for as long as they move.
  std::vector<std::vector<Point>> later;
  // The files of all the stage's layers.
  std::vector<std::string> layers;
};

bool IsUsd(const std::filesystem::path& path);

// Reads all the visible meshes under `prim`, or in the whole stage, for `frames` frames from
// `first_frame`.
absl::StatusOr<UsdMesh> ReadUsd(const std::filesystem::path& path, const std::string& prim,
                                double fps, int32_t first_frame, int32_t frames);

}  // namespace spindrift::client

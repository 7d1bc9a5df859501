// USD meshes, which a Python that has OpenUSD reads for us. Errors are as a reader's.
#pragma once

#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {

struct UsdMesh {
  PolygonMesh first;
  // The vertices at the frames after it, for as long as they move.
  std::vector<std::vector<Point>> later;
  // The files of all the stage's layers.
  std::vector<std::string> layers;
};

bool IsUsd(const std::filesystem::path& path);

// All the visible meshes under `prim`, or in the whole stage, at `frames` frames from `first_frame`
// on.
absl::StatusOr<UsdMesh> ReadUsd(const std::filesystem::path& path, const std::string& prim,
                                double fps, int32_t first_frame, int32_t frames);

}  // namespace spindrift::client

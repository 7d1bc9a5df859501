// A mesh at each of a scene's frames, from numbered files or from an animation.
#pragma once

#include "client/mesh/mesh_file.h"

namespace spindrift::client {

// The first is the whole mesh, and the others are its vertices alone.
using UseKey = absl::FunctionRef<absl::Status(const v1::TriangleMesh&)>;

// Gives keys up to the one after the scene's last frame, whose contacts feel the mesh's velocity.
// It stops early where the files or the animation end. A mesh that keeps its form has one.
absl::Status ReadMeshKeys(const v1::Scene& scene, const v1::MeshShape& shape,
                          const std::filesystem::path& folder, const FileFinder& find,
                          bool with_looks, UseKey use);

}  // namespace spindrift::client

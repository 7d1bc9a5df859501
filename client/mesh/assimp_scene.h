// Imports a glTF or FBX file with Assimp, and poses it. Errors have the form of MeshError.
#pragma once

#include <assimp/Importer.hpp>

#include "client/mesh/clip.h"
#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {

// The importer owns the result.
absl::StatusOr<const aiScene*> Import(const std::string& path, std::string bytes,
                                      const FileFinder& find, bool with_animations,
                                      Assimp::Importer& importer);

// `name` may also be an index.
absl::StatusOr<Clip> FindClip(const aiScene& scene, const std::string& name);

// The transforms of a file's nodes at one time of a clip, or in the rest pose if there is no clip.
class Pose {
 public:
  struct PosedNode {
    const aiNode* node;
    Matrix modelled, posed;
  };

  Pose(const aiScene& scene, const Clip* clip, double seconds);

  // Each node comes after its parent, and the order is the same in every pose.
  const std::vector<PosedNode>& nodes() const { return nodes_; }
  // Appends one of a node's meshes to `mesh`.
  absl::Status Add(const PosedNode& posed_node, const aiMesh& source, bool is_skinned,
                   PolygonMesh& mesh) const;
  // Returns all the meshes as one. They are skinned if there is a clip.
  absl::StatusOr<PolygonMesh> Flatten() const;

 private:
  using Vector = aiVector3t<double>;

  std::vector<Vector> Morphed(const aiNode& node, const aiMesh& source) const;
  std::vector<Vector> VerticesOf(const PosedNode& posed_node, const aiMesh& source,
                                 bool is_skinned) const;

  const aiScene& scene_;
  const Clip* clip_;
  double seconds_;
  std::vector<PosedNode> nodes_;
  std::map<std::string, Matrix> by_name_;
};

}  // namespace spindrift::client

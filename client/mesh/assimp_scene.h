// A glTF or FBX file as Assimp has it. Errors are as a reader's.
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

// A file's nodes, where they are at one time of a clip, or without one, as modelled.
class Posture {
 public:
  struct Placed {
    const aiNode* node;
    Matrix modelled, posed;
  };

  Posture(const aiScene& scene, const Clip* clip, double seconds);

  // Each comes after its parent, and in the same order in every posture.
  const std::vector<Placed>& nodes() const { return nodes_; }
  // One of a node's meshes.
  absl::Status Add(const Placed& placed, const aiMesh& source, bool is_skinned,
                   PolygonMesh& mesh) const;
  // All of them, skinned if there is a clip.
  absl::StatusOr<PolygonMesh> Flatten() const;

 private:
  using Vector = aiVector3t<double>;

  std::vector<Vector> Morphed(const aiNode& node, const aiMesh& source) const;
  std::vector<Vector> VerticesOf(const Placed& placed, const aiMesh& source, bool is_skinned) const;

  const aiScene& scene_;
  const Clip* clip_;
  double seconds_;
  std::vector<Placed> nodes_;
  std::map<std::string, Matrix> by_name_;
};

}  // namespace spindrift::client

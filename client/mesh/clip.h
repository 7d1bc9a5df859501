// The keys of an animation that Assimp has read. They are linear, and held beyond their ends.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <assimp/scene.h>

namespace spindrift::client {

using Matrix = aiMatrix4x4t<double>;

class Clip {
 public:
  // It must outlive this.
  explicit Clip(const aiAnimation& animation);

  // Times count from the first key.
  double seconds() const { return (last_tick_ - first_tick_) / ticks_a_second_; }
  // Relative to the node's parent.
  Matrix TransformOf(const aiNode& node, double seconds) const;
  // Of each of the morph targets of a mesh on the node.
  std::vector<double> WeightsOf(const aiNode& node, const aiMesh& mesh, double seconds) const;

 private:
  std::map<std::string, const aiNodeAnim*> nodes_;
  std::map<std::string, const aiMeshMorphAnim*> morphs_;
  double ticks_a_second_;
  double first_tick_ = 0;
  double last_tick_ = 0;
};

}  // namespace spindrift::client

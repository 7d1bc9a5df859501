// The keyframes of an animation that Assimp has read. They are interpolated linearly, and held
// beyond both ends.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <assimp/scene.h>

namespace spindrift::client {

using Matrix = aiMatrix4x4t<double>;

class Clip {
 public:
  // `animation` must outlive the clip.
  explicit Clip(const aiAnimation& animation);

  // All times count from the first keyframe.
  double seconds() const { return (last_tick_ - first_tick_) / ticks_per_second_; }
  // The result is relative to the node's parent.
  Matrix TransformOf(const aiNode& node, double seconds) const;
  // Returns the weight of each morph target of a mesh on the node.
  std::vector<double> WeightsOf(const aiNode& node, const aiMesh& mesh, double seconds) const;

 private:
  std::map<std::string, const aiNodeAnim*> nodes_;
  std::map<std::string, const aiMeshMorphAnim*> morphs_;
  double ticks_per_second_;
  double first_tick_ = 0;
  double last_tick_ = 0;
};

}  // namespace spindrift::client

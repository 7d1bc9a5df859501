#include "client/output/run_origins.h"

#include "client/scene/scene_digest.h"

namespace spindrift::client {

void RunOrigins::SetScene(const v1::Scene& scene, const std::string& release) {
  scene_ = DigestsByFrame(scene);
  release_ = ShortDigestOf(release);
}

void RunOrigins::Observe(const v1::FrameHeader& header) {
  hashes_.erase(hashes_.lower_bound(header.frame()), hashes_.end());
  if (!header.withdrawn()) hashes_[header.frame()] = {header.hash(), header.previous_hash()};
}

Origin RunOrigins::At(int32_t frame) const {
  Origin origin{.frame = frame, .release = release_};
  if (const auto found = hashes_.find(frame); found != hashes_.end()) {
    origin.hash = found->second.own;
    origin.previous_hash = found->second.previous;
  }
  for (auto digest = scene_.upper_bound(frame);
       digest != scene_.begin() && std::ssize(origin.scene) < Origin::kMaxSceneDigests;)
    origin.scene.insert(*--digest);
  return origin;
}

}  // namespace spindrift::client

// Tracks the origins of a simulation's frames during a run or a fetch, whether or not they are
// written.
#pragma once

#include "client/cache/origin.h"
#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

class RunOrigins {
 public:
  // Call this first, and again after each edit. `release` is the server's.
  void SetScene(const v1::Scene& scene, const std::string& release);
  // Records a frame's hashes, and forgets all later frames, which an edit may have outdated.
  void Observe(const v1::FrameHeader& header);
  // The result has a hash only if the frame has been observed.
  Origin At(int32_t frame) const;

 private:
  struct Hashes {
    uint64_t own, previous;
  };

  uint32_t release_ = 0;
  std::map<int32_t, uint32_t> scene_;
  std::map<int32_t, Hashes> hashes_;
};

}  // namespace spindrift::client

// What a run or a fetch knows of its simulation's frames, whether or not it writes them.
#pragma once

#include "client/cache/origin.h"
#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

class RunOrigins {
 public:
  // Comes first, and again after an edit. `release` is the server's.
  void SetScene(const v1::Scene& scene, const std::string& release);
  // Forgets any later frame, which an edit may have outdated.
  void Observe(const v1::FrameHeader& header);
  // With a hash only if the frame has been observed.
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

// Works out FrameHeader.action. It only grows, and it follows from the frames up to this one, so
// every machine of a farm points its camera the same way, whichever frames it was given.
#pragma once

#include "gpu/model/model.h"
#include "gpu/particles/host_particles.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

// The particles' starting shapes, and the colliders that are not much larger or far away.
Bounds OpeningAction(const Model& model);

// Some of a frame's particles, chosen by id so that their order does not matter.
class ActionSample {
 public:
  // `model` must outlive it. `particles` is how many will be added.
  ActionSample(const Model& model, int64_t particles);

  void Add(const HostParticles& particles);
  // `before`, grown to hold the bulk of them.
  v1::Extent Grow(const v1::Extent& before);

 private:
  const Model& model_;
  double limit_;
  std::vector<double> samples_[3];
};

v1::Extent ToExtent(const Bounds& bounds);

}  // namespace spindrift::server

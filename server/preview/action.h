// Works out FrameHeader.action. It only grows, and it follows from the frames up to this one, so
// every machine of a farm points its camera the same way, whichever frames it was given.
#pragma once

#include "gpu/model/model.h"
#include "gpu/particles/host_particles.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

// The particles' starting shapes, and the colliders that are not much larger or far away.
Bounds OpeningAction(const Model& model);

// `before`, grown to hold the bulk of the particles.
v1::Extent GrowAction(const v1::Extent& before, const Model& model, const HostParticles& particles);

v1::Extent ToExtent(const Bounds& bounds);

}  // namespace spindrift::server

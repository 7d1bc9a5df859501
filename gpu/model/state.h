// Everything about a scene that changes while it runs, at a frame. With the model, it decides all
// later frames.
#pragma once

#include <memory>
#include <optional>

#include <absl/functional/function_ref.h>

#include "gpu/model/contact_event.h"
#include "gpu/model/density_control.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/particles/host_particles.h"

namespace spindrift {

struct State {
  // Freshly seeded: the preroll is still to come.
  static constexpr int64_t kBeforeFirstFrame = -1;

  // Counted from zero at the first frame.
  int64_t frame_index = kBeforeFirstFrame;
  int64_t steps = 0;
  DensityControl density_control;
  // In any order.
  HostParticles particles;
  // Above every id that has been used.
  int64_t next_id = 0;
  // Since the frame before, if it was stepped from there. They decide nothing.
  std::optional<std::vector<ContactEvent>> contacts;
  // So many of the particles, at the end, are left out of frames. Only a snapshot says.
  int64_t hidden = 0;
  // Null where there are no rigid bodies, or they have not yet been stepped.
  std::shared_ptr<const RigidState> rigid;
  // HashParticles of the particles, where a snapshot's devices have worked it out.
  std::optional<uint64_t> hash;
};

// The sum of a hash of each particle's state attributes, and so independent of their order.
uint64_t HashParticles(const Schema& schema, const HostParticles& particles);
// Of those for whose row `picks` holds.
uint64_t HashParticles(const Schema& schema, const HostParticles& particles,
                       absl::FunctionRef<bool(int64_t row)> picks);

}  // namespace spindrift

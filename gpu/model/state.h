// Everything about a scene that changes while it runs, as of one frame. Together with the model, it
// determines all later frames.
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
  // The frame index of a freshly seeded state, whose preroll is still to come.
  static constexpr int64_t kBeforeFirstFrame = -1;

  // Counted from zero at the first frame.
  int64_t frame_index = kBeforeFirstFrame;
  int64_t steps = 0;
  DensityControl density_control;
  // The particles are in no particular order.
  HostParticles particles;
  // Greater than every id that has been used.
  int64_t next_id = 0;
  // The contact events since the previous frame, if the simulation stepped from there. They are
  // output only, and affect no later frame.
  std::optional<std::vector<ContactEvent>> contacts;
  // This many particles, at the end of `particles`, are left out of frames. Only a snapshot sets
  // it.
  int64_t hidden = 0;
  // Null where there are no rigid bodies, or they have not yet been stepped.
  std::shared_ptr<const RigidState> rigid;
  // The result of HashParticles, if the devices computed it while taking a snapshot.
  std::optional<uint64_t> hash;
};

// The sum of a hash of each particle's state attributes. It does not depend on their order.
uint64_t HashParticles(const Schema& schema, const HostParticles& particles);
// The same sum, over only the rows for which `picks` returns true.
uint64_t HashParticles(const Schema& schema, const HostParticles& particles,
                       absl::FunctionRef<bool(int64_t row)> picks);

}  // namespace spindrift

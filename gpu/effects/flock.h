// Steers one flock for one step. Its members may be on any partition, and see much farther than
// ghosts extend, so every device gets a copy of all of them.
#pragma once

#include <deque>

#include "gpu/device/append_buffer.h"
#include "gpu/effects/flock_kernels.h"
#include "gpu/particles/particle_span.h"
#include "gpu/partition/transport.h"

namespace spindrift {

class Flock {
 public:
  Flock(std::span<Device* const> devices, Transport& transport);

  // `view_of` returns the EffectView of one of the spans.
  absl::Status Steer(const Field& field, const LengthScale& scale,
                     std::span<const ParticleSpan> spans,
                     absl::FunctionRef<EffectView(const ParticleSpan&)> view_of);

 private:
  struct OnDevice {
    explicit OnDevice(Device& device) : listed(device), keys(device), members(device) {}

    AppendBuffer<FlockMember> listed;
    Buffer<uint64_t> keys;
    Buffer<FlockMember> members;
  };

  void SortMembers(const FlockGrid& grid);

  Transport& transport_;
  std::deque<OnDevice> on_devices_;
  std::vector<FlockMember> found_, members_;
  std::vector<std::pair<uint64_t, size_t>> order_;
  std::vector<uint64_t> keys_;
};

}  // namespace spindrift

#include "gpu/effects/flock.h"

namespace spindrift {

Flock::Flock(std::span<Device* const> devices, Transport& transport) : transport_(transport) {
  for (Device* device : devices) on_devices_.emplace_back(*device);
}

absl::Status Flock::Steer(const Field& field, const LengthScale& scale,
                          std::span<const ParticleSpan> shares,
                          absl::FunctionRef<EffectView(const ParticleSpan&)> view_of) {
  found_.clear();
  for (const ParticleSpan& share : shares) {
    if (share.is_rigid && !transport_.is_first()) continue;
    AppendBuffer<FlockMember>& harvest = on_devices_[share.device_number].harvest;
    share.Launch("effects.list_flock",
                 ListFlock{view_of(share), field.selection, harvest.Open(share.domain)});
  }
  for (OnDevice& device : on_devices_) RETURN_IF_ERROR(device.harvest.Drain(found_));
  RETURN_IF_ERROR(transport_.Gather(found_));
  // No narrower than the liquid's cells, so that the world's fit in a key.
  const FlockGrid grid{
      Max(RoundToInt(field.flocking.radius / scale.unit()) + 1, int64_t{1} << kCellBits)};
  SortMembers(grid);
  for (OnDevice& device : on_devices_) {
    device.keys.Assign(keys_);
    device.members.Assign(members_);
  }
  for (ParticleSpan share : shares) {
    const OnDevice& device = on_devices_[share.device_number];
    share.domain = share.particles.all();
    share.Launch("effects.steer_flock",
                 SteerFlock{view_of(share), field, grid, device.keys, device.members,
                            static_cast<int32_t>(keys_.size())});
  }
  return absl::OkStatus();
}

void Flock::SortMembers(const FlockGrid& grid) {
  order_.clear();
  for (const FlockMember& member : found_)
    order_.emplace_back(grid.KeyOf(member.position), order_.size());
  std::sort(order_.begin(), order_.end());
  keys_.clear();
  members_.clear();
  for (const auto& [key, index] : order_) {
    keys_.push_back(key);
    members_.push_back(found_[index]);
  }
}

}  // namespace spindrift

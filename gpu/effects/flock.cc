#include "gpu/effects/flock.h"

namespace spindrift {

Flock::Flock(std::span<Device* const> devices, Transport& transport) : transport_(transport) {
  for (Device* device : devices) on_devices_.emplace_back(*device);
}

absl::Status Flock::Steer(const Field& field, const LengthScale& scale,
                          std::span<const ParticleSpan> spans,
                          absl::FunctionRef<EffectView(const ParticleSpan&)> view_of) {
  found_.clear();
  for (const ParticleSpan& span : spans) {
    // Every rank has a copy of the rigid bodies, so only the first rank lists them.
    if (span.is_rigid && !transport_.is_root()) continue;
    AppendBuffer<FlockMember>& listed = on_devices_[span.device_number].listed;
    span.Launch("effects.list_flock",
                ListFlock{view_of(span), field.selection, listed.ViewFor(span.domain)});
  }
  for (OnDevice& device : on_devices_) RETURN_IF_ERROR(device.listed.Drain(found_));
  RETURN_IF_ERROR(transport_.AllGather(found_));
  // The cells are no narrower than the liquid's, so that the index of every cell in the world fits
  // in a key.
  const FlockGrid grid{
      Max(RoundToInt(field.flocking.radius / scale.unit()) + 1, int64_t{1} << kCellBits)};
  SortMembers(grid);
  for (OnDevice& device : on_devices_) {
    device.keys.Assign(keys_);
    device.members.Assign(members_);
  }
  for (ParticleSpan span : spans) {
    const OnDevice& device = on_devices_[span.device_number];
    span.domain = span.particles.all();
    span.Launch("effects.steer_flock",
                SteerFlock{view_of(span), field, grid, device.keys, device.members,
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

// What an edit does to the particles, before the first step of its frame.
#include "gpu/collider/evict_kernel.h"
#include "gpu/simulation/simulation.h"

namespace spindrift {

absl::Status Simulation::OpenFrame() {
  const Opening& opening = model_->opening;
  if (opening.frame_index != frame_index_ ||
      (opening.arrivals.empty() && opening.reshaped.empty())) {
    return absl::OkStatus();
  }
  PlaceColliders(time_, time_ + model_->frame_seconds * 0x1p-16);
  for (const int32_t collider : opening.reshaped) Evict(collider);
  for (const Arrival& arrival : opening.arrivals) RETURN_IF_ERROR(Welcome(arrival));
  RETURN_IF_ERROR(Survey());
  return Settle(model_->solver.kind == SolverSettings::Kind::kDfsph ? 60 : 0);
}

void Simulation::Evict(int32_t collider) {
  auto plain = plain_.begin();
  for (Partition& part : sorted_) {
    for (ParticleSet* set : {&part.particles, &(plain++)->particles}) {
      part.device.Launch("colliders.evict", set->owned(),
                         spindrift::Evict{colliders_[part.device_number].view(), collider,
                                          model_->scale, (*set)[model_->core.position],
                                          model_->effects ? (*set)[model_->effects->attributes.room]
                                                          : Out<float>{}});
    }
  }
}

absl::Status Simulation::Welcome(const Arrival& arrival) {
  HostParticles particles = arrival.particles;
  if (const absl::Status room = make_room_(particle_count() + particles.count); !room.ok()) {
    return absl::OutOfRangeError("the added particles would outgrow the memory: " +
                                 std::string(room.message()));
  }
  if (effects_) {
    effects_->Begin({time_, time_, steps_});
    return effects_->Admit(particles, arrival.given);
  }
  for (int64_t i = 0; i < particles.count; ++i) particles.Set(model_->core.id, i, next_id_++);
  if (transport_.is_first())
    sorted_.begin()->particles.Upload(particles, 0, static_cast<int32_t>(particles.count));
  return absl::OkStatus();
}

}  // namespace spindrift

#include "gpu/particles/particle_set.h"

#include "gpu/particles/plane_kernels.h"

namespace spindrift {

ParticleSet::ParticleSet(Device& device, const Schema& schema)
    : device_(device),
      schema_(schema),
      spare_(device),
      removed_(device),
      staging_{HostBuffer<uint32_t>(device), HostBuffer<uint32_t>(device)} {
  for (int plane = 0; plane < schema.plane_count(); ++plane) planes_.emplace_back(device);
}

int32_t ParticleSet::Append(int32_t count) {
  const int32_t first = owned_end_;
  size_ = owned_end_ += count;
  for (int plane = 0; plane < schema_.plane_count(); ++plane) {
    if (IsState(schema_.role(plane))) planes_[plane].Reserve(size_, first);
  }
  return first;
}

void ParticleSet::Upload(const HostParticles& particles, int64_t first, int32_t count) {
  if (count == 0) return;
  const int32_t slot = Append(count);
  for (const int plane : schema_.StatePlanes()) {
    device_.Upload(planes_[plane].data() + slot, particles.planes[plane].data() + first,
                   count * sizeof(uint32_t));
  }
}

void ParticleSet::Reorder(In<int32_t> order, int32_t count, int32_t ghosts_before,
                          int32_t ghosts_after) {
  owned_begin_ = ghosts_before;
  owned_end_ = owned_begin_ + count;
  size_ = owned_end_ + ghosts_after;
  for (int plane = 0; plane < schema_.plane_count(); ++plane) {
    if (IsState(schema_.role(plane))) {
      spare_.Reserve(size_);
      device_.Launch("particles.reorder", {0, count},
                     GatherPlane{order, planes_[plane], {spare_.data() + owned_begin_}});
      std::swap(planes_[plane], spare_);
    } else {
      planes_[plane].Reserve(size_);
    }
  }
}

absl::Status ParticleSet::RemoveNegative(Attribute<int32_t> mark) {
  const int32_t count = owned_count();
  device_.Launch("particles.remove", {0, count},
                 CountNegative{{(*this)[mark].data + owned_begin_}, removed_.Counts(count)});
  SD_ASSIGN(const int64_t removed, removed_.Scan("particles.remove"));
  const auto kept = static_cast<int32_t>(count - removed);
  size_ = owned_end_ = owned_begin_ + kept;
  if (removed == 0) return absl::OkStatus();
  spare_.Reserve(removed);
  const Out<int32_t> holes = {reinterpret_cast<int32_t*>(spare_.data())};
  device_.Launch("particles.remove", {0, kept}, ListHoles{removed_.offsets(), holes});
  for (int plane = 0; plane < schema_.plane_count(); ++plane) {
    if (!IsState(schema_.role(plane))) continue;
    device_.Launch(
        "particles.remove", {kept, count},
        FillHoles{removed_.offsets(), holes, kept, {planes_[plane].data() + owned_begin_}});
  }
  return absl::OkStatus();
}

absl::Status ParticleSet::Download(const Domain& slots, HostParticles& particles, int64_t first) {
  std::span<const uint32_t> arrived;
  uint32_t* destination = nullptr;
  for (int plane = 0, turn = 0; plane < schema_.plane_count(); ++plane) {
    if (schema_.role(plane) == Role::kScratch) continue;
    constexpr int32_t kMostStaged = 1 << 17;
    for (int32_t slot = slots.begin; slot < slots.end; slot += kMostStaged) {
      HostBuffer<uint32_t>& staging = staging_[turn++ % 2];
      staging.Download(planes_[plane].data() + slot, Min(kMostStaged, slots.end - slot));
      std::ranges::copy(arrived, destination);
      SD_TRY(device_.Sync());
      arrived = staging.values();
      destination = particles.planes[plane].data() + first + (slot - slots.begin);
    }
  }
  std::ranges::copy(arrived, destination);
  return absl::OkStatus();
}

}  // namespace spindrift

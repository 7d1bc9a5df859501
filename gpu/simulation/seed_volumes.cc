#include "gpu/simulation/seed_volumes.h"

namespace spindrift {
namespace {

// A site at least this many spacings from the region's surface counts as wholly on its side.
constexpr double kWholeDepth = 0.498;

}  // namespace

Vec3d SeedVolumes::PointOf(const Index& index) const {
  return region_.bounds().min + Vec3d{index[0] + 0.5, index[1] + 0.5, index[2] + 0.5} * spacing_;
}

SeedVolumes::Site& SeedVolumes::SiteAt(const Index& index) {
  const auto [found, is_new] = sites_.try_emplace(index);
  if (is_new) found->second.depth = static_cast<float>(region_.Depth(PointOf(index)) / spacing_);
  return found->second;
}

template <class Visit>
void SeedVolumes::ForEachAround(const Index& index, const Visit& visit) const {
  for (int32_t z = is_planar_ ? 0 : -1; z <= (is_planar_ ? 0 : 1); ++z) {
    for (int32_t y = -1; y <= 1; ++y) {
      for (int32_t x = -1; x <= 1; ++x) {
        if (const int ring = Abs(x) + Abs(y) + Abs(z); ring > 0)
          visit(Index{index[0] + x, index[1] + y, index[2] + z}, ring);
      }
    }
  }
}

SeedVolumes::Part SeedVolumes::Coverage(const Index& index, double depth) const {
  if (Abs(depth) >= kWholeDepth) return {depth > 0 ? 1.0 : 0.0, {}};
  double fractions[8];
  Vec3d offsets[8];
  Vec3d inwards = {};
  for (int n = 0; n < 8; ++n) {
    offsets[n] = Vec3d{(n & 1) - 0.5, (n >> 1 & 1) - 0.5, is_planar_ ? 0 : (n >> 2) - 0.5} * 0.5;
    const double own = region_.Depth(PointOf(index) + offsets[n] * spacing_) / spacing_;
    fractions[n] = Clamp(0.5 + 2 * own, 0.0, 1.0);
    inwards += offsets[n] * own;
  }
  inwards = DirectionOr(inwards, {});
  Part part = {0, {}};
  for (int n = 0; n < 8; ++n) {
    part.volume += fractions[n] / 8;
    part.centroid += (offsets[n] + inwards * ((1 - fractions[n]) / 4)) * (fractions[n] / 8);
  }
  return {part.volume, part.centroid / Max(part.volume, 1e-9)};
}

SeedVolumes::Site SeedVolumes::DonorAt(const Index& index) {
  Site site = SiteAt(index);
  if (site.ring > 0 || site.depth > 0 || site.depth <= -kWholeDepth) return site;
  int counts[4] = {};
  ForEachAround(index, [&](const Index& other, int ring) {
    counts[ring] += SiteAt(other).depth > 0 ? 1 : 0;
  });
  site.ring = counts[1] > 0 ? 1 : counts[2] > 0 ? 2 : 3;
  const Part part = Coverage(index, site.depth);
  site.gift = static_cast<float>(part.volume / Max(counts[site.ring], 1));
  site.centroid = Cast<float>(part.centroid);
  return SiteAt(index) = site;
}

SeedVolumes::Part SeedVolumes::At(const Vec3d& point) {
  const Vec3d lattice = (point - region_.bounds().min) / spacing_;
  const Index index = {static_cast<int32_t>(lattice.x), static_cast<int32_t>(lattice.y),
                       static_cast<int32_t>(lattice.z)};
  const Part own = Coverage(index, SiteAt(index).depth);
  double volume = own.volume;
  Vec3d moment = own.centroid * own.volume;
  ForEachAround(index, [&](const Index& other, int ring) {
    const Site donor = DonorAt(other);
    if (donor.ring != ring) return;
    volume += donor.gift;
    moment +=
        ((PointOf(other) - PointOf(index)) / spacing_ + Cast<double>(donor.centroid)) * donor.gift;
  });
  const Vec3d centroid = point + moment * (spacing_ / Max(volume, 1e-9));
  // A part that bends round an obstacle may have its centroid inside that.
  return {volume, moment == Vec3d{} || region_.Depth(centroid) > 0 ? centroid : point};
}

}  // namespace spindrift

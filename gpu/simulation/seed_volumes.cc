#include "gpu/simulation/seed_volumes.h"

namespace spindrift {
namespace {

// A site at least this many spacings from the region's surface counts as wholly on its side.
constexpr double kWholeDepth = 0.498;
// No point of a site's cube is farther than this many spacings from the site.
constexpr double kCubeRadius = 0.867;

// The centre of one of the eight parts of a site's cube, in spacings from the site.
Vec3d OctantOf(int n, bool is_planar) {
  return Vec3d{(n & 1) - 0.5, (n >> 1 & 1) - 0.5, is_planar ? 0 : (n >> 2) - 0.5} * 0.5;
}

}  // namespace

Vec3d SeedVolumes::PointOf(const Index& index) const {
  return region_.bounds().min + Vec3d{index[0] + 0.5, index[1] + 0.5, index[2] + 0.5} * spacing_;
}

SeedVolumes::Site& SeedVolumes::SiteAt(const Index& index) {
  const auto [found, is_new] = sites_.try_emplace(index);
  Site& site = found->second;
  if (!is_new) return site;
  const Vec3d point = PointOf(index);
  site.depth = static_cast<float>(region_.Depth(point) / spacing_);
  if (Abs(site.depth) < kCubeRadius &&
      Abs(region_.ObstacleClearance(point)) < kCubeRadius * spacing_) {
    const Surface wall = WallNear(point);
    const Vec3d behind = point - wall.normal * ((wall.distance + 1) * spacing_);
    site.is_cut = region_.ObstacleClearance(behind) > 0;
  }
  return site;
}

Surface SeedVolumes::WallNear(const Vec3d& point) const {
  // A point may lie exactly on a sheet, where the gradient has two values.
  const Vec3d nudged = point + Vec3d{3.1e-4, 2.3e-4, is_planar_ ? 0 : 2.7e-4} * spacing_;
  const double clearance = region_.ObstacleClearance(nudged);
  Vec3d rise = {};
  for (int axis = 0; axis < (is_planar_ ? 2 : 3); ++axis)
    rise += Axis(axis) *
            (region_.ObstacleClearance(nudged + Axis(axis) * (1e-5 * spacing_)) - clearance);
  return {clearance / spacing_, DirectionOr(rise, {})};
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
    offsets[n] = OctantOf(n, is_planar_);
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
  if (site.ring > 0 || site.is_cut || site.depth > 0 || site.depth <= -kWholeDepth) return site;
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

void SeedVolumes::Give(const Index& index, const Part& part, const Surface& wall,
                       std::vector<Share>& shares) {
  constexpr double kTie = 1e-3;
  if (!(part.volume > 0)) return;
  std::vector<Index> nearest;
  double least = kFar;
  const auto consider = [&](const Index& other, int /*ring*/) {
    const Vec3d offset = (PointOf(other) - PointOf(index)) / spacing_ - part.centroid;
    const double depth = SiteAt(other).depth;
    if (depth <= 0 || depth >= kEdgeSpacings || wall.distance + Dot(wall.normal, offset) <= 0 ||
        Length(offset) > least + kTie)
      return;
    if (Length(offset) < least - kTie) nearest.clear();
    least = Min(least, Length(offset));
    nearest.push_back(other);
  };
  consider(index, 0);
  ForEachAround(index, consider);
  for (const Index& seed : nearest)
    shares.push_back({seed, {part.volume / static_cast<double>(nearest.size()), part.centroid}});
}

const std::vector<SeedVolumes::Share>& SeedVolumes::SharesOf(const Index& index) {
  const auto [found, is_new] = shares_.try_emplace(index);
  for (int n = 0; is_new && n < 8; ++n) {
    const Vec3d offset = OctantOf(n, is_planar_);
    const Vec3d point = PointOf(index) + offset * spacing_;
    const double in_shape = Clamp(0.5 + 2 * region_.ShapeDepth(point) / spacing_, 0.0, 1.0);
    // Gives away the fraction of the octant that lies farthest along the wall's normal.
    const auto give = [&](const Surface& wall) {
      const double fraction = Clamp(0.5 + 2 * wall.distance, 0.0, 1.0);
      const double shift = (1 - fraction) / 4;
      Give(index, {in_shape * fraction / 8, offset + wall.normal * shift},
           {wall.distance + shift, wall.normal}, found->second);
    };
    const Surface front = WallNear(point);
    give(front);
    const Surface back = WallNear(point - front.normal * (0.25 * spacing_));
    if (Dot(front.normal, back.normal) < -0.5) give({back.distance - 0.25, back.normal});
  }
  return found->second;
}

SeedVolumes::Part SeedVolumes::At(const Vec3d& point) {
  const Vec3d lattice = (point - region_.bounds().min) / spacing_;
  const Index index = {static_cast<int32_t>(lattice.x), static_cast<int32_t>(lattice.y),
                       static_cast<int32_t>(lattice.z)};
  double volume = 0;
  Vec3d moment = {};
  const auto take = [&](const Index& from, const Part& part) {
    volume += part.volume;
    moment += ((PointOf(from) - PointOf(index)) / spacing_ + part.centroid) * part.volume;
  };
  const auto take_from = [&](const Index& other, int ring) {
    const Site site = DonorAt(other);
    if (site.is_cut) {
      for (const Share& share : SharesOf(other)) {
        if (share.seed == index) take(other, share.part);
      }
    } else if (ring == 0) {
      take(other, Coverage(other, site.depth));
    } else if (site.ring == ring) {
      take(other, {site.gift, Cast<double>(site.centroid)});
    }
  };
  take_from(index, 0);
  ForEachAround(index, take_from);
  const Vec3d centroid = point + moment * (spacing_ / Max(volume, 1e-9));
  // A part that bends round an obstacle may have its centroid inside that.
  return {volume, moment == Vec3d{} || region_.Depth(centroid) > 0 ? centroid : point};
}

}  // namespace spindrift

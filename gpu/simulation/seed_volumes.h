// The volume that each seed of a FLIP liquid stands for.
//
// A lattice fits its shape only to within half a spacing, and the grid would read that as dents in
// the surface and gaps along the walls, which set still water moving. So a seed at the edge takes
// the part of the shape that is nearest to it, on its own side of any thin wall, and moves to the
// centroid of that part.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "gpu/simulation/seed_region.h"

namespace spindrift {

class SeedVolumes {
 public:
  // A seed that is this many spacings inside the region has a volume of 1.
  static constexpr double kEdgeSpacings = 1.497;

  // The region must outlive this.
  SeedVolumes(const SeedRegion& region, double spacing, bool is_planar)
      : region_(region), spacing_(spacing), is_planar_(is_planar) {}

  // A part of the region: its volume in cubic spacings, and its centroid.
  struct Part {
    double volume;
    Vec3d centroid;
  };

  // The part that the seed at this point of the region's lattice stands for.
  Part At(const Vec3d& point);

 private:
  using Index = std::array<int32_t, 3>;
  // What a site that a thin wall cuts gives to one seed. The centroid is in spacings from the site.
  struct Share {
    Index seed;
    Part part;
  };
  struct Site {
    float depth;
    // Whether a wall passes through its cube, with more of the region close behind it.
    bool is_cut = false;
    // For a site without a seed: how far its nearest seeds are, as a count of axes, and the volume
    // that each of them takes from it. They are found on first use.
    int32_t ring = 0;
    float gift = 0;
    // The centroid of its part of the region, in spacings from the site.
    Vec3f centroid = {};
  };

  Vec3d PointOf(const Index& index) const;
  Site& SiteAt(const Index& index);
  // The part of the site's cube that is in the region. Its centroid is in spacings from the site.
  Part Coverage(const Index& index, double depth) const;
  Site DonorAt(const Index& index);
  // The obstacles' surface near a point. Its distance is in spacings.
  Surface WallNear(const Vec3d& point) const;
  const std::vector<Share>& SharesOf(const Index& index);
  // Shares a part evenly among the nearest seeds in front of `wall`, which is measured from the
  // part's centroid.
  void Give(const Index& index, const Part& part, const Surface& wall, std::vector<Share>& shares);
  // Calls visit(index, count of axes on which it differs) for each site around one.
  template <class Visit>
  void ForEachAround(const Index& index, const Visit& visit) const;

  const SeedRegion& region_;
  const double spacing_;
  const bool is_planar_;
  absl::flat_hash_map<Index, Site> sites_;
  absl::flat_hash_map<Index, std::vector<Share>> shares_;
};

}  // namespace spindrift

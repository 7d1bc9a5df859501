// The planes of the colliders near each cell. They follow from the colliders alone, so a block
// keeps them from step to step until something moves near it.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/grid/block_layout.h"
#include "gpu/grid/wall_kernels.h"

namespace spindrift {

class WallCache {
 public:
  // `colliders` has one entry for each device. `tracks_owners` must be set if any wall can move.
  // The layout and the colliders must outlive this.
  WallCache(const BlockLayout& layout, const std::vector<DeviceColliders>& colliders,
            const GridFrame& frame, bool tracks_owners);

  // Brings every block up to date, the halo included, with the colliders as they are placed.
  void Update();
  // The caller fills in the view's `sides`.
  WallsView ViewOf(const GridPart& part);

 private:
  struct Part {
    explicit Part(Device& device)
        : places(device),
          is_new(device),
          states(device),
          packed(device),
          owners(device),
          openings(device) {}

    // The blocks at the last update, with their places.
    std::vector<std::pair<CellKey, int32_t>> held;
    std::vector<int32_t> free_places;
    int32_t place_count = 1;
    Buffer<int32_t> places, is_new, states;
    Buffer<PackedWalls> packed;
    Buffer<WallOwners> owners;
    Buffer<CellOpening> openings;
  };

  void AssignPlaces(const GridPart& part, Part& own);

  const BlockLayout& layout_;
  const std::vector<DeviceColliders>& colliders_;
  const GridFrame frame_;
  const bool tracks_owners_;
  std::deque<Part> parts_;
  // These are members so that a step allocates nothing.
  std::vector<int32_t> places_, is_new_;
};

}  // namespace spindrift

#include "gpu/grid/wall_cache.h"

namespace spindrift {

WallCache::WallCache(const BlockLayout& layout, const std::vector<DeviceColliders>& colliders,
                     const GridFrame& frame, bool tracks_owners)
    : layout_(layout), colliders_(colliders), frame_(frame), tracks_owners_(tracks_owners) {
  const int32_t no_walls[] = {0};
  for (const GridPart& part : layout) parts_.emplace_back(part.device).states.Assign(no_walls);
}

void WallCache::AssignPlaces(const GridPart& part, Part& own) {
  const std::span<const CellKey> keys = part.host_keys();
  places_.assign(keys.size(), 0);
  is_new_.assign(keys.size(), 0);
  size_t slot = 1;
  for (const auto& [key, place] : own.held) {
    while (slot < keys.size() && keys[slot] < key) ++slot;
    if (slot < keys.size() && keys[slot] == key) {
      places_[slot] = place;
    } else {
      own.free_places.push_back(place);
    }
  }
  own.held.clear();
  for (slot = 1; slot < keys.size(); ++slot) {
    if (places_[slot] == 0) {
      is_new_[slot] = 1;
      if (own.free_places.empty()) own.free_places.push_back(own.place_count++);
      places_[slot] = own.free_places.back();
      own.free_places.pop_back();
    }
    own.held.emplace_back(keys[slot], places_[slot]);
  }
  own.places.Assign(places_);
  own.is_new.Assign(is_new_);
}

void WallCache::Update() {
  for (const GridPart& part : layout_) {
    Part& own = parts_[part.index];
    const size_t kept = own.place_count;
    AssignPlaces(part, own);
    const size_t kept_cells = kept == 1 ? 0 : kept * kBlockCells;
    const size_t cells = size_t{kBlockCells} * own.place_count;
    own.states.Reserve(own.place_count, kept);
    own.packed.Reserve(cells, kept_cells);
    tracks_owners_ ? own.owners.Reserve(cells, kept_cells)
                   : own.openings.Reserve(cells, kept_cells);
    part.device.Launch(
        "grid.walls", part.all_blocks(),
        SampleGridWalls{ViewOf(part), own.is_new, colliders_[part.device_number].view(), frame_});
  }
}

WallsView WallCache::ViewOf(const GridPart& part) {
  Part& own = parts_[part.index];
  return {part.blocks(), own.places, own.states, own.packed, own.owners, own.openings};
}

}  // namespace spindrift

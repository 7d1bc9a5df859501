// Finds which blocks the grid needs, and what limits the next step. Every rank gets the summaries
// of all the blocks, and so reaches the same result.
#pragma once

#include "gpu/flip/survey_kernels.h"
#include "gpu/geometry/bounds.h"
#include "gpu/grid/block_layout.h"
#include "gpu/partition/partitioned_set.h"

namespace spindrift {

// The speeds are in m/s.
struct LiquidMotion {
  double bulk_speed = 0;
  // The fastest liquid, spray included, and the fastest that is near a solid which it could touch.
  double top_speed = 0, contact_speed = 0;
  double solid_speed = 0;
  int32_t fastest_liquid = 0, fastest_solid = 0;
  bool has_contact_solids = false;
  // The boxes of the blocks whose particles are on the grid, of those with solids, and of all.
  Bounds grid_bounds, solid_bounds, all_bounds;
};

class Survey {
 public:
  using ParticlesOf = absl::FunctionRef<FlipParticles(Partition&)>;

  // The set must outlive this. With `is_wide`, the grid reaches a whole block past the liquid.
  Survey(PartitionedSet& set, const LengthScale& scale, bool is_planar, bool is_wide);

  // Call it after each sort. It waits for the devices.
  absl::Status Update(ParticlesOf particles_of);
  // Call it once the layout has been given keys().
  void LinkToSort(const BlockLayout& layout);

  const LiquidMotion& motion() const { return motion_; }
  // The longest step in which no liquid that reaches the grid's box travels more than `travel`.
  double LongestStepAtGrid(double travel) const;
  // These are all in ascending order of key.
  std::span<const BlockSummary> summaries() const { return summaries_; }
  std::span<const CellKey> keys() const { return keys_; }
  std::span<const CellKey> bulk() const { return bulk_; }
  SortBlocks SortBlocksOf(const GridPart& part) const { return {parts_[part.index].numbers}; }

 private:
  struct Part {
    explicit Part(Device& device) : summaries(device), copy(device), numbers(device) {}

    Buffer<BlockSummary> summaries;
    HostBuffer<BlockSummary> copy;
    Buffer<int32_t> numbers;
  };

  absl::Status Summarise(ParticlesOf particles_of);
  // Calls visit(summary) for each block around the one with `key`, itself included.
  template <class Visit>
  void ForEachAround(CellKey key, const Visit& visit) const;
  bool IsOnGrid(const BlockSummary& summary) const;
  void ListBlocks();
  void MeasureMotion();
  Bounds BoundsOf(const Coordinates& low, const Coordinates& high) const;

  PartitionedSet& set_;
  const LengthScale scale_;
  const bool is_planar_, is_wide_;
  std::deque<Part> parts_;
  std::vector<BlockSummary> summaries_;
  std::vector<CellKey> carried_, keys_, bulk_, margins_, recent_;
  std::vector<int32_t> flags_;
  LiquidMotion motion_;
};

}  // namespace spindrift

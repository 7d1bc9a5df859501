// The objects' properties in the form that the FLIP kernels read, and the view of the particles.
#pragma once

#include "gpu/grid/cells.h"
#include "gpu/model/flip_attributes.h"
#include "gpu/neighbors/cell_index.h"

namespace spindrift {

// The fraction of a cell that a particle of unit volume fills.
SD_INLINE constexpr float UnitFill(bool is_planar) { return is_planar ? 0.25F : 0.125F; }

struct FlipMaterial {
  static constexpr int32_t kNoLayer = -1;

  // Liquids that pass through each other are solved one layer after another. It is kNoLayer for an
  // object that is not a liquid.
  int32_t layer;
  // The density over that of the densest liquid.
  float density;
  // These three are divided by that density too: m²/s, m³/s² and m³/s².
  float viscosity, tension, adhesion;
  // See Flow.
  float vorticity, thinning_time, thinning_index;
  // Whether it is a solid that liquid particles make contacts with, or that needs steps as short.
  int32_t makes_contacts;
};

// One partition's sorted particles, ghosts included.
struct FlipParticles {
  CellIndex cells;
  PositionView position;
  VectorOut velocity;
  Out<int32_t> word;
  // Null in a scene without them.
  VectorOut affine[3];
  // It stands in for them where an edit has thickened a liquid, and is null elsewhere. See FitSpin.
  VectorOut spin;
  In<int32_t> object;
  In<FlipMaterial> materials;
  // The layer that is being solved.
  int32_t layer;
  // Whether the set holds anything but one liquid. If not, `object` need not be read.
  bool is_mixed;
  bool is_planar;

  SD_INLINE const FlipMaterial& MaterialOf(int32_t i) const {
    return materials[is_mixed ? object[i] : only_object];
  }
  SD_INLINE bool IsInLayer(int32_t i) const {
    return !is_mixed || materials[object[i]].layer == layer;
  }
  // The gradient of one component of a particle's velocity. It needs `affine` or `spin`.
  SD_INLINE Vec3f SlopeOf(int32_t i, int axis) const {
    if (spin.x.data != nullptr) return Cross(Cast<float>(Along(axis)), spin[i]);
    return affine[axis][i];
  }
  SD_INLINE float unit_fill() const { return UnitFill(is_planar); }

  // A particle's position from the corner of its block, in position units. A planar scene's
  // particles count as lying level with the cells' centres.
  SD_INLINE Offset UnitsOf(int32_t i) const {
    constexpr uint32_t kMask = (kBlockWidth << kCellBits) - 1;
    return Cast<int32_t>(
        Coordinates{position.x.low[i] & kMask, position.y.low[i] & kMask,
                    is_planar ? 1U << (kCellBits - 1) : position.z.low[i] & kMask});
  }
  // The same in cells.
  SD_INLINE Vec3f PointOf(int32_t i) const { return Cast<float>(UnitsOf(i)) * (1 / kCellUnits); }
  template <int W>
  SD_INLINE Vec3<Wide<float, W>> PointsOf(Lanes<W> at) const {
    const auto along = [&](In<uint32_t> low) SD_LAMBDA {
      const auto units = Convert<int32_t, W>(at.Load(low) & ((kBlockWidth << kCellBits) - 1));
      return Convert<float, W>(units) * (1 / kCellUnits);
    };
    return {along(position.x.low), along(position.y.low),
            is_planar ? Splat<W>(0.5F) : along(position.z.low)};
  }

  // The slots of the particles in one cell of a block of the sort.
  SD_INLINE Domain InCell(int32_t block, const Offset& at) const {
    const uint32_t row = (at.z & 3) * 4 + Serpentine(at.y & 3, at.z & 3);
    const uint64_t bit = uint64_t{1} << (row * 4 + Serpentine(at.x & 3, row));
    const uint64_t occupied = cells.grid.occupied[block];
    if ((occupied & bit) == 0) return {};
    const int32_t cell = cells.grid.block_cells[block] + CountOnes(occupied & (bit - 1));
    return {cells.grid.cell_starts[cell], cells.grid.cell_starts[cell + 1]};
  }

  int32_t only_object;
};

// For each slot of the grid, the number of the sort's block that has the same key, plus 1. It is 0
// where there are no particles, or only spray.
struct SortBlocks {
  In<int32_t> numbers;

  SD_INLINE Domain InCell(const FlipParticles& particles, const Cell& cell) const {
    const int32_t number = numbers[cell.block()];
    return number == 0 ? Domain{} : particles.InCell(number - 1, cell.at);
  }
};

// The liquid that each cell mostly holds.
struct CellMaterials {
  In<FlipMaterial> materials;
  // Null in a scene with one liquid.
  In<int32_t> objects;
  int32_t only_object;

  SD_INLINE const FlipMaterial& operator[](int32_t index) const {
    return materials[objects.data == nullptr ? only_object : objects[index]];
  }
  template <int W>
  SD_INLINE Wide<float, W> Load(Lanes<W> at, float FlipMaterial::*property) const {
    Wide<float, W> lanes = Splat<W>((*this)[at.first].*property);
    for (int lane = 1; objects.data != nullptr && lane < W; ++lane)
      SetLane<W>(lanes, lane, (*this)[at.first + lane].*property);
    return lanes;
  }
};

}  // namespace spindrift

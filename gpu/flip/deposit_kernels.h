// The transfer from particles to the grid, with trilinear weights.
//
// Each block of the sort first sums its own particles, in order, into a private tile that covers
// its cells and one more on every side. Each block of the grid then adds the tiles that overlap it,
// in a fixed order. So nothing is scattered between items, and the sums do not depend on the
// partitions.
#pragma once

#include "gpu/flip/materials.h"
#include "gpu/grid/cell_walls.h"
#include "gpu/math/four.h"

namespace spindrift {

inline constexpr int kTileWidth = kBlockWidth + 2;
inline constexpr int kTileNodes = kTileWidth * kTileWidth * kTileWidth;
// There are nodes on the faces of each axis, and at the centres.
inline constexpr int kCentres = 3, kNodeKinds = 4;
// Each node has a sum of weights and a weighted sum of values.
inline constexpr int kTileFloats = kNodeKinds * kTileNodes * 2;

SD_INLINE constexpr int32_t TileIndex(int32_t x, int32_t y, int32_t z) {
  return x + kTileWidth * (y + kTileWidth * z);
}

// Where a particle lies among the nodes along one axis: the tile's coordinate of the node below it,
// and the fraction of the way to the next.
struct Interval {
  int32_t node;
  float fraction;

  static SD_INLINE Interval Of(int32_t units, bool is_face) {
    const int32_t shifted = units + (1 << (is_face ? kCellBits : kCellBits - 1));
    return {shifted >> kCellBits,
            static_cast<float>(shifted & ((1 << kCellBits) - 1)) * (1 / kCellUnits)};
  }
};

// The intervals of a particle on each axis, among the faces and among the centres.
struct Intervals {
  Interval faces[3], centres[3];

  SD_INLINE explicit Intervals(const Offset& units) {
    SD_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      faces[axis] = Interval::Of(units[axis], true);
      centres[axis] = Interval::Of(units[axis], false);
    }
  }
  SD_INLINE const Interval& Of(int kind, int axis) const {
    return kind == axis ? faces[axis] : centres[axis];
  }
  SD_INLINE int32_t FirstNode(int kind) const {
    return TileIndex(Of(kind, 0).node, Of(kind, 1).node, Of(kind, 2).node);
  }
};

// What a particle gives to each kind of node.
struct Deposited {
  float weights[kNodeKinds];
  float values[kNodeKinds];
};

// A source has At(particles, i, deposited), which returns whether the particle gives anything. This
// one gives the liquid's velocity by mass, and its density by volume.
template <bool kHasAffine>
struct LiquidSource {
  static constexpr bool kIsAffine = kHasAffine;

  SD_INLINE bool At(const FlipParticles& particles, int32_t i, Deposited& deposited) const {
    if (!particles.IsInLayer(i)) return false;
    const float volume = FlipWord::VolumeOf(particles.word[i]) * particles.unit_fill();
    const float density = particles.is_mixed ? particles.MaterialOf(i).density : 1;
    const float mass = volume * density;
    const Vec3f velocity = particles.velocity[i];
    deposited = {{mass, mass, mass, volume}, {velocity.x, velocity.y, velocity.z, density}};
    return true;
  }
};

// The same for the centres alone, which is all that a frame's density needs.
struct VolumeSource : LiquidSource<false> {};

// A source gives to this kind of node, and to those after it.
template <class Source>
inline constexpr int kFirstKindOf = std::is_same_v<Source, VolumeSource> ? kCentres : 0;

template <class Source>
struct DepositTiles {
  FlipParticles particles;
  SortBlocks sort_blocks;
  Source source;
  Out<float> tiles;

  SD_INLINE void operator()(int32_t slot) const {
    const int32_t block = sort_blocks.numbers[slot] - 1;
    if (block < 0) return;
    float* tile = tiles.data + int64_t{block} * kTileFloats;
    for (int n = kFirstKindOf<Source> * kTileNodes / 2; n < kTileFloats / 4; ++n)
      FoursAt(tile).Set(n, Four::All(0));
    const int32_t end = particles.cells.grid.BlockStart(block + 1);
    for (int32_t i = particles.cells.grid.BlockStart(block); i < end; ++i) {
      Deposited deposited;
      if (!source.At(particles, i, deposited)) continue;
      const Intervals at(particles.UnitsOf(i));
      SD_UNROLL
      for (int kind = kFirstKindOf<Source>; kind < kNodeKinds; ++kind)
        Add(i, at, kind, deposited, tile);
    }
  }

 private:
  static SD_INLINE Out<Four> FoursAt(float* first) { return {reinterpret_cast<Four*>(first)}; }

  // Two nodes that are adjacent along x make one Four.
  SD_INLINE void Add(int32_t i, const Intervals& at, int kind, const Deposited& deposited,
                     float* tile) const {
    const float x = at.Of(kind, 0).fraction;
    const float y = at.Of(kind, 1).fraction;
    const float z = at.Of(kind, 2).fraction;
    const Four along_x =
        (Four::Of(1, 1, 0, 0) + Four::Of(-1, -1, 1, 1) * x) * deposited.weights[kind];
    Four values = Four::Of(1, deposited.values[kind], 1, deposited.values[kind]);
    float* first = tile + 2 * (kind * kTileNodes + at.FirstNode(kind));
    const auto add = [&](int dy, int dz, const Four& term) SD_LAMBDA {
      const Out<Four> row = FoursAt(first + 2 * TileIndex(0, dy, dz));
      row.Set(0, row[0] + term);
    };
    if (Source::kIsAffine && kind != kCentres) {
      const Vec3f slope = particles.SlopeOf(i, kind % 3);
      const float low = -(slope.x * x + slope.y * y + slope.z * z);
      values = values + Four::Of(0, low, 0, low + slope.x);
      SD_UNROLL
      for (int n = 0; n < 4; ++n) {
        const float rise = (n % 2 == 0 ? 0 : slope.y) + (n / 2 == 0 ? 0 : slope.z);
        add(n % 2, n / 2,
            (values + Four::Of(0, rise, 0, rise)) * along_x *
                ((n % 2 == 0 ? 1 - y : y) * (n / 2 == 0 ? 1 - z : z)));
      }
      return;
    }
    const Four whole = values * along_x;
    const Four upper = whole * y;
    const Four lower = whole - upper;
    const Four far_lower = lower * z;
    const Four far_upper = upper * z;
    add(0, 0, lower - far_lower);
    add(1, 0, upper - far_upper);
    add(0, 1, far_lower);
    add(1, 1, far_upper);
  }
};

// Where each kind of node's sum of weights and weighted mean go. Any may be null.
struct DepositTargets {
  Out<float> weights[kNodeKinds], means[kNodeKinds];

  SD_INLINE void Set(int kind, int32_t index, float weight, float sum) const {
    if (weights[kind].data != nullptr) weights[kind].Set(index, weight);
    if (means[kind].data != nullptr) means[kind].Set(index, sum / Max(weight, 1e-20F));
  }
};

struct GatherTiles {
  BlockView blocks;
  SortBlocks sort_blocks;
  In<float> tiles;
  DepositTargets targets;

  SD_INLINE void operator()(int32_t slot) const {
    int32_t numbers[kSides];
    for (int side = 0; side < kSides; ++side)
      numbers[side] = sort_blocks.numbers[blocks.links[int64_t{slot} * kSides + side]];
    for (int kind = 0; kind < kNodeKinds; ++kind) {
      if (targets.weights[kind].data == nullptr && targets.means[kind].data == nullptr) continue;
      // Each row of the block is two Fours.
      Four sums[2 * kBlockCells / 4];
      for (Four& sum : sums) sum = Four::All(0);
      AddTiles(numbers, kind, sums, std::make_integer_sequence<int, kSides>());
      for (int row = 0; row < kBlockCells / 4; ++row)
        Write(kind, slot * (kBlockCells / 4) + row, sums[2 * row], sums[2 * row + 1]);
    }
  }

 private:
  template <int... kSide>
  SD_INLINE void AddTiles(const int32_t* numbers, int kind, Four* sums,
                          std::integer_sequence<int, kSide...>) const {
    (AddTile<kSide>(numbers[kSide], kind, sums), ...);
  }

  // The tile of the block below reaches only the first cell, and that above only the last.
  template <int kSide>
  SD_INLINE void AddTile(int32_t number, int kind, Four* sums) const {
    if (number == 0) return;
    constexpr Offset kTo = OffsetOfSide(kSide);
    const float* tile = tiles.data + int64_t{number - 1} * kTileFloats + 2 * kind * kTileNodes;
    for (int z = kTo.z > 0 ? 3 : 0; z < (kTo.z < 0 ? 1 : 4); ++z) {
      constexpr int kEndY = kTo.y < 0 ? 1 : 4;
      SD_UNROLL
      for (int y = kTo.y > 0 ? 3 : 0; y < kEndY; ++y) {
        const float* row = tile + 2 * TileIndex(0, y + 1 - 4 * kTo.y, z + 1 - 4 * kTo.z);
        const auto pair_at = [&](int x) SD_LAMBDA {
          return In<Four>{reinterpret_cast<const Four*>(row + 2 * x)}[0];
        };
        Four* to = sums + 2 * (y + 4 * z);
        if constexpr (kTo.x == 0) {
          to[0] = to[0] + pair_at(1);
          to[1] = to[1] + pair_at(3);
        } else if constexpr (kTo.x < 0) {
          const Four last = pair_at(4);
          to[0] = to[0] + Four::Of(last[2], last[3], 0, 0);
        } else {
          const Four first = pair_at(0);
          to[1] = to[1] + Four::Of(0, 0, first[0], first[1]);
        }
      }
    }
  }

  SD_INLINE void Write(int kind, int32_t row, const Four& low, const Four& high) const {
    const Four weights = Four::Of(low[0], low[2], high[0], high[2]);
    if (float* to = targets.weights[kind].data)
      Out<Four>{reinterpret_cast<Four*>(to)}.Set(row, weights);
    if (float* to = targets.means[kind].data)
      Out<Four>{reinterpret_cast<Four*>(to)}.Set(
          row, Four::Of(low[1], low[3], high[1], high[3]) / (weights + Four::All(1e-20F)));
  }
};

// Sums again the nodes that have particles on both sides of a thin wall, from those on their own
// side alone (Guendelman and others 2005).
template <class Source>
struct RegatherSplitCells {
  WallsView walls;
  FlipParticles particles;
  SortBlocks sort_blocks;
  Source source;
  DepositTargets targets;

  SD_INLINE void operator()(int32_t slot) const {
    if (!walls.HasWalls(slot)) return;
    for (int32_t index = slot * kBlockCells; index < (slot + 1) * kBlockCells; ++index) {
      if (walls.sides[index].is_split) Regather(index);
    }
  }

 private:
  SD_INLINE void Regather(int32_t index) const {
    const Cell cell = Cell::Of(walls.blocks, index);
    const CellWalls planes = walls.Of(cell, walls.sides[index]);
    float weights[kNodeKinds] = {};
    float sums[kNodeKinds] = {};
    for (int side = 0; side < kSides; ++side) {
      const Cell other = cell + OffsetOfSide(side);
      const Vec3f corner = Cast<float>(Offset{other.at.x & ~3, other.at.y & ~3, other.at.z & ~3});
      const Domain slots = sort_blocks.InCell(particles, other);
      for (int32_t i = slots.begin; i < slots.end; ++i) {
        const Vec3f point = corner + particles.PointOf(i) - cell.centre();
        Deposited deposited;
        if (planes.Hides(point) || !source.At(particles, i, deposited)) continue;
        for (int kind = 0; kind < kNodeKinds; ++kind) {
          const Vec3f from_node = point + Cast<float>(Along(kind)) * 0.5F;
          const float weight = Max(1 - Abs(from_node.x), 0.0F) * Max(1 - Abs(from_node.y), 0.0F) *
                               Max(1 - Abs(from_node.z), 0.0F) * deposited.weights[kind];
          float value = deposited.values[kind];
          if (Source::kIsAffine && kind != kCentres)
            value -= Dot(particles.SlopeOf(i, kind % 3), from_node);
          weights[kind] += weight;
          sums[kind] += weight * value;
        }
      }
    }
    // A face that no particle on this side reaches keeps its value, for those on the other.
    for (int kind = 0; kind < kNodeKinds; ++kind) {
      if (kind == kCentres || weights[kind] > 0)
        targets.Set(kind, index, weights[kind], sums[kind]);
    }
  }
};

}  // namespace spindrift

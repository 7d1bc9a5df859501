// The transfer from the grid back to the particles.
//
// A particle takes the grid's change of velocity, as in FLIP, and its own difference from the
// grid's velocity decays. It moves at the grid's new velocity where it starts, plus the volume
// correction. That is the drift of a leapfrog. It needs no velocity from farther away, and unlike a
// path through the frozen field it is the same in any moving frame.
#pragma once

#include "gpu/flip/clearance.h"
#include "gpu/flip/deposit_kernels.h"
#include "gpu/flip/pressure_kernels.h"

namespace spindrift {

// The liquid's change of momentum is summed in these words: x, y, z, and the sum of its magnitudes.
// The unit is the momentum of a particle of the densest liquid at 1 / kMomentumUnits m/s.
inline constexpr int kMomentumWords = 4;
inline constexpr double kMomentumUnits = 0x1p24;

// The nodes of a block's cells, and of those around it.
struct NodeTile {
  Four nodes[3][kTileNodes];

  SD_INLINE void Load(const BlockView& blocks, int32_t slot, In<Four> from) {
    for (int row = 0; row < kTileWidth * kTileWidth; ++row) {
      const Cell first = {blocks.links, slot, {0, row % kTileWidth - 1, row / kTileWidth - 1}};
      const int64_t before = WriteNodes::NodeIndex((first + Along(0, -1)).index(), 0);
      const int64_t own = WriteNodes::NodeIndex(first.index(), 0);
      const int64_t after = WriteNodes::NodeIndex((first + Along(0, kBlockWidth)).index(), 0);
      SD_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        Four* to = nodes[axis] + row * kTileWidth;
        to[0] = from[before + axis * kBlockCells];
        SD_UNROLL
        for (int x = 0; x < kBlockWidth; ++x) to[1 + x] = from[own + axis * kBlockCells + x];
        to[kTileWidth - 1] = from[after + axis * kBlockCells];
      }
    }
  }

  SD_INLINE Four At(const Intervals& at, int axis) const {
    const Four* first = nodes[axis] + at.FirstNode(axis);
    const Four x = Four::All(at.Of(axis, 0).fraction);
    const Four y = Four::All(at.Of(axis, 1).fraction);
    const auto row = [&](int dy, int dz) SD_LAMBDA {
      return Mix(first[TileIndex(0, dy, dz)], first[TileIndex(1, dy, dz)], x);
    };
    return Mix(Mix(row(0, 0), row(1, 0), y), Mix(row(0, 1), row(1, 1), y),
               Four::All(at.Of(axis, 2).fraction));
  }

  // The same, from only those faces that have a cell in `visible`. That has a bit for each side of
  // the particle's cell.
  SD_INLINE Four VisibleAt(const Intervals& at, int axis, uint32_t visible) const {
    Four sum = Four::All(0);
    float weights = 1e-9F;
    for (int corner = 0; corner < 8; ++corner) {
      float weight = 1;
      int side = 0;
      for (int n = 2; n >= 0; --n) {
        const int step = corner >> n & 1;
        weight *= step == 0 ? 1 - at.Of(axis, n).fraction : at.Of(axis, n).fraction;
        side = 3 * side + at.Of(axis, n).node + step - at.faces[n].node + 1;
      }
      const int below = side - (axis == 0 ? 1 : axis == 1 ? 3 : 9);
      if (((visible >> side | visible >> below) & 1) == 0) continue;
      sum = sum +
            nodes[axis][at.FirstNode(axis) + TileIndex(corner & 1, corner >> 1 & 1, corner >> 2)] *
                weight;
      weights += weight;
    }
    return sum * (1 / weights);
  }

  // The gradient of the new velocity on an axis. `change` stands in at the faces that were not
  // solved.
  SD_INLINE Vec3f SlopeAt(const Intervals& at, int axis, float change) const {
    float values[8];
    for (int corner = 0; corner < 8; ++corner) {
      const Four node =
          nodes[axis][at.FirstNode(axis) + TileIndex(corner & 1, corner >> 1 & 1, corner >> 2)];
      values[corner] = node[kStartVelocity] +
                       (node[kNodeWeight] > 0 ? node[kVelocityChange] / node[kNodeWeight] : change);
    }
    return SlopeOf(at, axis, values);
  }

  // The direction in which the nodes' weights rise, which is into the liquid.
  SD_INLINE Vec3f InwardsAt(const Intervals& at) const {
    Vec3f sum = {};
    for (int axis = 0; axis < 3; ++axis) {
      float values[8];
      for (int corner = 0; corner < 8; ++corner)
        values[corner] = nodes[axis][at.FirstNode(axis) + TileIndex(corner & 1, corner >> 1 & 1,
                                                                    corner >> 2)][kNodeWeight];
      sum += SlopeOf(at, axis, values);
    }
    return sum / SqrtF(Dot(sum, sum) + 1e-6F);
  }

 private:
  static SD_INLINE Vec3f SlopeOf(const Intervals& at, int axis, const float (&values)[8]) {
    const auto along = [&](int n) SD_LAMBDA {
      const int u = 1 << (n + 1) % 3, v = 1 << (n + 2) % 3;
      const float s = at.Of(axis, (n + 1) % 3).fraction, t = at.Of(axis, (n + 2) % 3).fraction;
      const auto rise = [&](int corner)
                            SD_LAMBDA { return values[corner + (1 << n)] - values[corner]; };
      return (rise(0) * (1 - s) + rise(u) * s) * (1 - t) +
             (rise(v) * (1 - s) + rise(u + v) * s) * t;
    };
    return {along(0), along(1), along(2)};
  }
};

struct SampleSettings {
  float seconds;
  // The cell's width, in metres, and the radius with which particles are swept, in cells.
  float cell, sweep_radius;
  Vec3f gravity;
  // The fraction of a particle's slip that decays in this step, whatever its size.
  float slip_decay;
  // And for each cell that the slip would carry the particle.
  float slip_decay_per_cell;
  // Whether nothing will change the trial velocities before the particles move.
  bool is_final;
};

// Item n is the nth block of the sort.
template <bool kIsPlain>
struct SampleGrid {
  using Workspace = NodeTile;

  WallsView walls;
  FlipParticles particles;
  SortBlocks sort_blocks;
  KeyRange own;
  In<Four> nodes;
  ColliderView colliders;
  GridFrame frame;
  SampleSettings settings;
  // Null in a scene without fields.
  VectorIn acceleration;
  VectorOut trial_velocity;
  Out<float> clearance;
  // Null unless the momentum is to be corrected. The first is the size of each particle's change.
  Out<float> change_sizes;
  Out<int64_t> momentum;

  SD_INLINE void operator()(int32_t block, NodeTile& tile) const {
    const GridView& grid = particles.cells.grid;
    const CellKey key = grid.block_keys[block];
    if (!own.Contains(key)) return;
    const int32_t slot = walls.blocks.Find(key);
    const bool is_on_grid = sort_blocks.numbers[slot] != 0;
    if (is_on_grid) tile.Load(walls.blocks, slot, nodes);
    const bool has_walls = is_on_grid && walls.HasWalls(slot);
    const bool has_split = has_walls && HasSplit(slot);
    const BlockClearance free(colliders, frame, key, settings.sweep_radius);
    int64_t sums[kMomentumWords] = {};
    const int32_t end = grid.BlockStart(block + 1);
    for (int32_t i = grid.BlockStart(block); i < end; ++i) {
      if (!kIsPlain && !particles.IsInLayer(i)) continue;
      const Offset units = particles.UnitsOf(i);
      const Vec3f point = Cast<float>(units) * (1 / kCellUnits);
      const Intervals at(units);
      // These are the faces' nodes at first, and the node's parts after they are transposed.
      Four parts[4] = {Four::All(0), Four::All(0), Four::All(0), Four::All(0)};
      if (has_split) [[unlikely]] {
        const uint32_t visible = VisibleSides(slot, point);
        for (int axis = 0; axis < 3; ++axis) parts[axis] = tile.VisibleAt(at, axis, visible);
      } else if (is_on_grid) {
        SD_UNROLL
        for (int axis = 0; axis < 3; ++axis) parts[axis] = tile.At(at, axis);
      }
      Transpose(parts[0], parts[1], parts[2], parts[3]);
      const Vec3f trial = Update(i, parts, tile, at, sums);
      trial_velocity.Set(i, trial);
      clearance.Set(i, ClearanceOf(free, is_on_grid ? slot : 0, point, trial) * settings.cell);
    }
    for (int word = 0; !kIsPlain && momentum.data != nullptr && word < kMomentumWords; ++word)
      AtomicAdd(momentum, word, sums[word]);
  }

 private:
  static SD_INLINE Four FourOf(const Vec3f& v) { return Four::Of(v.x, v.y, v.z, 0); }
  static SD_INLINE Vec3f VectorOf(const Four& v) { return {v[0], v[1], v[2]}; }
  static SD_INLINE float Sum(const Four& v) { return v[0] + v[1] + v[2]; }

  // Sets the particle's velocity and its lag, and returns the velocity that moves it.
  SD_INLINE Vec3f Update(int32_t i, const Four (&parts)[4], const NodeTile& tile,
                         const Intervals& at, int64_t (&sums)[kMomentumWords]) const {
    const Four& weights = parts[kNodeWeight];
    const float fill = Max(weights[0], Max(weights[1], weights[2]));
    float carried =
        Clamp((fill - kBallisticFill) * (1 / (kCarriedFill - kBallisticFill)), 0.0F, 1.0F);
    // The speed of the shortest capillary waves, roughly.
    float capillary_speed = 0;
    Vec3f cohesion = {};
    if (!kIsPlain && particles.MaterialOf(i).tension > 0 && fill > 0) {
      // Surface tension draws in a particle that stands out of the surface, and lets none drift
      // off.
      const FlipMaterial& material = particles.MaterialOf(i);
      capillary_speed = SqrtF(material.tension / (material.density * settings.cell));
      carried = Min(fill * (1 / kBallisticFill), 1.0F);
      if (fill < kCohesionFill)
        cohesion = tile.InwardsAt(at) * ((kCohesionFill - fill) * kCohesionRate * capillary_speed);
      if (particles.is_planar) cohesion.z = 0;
    }
    const Four per_weight = Four::All(carried) / Max(weights, Four::All(0.01F));
    const Four change = parts[kVelocityChange] * per_weight;
    const Four correction = parts[kDisplacement] * per_weight * (settings.cell / settings.seconds);
    const Four velocity = FourOf(particles.velocity[i]);
    const Four slip = velocity - parts[kStartVelocity];
    float decay =
        settings.slip_decay + (SqrtF(Sum(slip * slip)) + kCapillarySlip * capillary_speed) *
                                  (settings.slip_decay_per_cell * settings.seconds / settings.cell);
    if (!kIsPlain) {
      const FlipMaterial& material = particles.MaterialOf(i);
      decay += material.viscosity / material.density *
               (kViscousSlipDecay * settings.seconds / (settings.cell * settings.cell));
    }
    const Four gain = change - slip * (carried * Min(decay, 1.0F));
    if (!kIsPlain) Record(i, VectorOf(gain), sums);
    for (int axis = 0; !kIsPlain && particles.affine[0].x.data != nullptr && axis < 3; ++axis)
      particles.affine[axis].Set(
          i, carried > 0 ? tile.SlopeAt(at, axis, change[axis] / carried) * carried : Vec3f{});

    // The part of the external acceleration that the pressure did not hold back is applied up to
    // the end of the step. See FlipWord.
    const Four external =
        FourOf(!kIsPlain && acceleration.x.data != nullptr ? acceleration[i] : settings.gravity);
    const int32_t word = particles.word[i];
    const float half = 0.5F * settings.seconds;
    const float kick = Sum(external * external) * (FlipWord::LagOf(word) + half);
    const float held = Clamp(-Sum(change * external) / Max(kick, 1e-20F), 0.0F, 1.0F);
    const int32_t next = FlipWord::WithLag(word, held * half);
    particles.word.Set(i, next);
    particles.velocity.Set(i,
                           VectorOf(velocity + gain + external * (half - FlipWord::LagOf(next))));
    return VectorOf(velocity + change - slip * carried + correction) + cohesion;
  }

  SD_INLINE void Record(int32_t i, const Vec3f& gain, int64_t (&sums)[kMomentumWords]) const {
    if (momentum.data == nullptr) return;
    const float size = SqrtF(Dot(gain, gain));
    change_sizes.Set(i, size);
    const double scale = particles.MaterialOf(i).density * kMomentumUnits;
    for (int word = 0; word < kMomentumWords; ++word)
      sums[word] += RoundToInt((word < 3 ? gain[word] : size) * scale);
  }

  // In cells. Where the path is known, it only has to be enough to prove that path free.
  SD_INLINE float ClearanceOf(const BlockClearance& free, int32_t slot, const Vec3f& point,
                              const Vec3f& trial) const {
    float least = BlockClearance::kReach;
    if (!settings.is_final) {
      least = free.FromFlats(point);
    } else if (!free.PassesFlats(point, point + trial * (settings.seconds / settings.cell))) {
      return 0;
    }
    if (!free.has_curved()) return least;
    float from_curved = free.FromCurved(point);
    if (slot != 0 && !frame.is_planar) {
      const Cell cell = {walls.blocks.links, slot, Cast<int32_t>(point)};
      const CellWalls planes = walls.SeenBy(cell);
      const Vec3f offset = point - cell.centre();
      // The planes' distances are rounded, and may be from slightly beside the centre.
      const float from_centre =
          (planes.count == 0 ? static_cast<float>(kGridWallRange) : planes.planes[0].distance) -
          0.01F;
      if (colliders_are_uniform)
        from_curved = Max(from_curved, from_centre - SqrtF(Dot(offset, offset)));
    }
    return Min(least, from_curved);
  }

  SD_INLINE bool HasSplit(int32_t slot) const {
    bool has_split = false;
    for (int32_t n = 0; n < kBlockCells; ++n)
      has_split |= walls.sides[slot * kBlockCells + n].is_split;
    return has_split;
  }

  // A bit for each side of the particle's cell that stands for the particle's side of the walls.
  SD_INLINE uint32_t VisibleSides(int32_t slot, const Vec3f& point) const {
    const Cell cell = {walls.blocks.links, slot, Cast<int32_t>(point)};
    uint32_t visible = (1U << kSides) - 1;
    if (!walls.sides[cell.index()].has_walls) return visible;
    for (int n = 0; n < kSides; ++n) {
      const Cell other = cell + OffsetOfSide(n);
      const CellSide side = walls.sides[other.index()];
      if (side.is_split && walls.Of(other, side).Hides(point - other.centre()))
        visible &= ~(1U << n);
    }
    return visible;
  }

 public:
  // Whether every collider has a uniform scale, so that a plane's distance is the true one.
  bool colliders_are_uniform;
};

}  // namespace spindrift

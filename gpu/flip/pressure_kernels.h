// The kernels that set up the pressure solve and the volume correction, and apply their results.
//
// The unknown is the pressure times step / (density · cell), in m/s, where the density is that of
// the densest liquid. The free surface lies between the centres, by the ghost fluid method.
#pragma once

#include "gpu/grid/cells.h"
#include "gpu/math/four.h"
#include "gpu/model/tuning/flip.h"

namespace spindrift {

template <int W>
struct LiquidFace {
  using Float = Wide<float, W>;

  Float open;
  // The change of the face's velocity for a unit difference of pressure across it. It is zero
  // unless the face is open and a cell beside it is wet.
  Float mobility;
  Float lower_depth, upper_depth;
  // The pressure at the surface, where that crosses the face.
  Float surface_pressure;

  SD_INLINE Float conductance() const { return open * mobility; }
  // The change of velocity under a solution. `surface` stands in for it in a dry cell.
  SD_INLINE Float ChangeBy(Float lower, Float upper, Float surface) const {
    return mobility *
           ((lower_depth > 0.0F ? lower : surface) - (upper_depth > 0.0F ? upper : surface));
  }
};

struct WetCells {
  BlockView blocks;
  In<float> depth;
  FacesIn open;
  // Null in a scene with one density, and in one without surface tension, respectively.
  In<float> density, surface_pressure;

  // The cells' lower or upper faces on an axis.
  template <int kAxis, bool kIsUpper, int W>
  SD_INLINE LiquidFace<W> Face(const Stencil<W>& cells) const {
    using Float = Wide<float, W>;
    const auto lower = [&](In<float> values) SD_LAMBDA {
      return kIsUpper ? cells(values) : cells.template Below<kAxis>(values);
    };
    const auto upper = [&](In<float> values) SD_LAMBDA {
      return kIsUpper ? cells.template Above<kAxis>(values) : cells(values);
    };
    LiquidFace<W> face = {upper(open[kAxis]), {}, lower(depth), upper(depth), {}};
    const Float wetter = Max(face.lower_depth, face.upper_depth);
    const Float drier = Min(Min(face.lower_depth, face.upper_depth), Float{});
    // The inverse of the fraction of the way between the centres that is liquid.
    Float mobility =
        Min(1.0F - drier / Max(wetter, Splat<W>(1e-6F)), Splat<W>(1 / kMinSurfaceDistance));
    if (surface_pressure.data != nullptr) {
      const Float from_lower = face.lower_depth > 0.0F ? 1.0F / mobility : 1.0F - 1.0F / mobility;
      face.surface_pressure = Fma(upper(surface_pressure) - lower(surface_pressure), from_lower,
                                  lower(surface_pressure));
    }
    if (density.data != nullptr) {
      // A wet cell that no particle reaches has a density of zero, and counts as the densest.
      const Float low = face.lower_depth > 0.0F ? lower(density) : Float{};
      const Float high = face.upper_depth > 0.0F ? upper(density) : Float{};
      const Float mean = Min(low, high) > 0.0F ? (low + high) * 0.5F : Max(low, high);
      mobility = mobility / (mean > 0.0F ? mean : Splat<W>(1.0F));
    }
    face.mobility = Min(wetter, face.open) > 0.0F ? mobility : Float{};
    return face;
  }
};

struct AssemblePressure {
  WetCells liquid;
  FacesOut conductance;
  Out<float> leak;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Stencil<W> cells(liquid.blocks, at);
    const Float depth = cells(liquid.depth);
    const bool is_any_wet = AnyBelow(-depth, 0);
    Float sum = {};
    ForEachAxis([&](auto axis) SD_LAMBDA {
      constexpr int kA = decltype(axis)::kValue;
      if (!is_any_wet) return cells.Store(conductance[kA], Float{});
      const LiquidFace<W> low = liquid.Face<kA, false>(cells);
      const LiquidFace<W> high = liquid.Face<kA, true>(cells);
      cells.Store(conductance[kA],
                  Min(low.lower_depth, depth) > 0.0F ? low.conductance() : Float{});
      sum += (low.lower_depth > 0.0F ? Float{} : low.conductance()) +
             (high.upper_depth > 0.0F ? Float{} : high.conductance());
    });
    cells.Store(leak, depth > 0.0F ? sum : Float{});
  }
};

// Writes the net flow into each unknown's cell, with that which the surface's pressure would drive.
struct MeasureInflow {
  WetCells liquid;
  In<float> diagonal;
  FacesIn velocity;
  // Null where no wall can move.
  FacesIn wall_velocity;
  Out<float> inflow;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Stencil<W> cells(liquid.blocks, at);
    const Float own_diagonal = cells(diagonal);
    if (!AnyBelow(-own_diagonal, 0)) return cells.Store(inflow, Float{});
    Float sum = {};
    ForEachAxis([&](auto axis) SD_LAMBDA {
      constexpr int kA = decltype(axis)::kValue;
      const Float low = cells(liquid.open[kA]);
      const Float high = cells.template Above<kA>(liquid.open[kA]);
      sum += low * cells(velocity[kA]) - high * cells.template Above<kA>(velocity[kA]);
      if (wall_velocity.exists())
        sum += (1.0F - low) * cells(wall_velocity[kA]) -
               (1.0F - high) * cells.template Above<kA>(wall_velocity[kA]);
      if (liquid.surface_pressure.data == nullptr) return;
      const LiquidFace<W> lower = liquid.Face<kA, false>(cells);
      const LiquidFace<W> upper = liquid.Face<kA, true>(cells);
      sum += (lower.lower_depth > 0.0F ? Float{} : lower.conductance() * lower.surface_pressure) +
             (upper.upper_depth > 0.0F ? Float{} : upper.conductance() * upper.surface_pressure);
    });
    cells.Store(inflow, own_diagonal > 0.0F ? sum : Float{});
  }
};

// A cell's volume of liquid and its room. Particles beside a wall weigh on the sliver of a cell
// behind it too. Those are included, or a gap along the wall would go unseen and the liquid would
// swell.
template <int W>
struct CellContents {
  using Float = Wide<float, W>;

  Float volume, room;

  SD_INLINE CellContents(const Stencil<W>& cells, In<float> volumes, In<float> rooms,
                         const FacesIn& open)
      : volume(cells(volumes)), room(cells(rooms)) {
    ForEachAxis([&](auto axis) SD_LAMBDA {
      constexpr int kA = decltype(axis)::kValue;
      AddSliver(cells(open[kA]), cells.template Below<kA>(volumes),
                cells.template Below<kA>(rooms));
      AddSliver(cells.template Above<kA>(open[kA]), cells.template Above<kA>(volumes),
                cells.template Above<kA>(rooms));
    });
  }

 private:
  SD_INLINE void AddSliver(Float open, Float its_volume, Float its_room) {
    const auto counts = (open > 0.0F ? Splat<W>(1.0F) : its_room) < kMaxSliverRoom;
    volume += counts ? its_volume : Float{};
    room += counts ? its_room : Float{};
  }
};

// Writes the volume that each unknown's cell should give up, in cells (Kugelstadt and others 2021).
struct MeasureExcess {
  BlockView blocks;
  In<float> diagonal, volume, room, fill;
  FacesIn open;
  Out<float> excess;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Stencil<W> cells(blocks, at);
    const Float own_diagonal = cells(diagonal);
    if (!AnyBelow(-own_diagonal, 0)) return cells.Store(excess, Float{});
    const Float one = Splat<W>(1.0F);
    Float emptiest = one;
    // A cell that is nearly walled in has nowhere to send its error, so it gets less.
    Float opening = {};
    ForEachAxis([&](auto axis) SD_LAMBDA {
      constexpr int kA = decltype(axis)::kValue;
      const Float low = cells(open[kA]);
      const Float high = cells.template Above<kA>(open[kA]);
      emptiest = Min(emptiest, low > 0.0F ? cells.template Below<kA>(fill) : one);
      emptiest = Min(emptiest, high > 0.0F ? cells.template Above<kA>(fill) : one);
      opening += low + high;
    });
    const CellContents<W> contents(cells, volume, room, open);
    const Float own = contents.volume;
    const Float most = contents.room;
    const Float least =
        most * Min(Fma(emptiest, Splat<W>(kMinFillSlope), Splat<W>(kMinFillBase)), one);
    const Float limit = kMaxVolumeCorrection * Min(opening * 0.25F, one);
    const Float error =
        Clamp((own - Clamp(own, least, emptiest < 0.5F ? most * (1 + kSurfaceExcess) : most)) *
                  kVolumeCorrectionRate,
              -limit, limit);
    cells.Store(excess, own_diagonal > 0.0F ? error : Float{});
  }
};

// Adds the pressure's effect to the velocities.
struct ApplyPressureGradient {
  WetCells liquid;
  In<float> pressure;
  FacesOut velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const Stencil<W> cells(liquid.blocks, at);
    ForEachAxis([&](auto axis) SD_LAMBDA {
      constexpr int kA = decltype(axis)::kValue;
      const LiquidFace<W> face = liquid.Face<kA, false>(cells);
      cells.Store(velocity[kA],
                  cells(velocity[kA]) + face.ChangeBy(cells.template Below<kA>(pressure),
                                                      cells(pressure), face.surface_pressure));
    });
  }
};

// The parts of a node, which is what the particles read from one face. The change of velocity and
// the displacement are multiplied by the weight, which is the face's fill where it was solved and
// zero elsewhere. Dividing by the interpolated weight then extends them past the surface.
enum NodePart { kStartVelocity, kVelocityChange, kDisplacement, kNodeWeight };

// Applies both solutions, and writes the nodes. Each cell has one for each of its three faces.
struct WriteNodes {
  WetCells liquid;
  In<float> fill;
  // The velocity that the particles gave, and that which is to be projected. They may be the same.
  FacesIn start_velocity, velocity;
  In<float> pressure, correction;
  Out<Four> nodes;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Stencil<W> cells(liquid.blocks, at);
    ForEachAxis([&](auto axis) SD_LAMBDA {
      constexpr int kA = decltype(axis)::kValue;
      const LiquidFace<W> face = liquid.Face<kA, false>(cells);
      const Float start = cells(start_velocity[kA]);
      const Float change =
          cells(velocity[kA]) - start +
          face.ChangeBy(cells.template Below<kA>(pressure), cells(pressure), face.surface_pressure);
      const Float displacement =
          face.ChangeBy(cells.template Below<kA>(correction), cells(correction), Float{});
      const Float one = Splat<W>(1.0F);
      const Float weight = face.mobility > 0.0F
                               ? Min((cells.template Below<kA>(fill) + cells(fill)) * 0.5F, one) *
                                     Min(face.open * 4.0F, one)
                               : Float{};
      StoreFours<W>({nodes.data + NodeIndex(at.first, kA)}, start, change * weight,
                    displacement * weight, weight);
    });
  }

  // A block has its nodes for x, then those for y and then those for z.
  static SD_INLINE int64_t NodeIndex(int32_t cell, int axis) {
    return int64_t{cell >> 6} * (3 * kBlockCells) + axis * kBlockCells + (cell & (kBlockCells - 1));
  }
};

}  // namespace spindrift

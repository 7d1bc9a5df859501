// Stretch and bending, for cloth, strands and quads. Each vertex gathers from its own links, so all
// are projected at once, and the two ends of a link get opposite impulses.
//
// A link's multiplier is its stretch over its compliance, so a static load gives the material's own
// strain. One that is too stiff for the substep is softened to the stiffest that is stable, and
// further iterations then bring it back.
#pragma once

#include "gpu/deformable/vertex_view.h"
#include "gpu/device/append_view.h"

namespace spindrift {

// Each tile of vertices has a run of blocks, and a block has one link of each. A vertex with fewer
// has links of no strength.
struct LinkTable {
  enum Field {
    // In position units.
    kLength,
    // The stiffness over the vertex's mass, in 1/s².
    kGain,
    // The partner's weight in this vertex's bend; and this one's in the partner's, over its mass.
    kBendOut,
    kBendIn,
    // The share of its stiffness that it has been softened to, its multiplier so far, and that
    // one's last change.
    kSoftened,
    kMultiplier,
    kLastChange,
    // Its share in the vertex's damping, and the length at which it tears, or zero.
    kDamping,
    kTearLength,
    kFields
  };
  // For a block whose partners are not all at one distance from their vertices.
  static constexpr int32_t kScattered = 0;

  In<int32_t> tile_starts;
  In<int32_t> strides;
  In<int32_t> partners;
  Out<float> fields;

  SD_INLINE Out<float> Row(int32_t block, int field) const {
    return {fields.data + (int64_t{block} * kFields + field) * kTile};
  }

  // Calls visit(block, lanes within it, a function that fetches an array's values at the partners).
  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    const Lanes<W> lanes{0, at.first % kTile, W};
    for (int32_t block = tile_starts[at.first / kTile]; block < tile_starts[at.first / kTile + 1];
         ++block) {
      const int32_t stride = strides[block];
      visit(block, lanes, [&](auto values) SD_LAMBDA {
        if (stride != kScattered) return Lanes<W>{0, at.first + stride, W}.Load(values);
        return Gather<W>(values, lanes.Load(In<int32_t>{partners.data + int64_t{block} * kTile}));
      });
    }
  }

  // Calls visit(partner, a function that gives a field) on one vertex's real links.
  template <class Visit>
  SD_INLINE void ForEachOf(int32_t i, const Visit& visit) const {
    for (int32_t block = tile_starts[i / kTile]; block < tile_starts[i / kTile + 1]; ++block) {
      const auto field = [&](int which) SD_LAMBDA { return Row(block, which)[i % kTile]; };
      if (field(kSoftened) > 0) visit(partners[int64_t{block} * kTile + i % kTile], field);
    }
  }
};

// By vertex; see Structure::Bend. `own` is the sum of its weights over its mass.
struct BendView {
  In<float> stiffness, rest, own;
  VectorOut moment;
};

struct ProjectLinks {
  LinkTable table;
  WordsView positions;
  VectorOut correction;
  // Its arrays are null in a pass that leaves bending out.
  BendView bends;
  float substep;
  bool is_first, is_last;

  template <int W>
  SD_INLINE void operator()(Lanes<W> part) const {
    using Float = Wide<float, W>;
    using T = LinkTable;
    const Lanes<W> at{part.group, part.first, W};
    const Vec3<Wide<uint32_t, W>> own = {at.Load(positions.x), at.Load(positions.y),
                                         at.Load(positions.z)};
    const auto offset_of = [](Wide<uint32_t, W> words)
                               SD_LAMBDA { return Convert<float, W>(Convert<int32_t, W>(words)); };
    Vec3<Float> pull = {};
    Vec3<Float> curvature = {};
    table.ForEach(at, [&](int32_t block, Lanes<W> lanes, const auto& fetch) SD_LAMBDA {
      const Vec3<Float> offset = {offset_of(fetch(In<uint32_t>(positions.x)) - own.x),
                                  offset_of(fetch(In<uint32_t>(positions.y)) - own.y),
                                  offset_of(fetch(In<uint32_t>(positions.z)) - own.z)};
      const Float length = Root(Max(Dot(offset, offset), Splat<W>(1)));
      Float change = (length - lanes.Load(table.Row(block, T::kLength))) *
                     lanes.Load(table.Row(block, T::kGain));
      if (!is_first || !is_last) {
        const Float before = is_first ? Float{} : lanes.Load(table.Row(block, T::kMultiplier));
        if (!is_first) {
          // Polyak's momentum, which damps the slowest mode critically.
          const Float share = lanes.Load(table.Row(block, T::kSoftened));
          const Float kept = 1.0F - Root(share * 0.5F);
          change = Fma(lanes.Load(table.Row(block, T::kLastChange)), kept * kept,
                       (change - before * share) * 0.5F);
        }
        lanes.Store(table.Row(block, T::kMultiplier), before + change);
        lanes.Store(table.Row(block, T::kLastChange), is_first ? Float{} : change);
      }
      pull = Fma(offset, change / length, pull);
      if (bends.own.data != nullptr)
        curvature = Fma(offset, lanes.Load(table.Row(block, T::kBendOut)), curvature);
    });
    at.Store(correction, Fma(pull, Splat<W>(substep * substep),
                             is_first ? Vec3<Float>{} : at.Load(correction)));
    if (bends.own.data == nullptr) return;
    const Float size = Root(Max(Dot(curvature, curvature), Splat<W>(1e-6F)));
    at.Store(bends.moment,
             curvature * (at.Load(bends.stiffness) * (1.0F - at.Load(bends.rest) / size)));
  }
};

// Between iterations.
struct ApplyCorrection {
  WordsView predicted;
  VectorIn correction;
  WordsView corrected;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(corrected.x, at.Load(predicted.x) + RoundToWord<W>(at.Load(correction.x)));
    at.Store(corrected.y, at.Load(predicted.y) + RoundToWord<W>(at.Load(correction.y)));
    at.Store(corrected.z, at.Load(predicted.z) + RoundToWord<W>(at.Load(correction.z)));
  }
};

struct ProjectBends {
  LinkTable table;
  BendView bends;
  // The substep, times the time until the next such pass.
  float seconds_squared;
  VectorOut correction;

  template <int W>
  SD_INLINE void operator()(Lanes<W> part) const {
    const Lanes<W> at{part.group, part.first, W};
    const VectorIn moment = bends.moment;
    auto sum = at.Load(moment) * at.Load(bends.own);
    table.ForEach(at, [&](int32_t block, Lanes<W> lanes, const auto& fetch) SD_LAMBDA {
      sum = Fma({fetch(moment.x), fetch(moment.y), fetch(moment.z)},
                -lanes.Load(table.Row(block, LinkTable::kBendIn)), sum);
    });
    at.Store(correction, Fma(sum, Splat<W>(seconds_squared), at.Load(correction)));
  }
};

// Long-range attachments (Kim, Chentanez and Müller 2012).
struct ProjectTethers {
  struct Tether {
    int32_t vertex, anchor;
    // In position units.
    double length;
  };

  In<Tether> tethers;
  VertexView home;

  SD_INLINE void operator()(int32_t i) const {
    const Tether& tether = tethers[i];
    const Vec3d away = home.predicted.Between(tether.anchor, tether.vertex) +
                       Cast<double>(home.correction[tether.vertex]);
    if (Length(away) > tether.length)
      home.Correct(tether.vertex, away * (tether.length / Length(away) - 1));
  }
};

// Gives the worst of each vertex's links that are stretched past their limit.
struct FindTears {
  struct Tear {
    int32_t vertex, partner;
  };

  LinkTable table;
  VertexView home;
  AppendView<Tear> tears;

  SD_INLINE void operator()(int32_t i) const {
    double worst = 1;
    int32_t found = -1;
    table.ForEachOf(i, [&](int32_t partner, const auto& field) SD_LAMBDA {
      if (field(LinkTable::kTearLength) == 0) return;
      const double excess = Length(home.Between(i, partner)) / field(LinkTable::kTearLength);
      if (excess <= worst) return;
      worst = excess;
      found = partner;
    });
    if (found >= 0) tears.Add({i, found});
  }
};

// Each vertex's change of velocity over a step, by the air and by the material's damping. It goes
// in the corrections, which are free between steps.
struct Breeze {
  static constexpr double kAirDensity = 1.2;

  LinkTable table;
  VertexView home;
  Fans fans;
  bool has_air;
  Vec3d wind;
  double seconds;
  // The step, in units of the time in which a damping of 1 calms the finest wrinkles.
  float calming;

  SD_INLINE void operator()(int32_t i) const {
    const Material& material = home.MaterialOf(i);
    const Vec3f own = home.starts[i].velocity;
    Vec3f passing = {};
    int32_t last = i;
    table.ForEachOf(i, [&](int32_t partner, const auto& field) SD_LAMBDA {
      passing = Fma(home.starts[partner].velocity - own, field(LinkTable::kDamping), passing);
      last = partner;
    });
    const float share = material.damping * calming;
    home.correction.Set(i, passing * (share / (1 + 2 * share)));
    if (has_air && last != i) home.Correct(i, ByAir(i, last, wind - Cast<double>(own)));
  }

 private:
  // Drag and lift are ρ · v² / 2 · area · cos θ times their coefficients, and lift also times sin
  // θ, where θ is between the flow and the normal. A strand's normal is the flow's part across it.
  SD_INLINE Vec3d ByAir(int32_t i, int32_t partner, const Vec3d& flow) const {
    const Vertex& vertex = home.vertices[i];
    const Material& material = home.MaterialOf(i);
    Vec3d normal = {};
    fans.ForEach(i, [&](int32_t b, int32_t c)
                        SD_LAMBDA { normal += Cross(home.Between(i, b), home.Between(i, c)); });
    if (material.kind == Material::Kind::kStrands) {
      const Vec3d along = DirectionOr(home.Between(i, partner), {});
      normal = flow - along * Dot(flow, along);
    }
    normal = DirectionOr(normal, {});
    const Vec3d direction = DirectionOr(flow, {});
    const double cosine = Dot(normal, direction);
    const double rate =
        kAirDensity / 2 * Length(flow) * vertex.area * vertex.inverse_mass * seconds;
    const Vec3d shape = direction * (material.drag * Abs(cosine)) +
                        (normal - direction * cosine) * (material.lift * cosine);
    return shape * (Length(flow) * rate / (1 + rate * Max(material.drag, material.lift)));
  }
};

}  // namespace spindrift

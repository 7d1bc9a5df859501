// Stretching and bending of cloth, strands and quads, by Jacobi iteration. Each vertex gathers from
// its own links, so all links are projected at once, and the two ends of a link get opposite
// impulses.
//
// As in XPBD, a link's multiplier is its stretch over its compliance, so a static load gives the
// material's own strain. A link that is too stiff for the substep is softened to the greatest
// stable stiffness, and further iterations then restore its true stiffness.
#pragma once

#include "gpu/deformable/vertex_view.h"
#include "gpu/device/append_view.h"

namespace spindrift {

// The links, laid out for SIMD lanes. Each tile of vertices has consecutive blocks, and a block
// holds one link of each vertex. A vertex with fewer links is padded with links of zero stiffness.
struct LinkTable {
  enum Field {
    // The rest length, in position units.
    kLength,
    // The stiffness over the vertex's mass, in 1/s².
    kGain,
    // The partner's weight in this vertex's bend, and this vertex's weight in the partner's bend
    // divided by this vertex's mass.
    kBendOut,
    kBendIn,
    // The fraction of its stiffness that the link has been softened to, its accumulated multiplier,
    // and the multiplier's change in the last iteration.
    kSoftened,
    kMultiplier,
    kLastChange,
    // The link's weight in the vertex's damping, and the length in metres at which it tears. That
    // is zero if it cannot tear, and at its end `b`.
    kDamping,
    kTearLength,
    kFields
  };
  // A block's stride is the difference between each partner's slot and its vertex's. A block in
  // which that difference varies has this stride, and its partners are gathered.
  static constexpr int32_t kScattered = 0;

  In<int32_t> tile_starts;
  In<int32_t> strides;
  In<int32_t> partners;
  Out<float> fields;

  SD_INLINE Out<float> Row(int32_t block, int field) const {
    return {fields.data + (int64_t{block} * kFields + field) * kTile};
  }

  // Calls visit(block, lanes, fetch) on each block. fetch(array) loads the partners' values.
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

  // Calls visit(partner, field) on each link of one vertex, skipping padding. field(which) reads
  // it.
  template <class Visit>
  SD_INLINE void ForEachOf(int32_t i, const Visit& visit) const {
    for (int32_t block = tile_starts[i / kTile]; block < tile_starts[i / kTile + 1]; ++block) {
      const auto field = [&](int which) SD_LAMBDA { return Row(block, which)[i % kTile]; };
      if (field(kSoftened) > 0) visit(partners[int64_t{block} * kTile + i % kTile], field);
    }
  }
};

// The bend about each vertex; see Structure::Bend. `centre_weight` is the sum of the bend's weights
// over the vertex's mass.
struct BendView {
  In<float> stiffness, rest, centre_weight;
  VectorOut moment;
};

// One Jacobi iteration over the links. If `bends` is set, it also computes the bending moments.
struct ProjectLinks {
  LinkTable table;
  WordsView positions;
  VectorOut correction;
  // Its arrays are null in a pass that leaves bending out.
  BendView bends;
  float substep;
  bool is_first, is_last;

  template <int W>
  SD_INLINE void operator()(Lanes<W> group_lanes) const {
    using Float = Wide<float, W>;
    using T = LinkTable;
    const Lanes<W> at{group_lanes.group, group_lanes.first, W};
    const Vec3<Wide<uint32_t, W>> own = {at.Load(positions.x), at.Load(positions.y),
                                         at.Load(positions.z)};
    const auto offset_of = [](Wide<uint32_t, W> words)
                               SD_LAMBDA { return Convert<float, W>(Convert<int32_t, W>(words)); };
    Vec3<Float> acceleration = {};
    Vec3<Float> curvature = {};
    table.ForEach(at, [&](int32_t block, Lanes<W> lanes, const auto& fetch) SD_LAMBDA {
      const Vec3<Float> offset = {offset_of(fetch(In<uint32_t>(positions.x)) - own.x),
                                  offset_of(fetch(In<uint32_t>(positions.y)) - own.y),
                                  offset_of(fetch(In<uint32_t>(positions.z)) - own.z)};
      const Float length = SqrtF(Max(Dot(offset, offset), Splat<W>(1)));
      Float change = (length - lanes.Load(table.Row(block, T::kLength))) *
                     lanes.Load(table.Row(block, T::kGain));
      if (!is_first || !is_last) {
        const Float before = is_first ? Float{} : lanes.Load(table.Row(block, T::kMultiplier));
        if (!is_first) {
          // Polyak's heavy-ball momentum, chosen to damp the slowest mode critically.
          const Float softening = lanes.Load(table.Row(block, T::kSoftened));
          const Float momentum_root = 1.0F - SqrtF(softening * 0.5F);
          change = Fma(lanes.Load(table.Row(block, T::kLastChange)), momentum_root * momentum_root,
                       (change - before * softening) * 0.5F);
        }
        lanes.Store(table.Row(block, T::kMultiplier), before + change);
        lanes.Store(table.Row(block, T::kLastChange), is_first ? Float{} : change);
      }
      acceleration = Fma(offset, change / length, acceleration);
      if (bends.centre_weight.data != nullptr)
        curvature = Fma(offset, lanes.Load(table.Row(block, T::kBendOut)), curvature);
    });
    at.Store(correction, Fma(acceleration, Splat<W>(substep * substep),
                             is_first ? Vec3<Float>{} : at.Load(correction)));
    if (bends.centre_weight.data == nullptr) return;
    const Float size = SqrtF(Max(Dot(curvature, curvature), Splat<W>(1e-6F)));
    at.Store(bends.moment,
             curvature * (at.Load(bends.stiffness) * (1.0F - at.Load(bends.rest) / size)));
  }
};

// Gives the next iteration its positions: the predictions plus the corrections so far.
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

// Applies the bending moments that ProjectLinks has computed.
struct ProjectBends {
  LinkTable table;
  BendView bends;
  // The substep times the time until the next bending pass.
  float seconds_squared;
  VectorOut correction;

  template <int W>
  SD_INLINE void operator()(Lanes<W> group_lanes) const {
    const Lanes<W> at{group_lanes.group, group_lanes.first, W};
    const VectorIn moment = bends.moment;
    auto sum = at.Load(moment) * at.Load(bends.centre_weight);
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
  VertexView structures;

  SD_INLINE void operator()(int32_t i) const {
    const Tether& tether = tethers[i];
    const Vec3d away = structures.predicted.Between(tether.anchor, tether.vertex) +
                       Cast<double>(structures.correction[tether.vertex]);
    if (Length(away) > tether.length)
      structures.Correct(tether.vertex, away * (tether.length / Length(away) - 1));
  }
};

// Lists, for each vertex, the most overstretched of its links that are past their tearing length.
struct FindTears {
  struct Tear {
    int32_t vertex, partner;
  };

  LinkTable table;
  VertexView structures;
  AppendView<Tear> tears;

  SD_INLINE void operator()(int32_t i) const {
    double max_excess = 1;
    constexpr int32_t kNoPartner = -1;
    int32_t found = kNoPartner;
    table.ForEachOf(i, [&](int32_t partner, const auto& field) SD_LAMBDA {
      if (field(LinkTable::kTearLength) == 0) return;
      const double excess = Length(structures.Between(i, partner)) / field(LinkTable::kTearLength);
      if (excess <= max_excess) return;
      max_excess = excess;
      found = partner;
    });
    if (found != kNoPartner) tears.Add({i, found});
  }
};

// Computes each vertex's change of velocity over a step, from the air and from the material's
// damping. It writes that to the corrections, which are unused between steps.
struct ApplyAirAndDamping {
  LinkTable table;
  VertexView structures;
  TriangleFans fans;
  bool has_air;
  Vec3d wind;
  double seconds;
  // The step's length, in units of the time in which a `damping` of 1 damps the finest wrinkles.
  float damping_step;

  SD_INLINE void operator()(int32_t i) const {
    const Material& material = structures.MaterialOf(i);
    const Vec3f own = structures.starts[i].velocity;
    Vec3f relative_velocity = {};
    int32_t last = i;
    table.ForEachOf(i, [&](int32_t partner, const auto& field) SD_LAMBDA {
      relative_velocity = Fma(structures.starts[partner].velocity - own, field(LinkTable::kDamping),
                              relative_velocity);
      last = partner;
    });
    const float rate = material.damping * damping_step;
    structures.correction.Set(i, relative_velocity * (rate / (1 + 2 * rate)));
    if (has_air && last != i)
      structures.Correct(i, AerodynamicChange(i, last, wind - Cast<double>(own)));
  }

 private:
  // Drag and lift are ρ · v² / 2 · area · cos θ times their coefficients, and lift has a further
  // factor of sin θ. θ is the angle between the flow and the normal. A strand's normal is the
  // component of the flow across it.
  SD_INLINE Vec3d AerodynamicChange(int32_t i, int32_t partner, const Vec3d& flow) const {
    const Vertex& vertex = structures.vertices[i];
    const Material& material = structures.MaterialOf(i);
    Vec3d normal = {};
    fans.ForEach(i, [&](int32_t b, int32_t c) SD_LAMBDA {
      normal += Cross(structures.Between(i, b), structures.Between(i, c));
    });
    if (material.kind == Material::Kind::kStrands) {
      const Vec3d along = DirectionOr(structures.Between(i, partner), {});
      normal = flow - along * Dot(flow, along);
    }
    normal = DirectionOr(normal, {});
    const Vec3d direction = DirectionOr(flow, {});
    const double cosine = Dot(normal, direction);
    const double rate =
        kAirDensity / 2 * Length(flow) * vertex.area * vertex.inverse_mass * seconds;
    const Vec3d coefficients = direction * (material.drag * Abs(cosine)) +
                               (normal - direction * cosine) * (material.lift * cosine);
    return coefficients * (Length(flow) * rate / (1 + rate * Max(material.drag, material.lift)));
  }
};

}  // namespace spindrift

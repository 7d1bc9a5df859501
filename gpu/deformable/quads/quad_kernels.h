// The substep kernels of quads: their contacts with each other, their area constraint and their rim
// particles. Their edges and diagonals are links, which cloth/link_kernels.h projects.
#pragma once

#include "gpu/deformable/quads/quad_view.h"
#include "gpu/device/transpose.h"
#include "gpu/model/solid_attributes.h"

namespace spindrift {

// The predicted corners and velocities of one quad in each lane.
template <int W>
struct PredictedQuads {
  using Float = Wide<float, W>;
  using Words = Vec2<Wide<uint32_t, W>>;

  // The low words of the corners' predicted positions.
  Words words[4];
  QuadCorners<W> velocities;

  SD_INLINE PredictedQuads(const VertexView& structures, Wide<int32_t, W> firsts) {
    Transposed<CornerForces, W> predicted, velocity;
    predicted.GatherFours(In<uint32_t>(structures.predicted.x),
                          In<uint32_t>(structures.predicted.y), firsts);
    velocity.GatherFours(In<float>(structures.velocity.x), In<float>(structures.velocity.y),
                         firsts);
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      words[i] = {Convert<uint32_t, W>(BitsOf(predicted.words[i])),
                  Convert<uint32_t, W>(BitsOf(predicted.words[4 + i]))};
      velocities.corners[i] = {velocity.words[i], velocity.words[4 + i]};
    }
  }

  // In position units.
  static SD_INLINE Vec2<Float> Between(const Words& from, const Words& to) {
    return {Convert<float, W>(Convert<int32_t, W>(to.x - from.x)),
            Convert<float, W>(Convert<int32_t, W>(to.y - from.y))};
  }

  // The corners at the start of the substep, in metres from `origin`.
  SD_INLINE QuadCorners<W> From(const Words& origin, const QuadView& view) const {
    const Float unit = Splat<W>(static_cast<float>(view.structures.scale.unit()));
    QuadCorners<W> result;
    SD_UNROLL
    for (int i = 0; i < 4; ++i)
      result.corners[i] =
          Fma(velocities[i], Splat<W>(-view.settings.substep), Between(origin, words[i]) * unit);
    return result;
  }
};

// Evaluates the contact law at each pair's two points, and writes the forces on the corners.
struct SolveQuadContacts {
  QuadView view;
  QuadPairs pairs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Point = Vec2<Float>;
    using P = QuadPairs;
    const PredictedQuads<W> first(view.structures, BitsOf(at.Load(pairs[P::kFirst])));
    const PredictedQuads<W> second(view.structures, BitsOf(at.Load(pairs[P::kSecond])));
    const QuadManifold<W> manifold(first.From(first.words[0], view),
                                   second.From(first.words[0], view), view.bias());
    const Float slack = at.Load(pairs[P::kSlack]);
    const auto touches = manifold.gap + slack < 0.0F;
    // The total force on the first quad, and for each quad the part of it that acts on the far end
    // of the touching edge.
    Point total = {}, on_far_end[2] = {};
    SD_UNROLL
    for (int point = 0; point < 2; ++point) {
      Point spring = {};
      Float relaxation = {};
      if (AnyBelow(manifold.gap + slack, 0)) {
        const auto velocity = [&](const PredictedQuads<W>& quads, int side) SD_LAMBDA {
          const Point from = quads.velocities.At(manifold.edges[side]);
          return Fma(quads.velocities.At(manifold.edges[side] + 1) - from,
                     manifold.fractions[point][side], from);
        };
        const Float gap = manifold.gaps[point] + slack;
        relaxation = at.Load(pairs[P::kRelaxation + point]);
        relaxation += (Max(-gap, Float{}) * kQuadRelaxationFraction - relaxation) *
                      (view.settings.substep * view.settings.recovery_speed /
                       view.settings.spacing * kQuadRelaxationRate);
        Contact<Float> contact{
            at.Load(pairs[P::kStiffness]),
            at.Load(pairs[P::kDamping]),
            at.Load(pairs[P::kFriction]),
            at.Load(pairs[P::kStaticFriction]),
            {},
            {at.Load(pairs[P::kSpringX + point]), at.Load(pairs[P::kSpringY + point]), {}}};
        const Vec3<Float> force =
            contact.template Advance<W>(view.settings, manifold.normal.InSpace(), gap + relaxation,
                                        (velocity(second, 1) - velocity(first, 0)).InSpace());
        const Point flat = {force.x, force.y};
        total = total + flat;
        on_far_end[0] = Fma(flat, manifold.fractions[point][0], on_far_end[0]);
        on_far_end[1] = Fma(flat, manifold.fractions[point][1], on_far_end[1]);
        spring = Select(touches, Point{contact.spring.x, contact.spring.y}, spring);
      }
      at.Store(pairs[P::kRelaxation + point], touches ? relaxation : Float{});
      at.Store(pairs[P::kSpringX + point], spring.x);
      at.Store(pairs[P::kSpringY + point], spring.y);
    }
    const Wide<int32_t, W> none = Wide<int32_t, W>{} + kNoEdge;
    StoreForces(at, 0, touches ? manifold.edges[0] : none, total - on_far_end[0], on_far_end[0]);
    StoreForces(at, 1, touches ? manifold.edges[1] : none, on_far_end[1] - total, -on_far_end[1]);
  }

 private:
  static constexpr int32_t kNoEdge = -1;

  template <int W>
  SD_INLINE void StoreForces(Lanes<W> at, int32_t side, Wide<int32_t, W> edge,
                             const Vec2<Wide<float, W>>& on_start,
                             const Vec2<Wide<float, W>>& on_end) const {
    Transposed<CornerForces, W> forces;
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      const auto force =
          Select(edge == i, on_start, Select(edge == (i + 3) % 4, on_end, Vec2<Wide<float, W>>{}));
      forces.words[i] = force.x;
      forces.words[4 + i] = force.y;
    }
    forces.Scatter(pairs.forces, at.Indices() * 2 + side, Splat<W>(1));
  }
};

// Gathers the forces on each quad. It adds to the corrections of the corners, and overwrites those
// of the rim particles.
struct ProjectQuads {
  QuadView view;
  QuadPairs pairs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Q = QuadView::Quad;
    Transposed<Q, W> quad;
    quad.Gather(view.quads, at.Indices());
    const Wide<int32_t, W> first = BitsOf(quad.words[Q::kFirst]);
    const PredictedQuads<W> predicted(view.structures, first);
    // The displacement, in position units, that a unit of acceleration causes in one substep.
    const float units_per_acceleration = view.settings.substep * view.settings.substep /
                                         static_cast<float>(view.structures.scale.unit());
    QuadCorners<W> forces = SumContactForces(at);
    AddAreaForces<W>(predicted.From(predicted.words[0], view), quad.words[Q::kArea],
                     quad.words[Q::kAreaStiffness], forces);
    Wide<int32_t, W> rim = BitsOf(quad.words[Q::kFirstRim]);
    SD_UNROLL
    for (int edge = 0; edge < 4; ++edge) {
      const Wide<int32_t, W> count = BitsOf(quad.words[Q::kRimCounts + edge % 2]);
      AttachRim(at, predicted, edge, rim, count,
                quad.words[Q::kRimMass] * (-1 / units_per_acceleration), forces);
      rim += count;
    }
    const VectorOut& correction = view.structures.correction;
    Transposed<CornerForces, W> before, inverse_masses;
    before.GatherFours(In<float>(correction.x), In<float>(correction.y), first);
    inverse_masses.GatherFours(view.inverse_masses, view.inverse_masses, first);
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Float gain = inverse_masses.words[i] * units_per_acceleration;
      before.words[i] = Fma(forces[i].x, gain, before.words[i]);
      before.words[4 + i] = Fma(forces[i].y, gain, before.words[4 + i]);
    }
    before.ScatterFours(correction.x, correction.y, first);
  }

 private:
  template <int W>
  SD_INLINE QuadCorners<W> SumContactForces(Lanes<W> at) const {
    Wide<int32_t, W> next = {}, remaining = {};
    // Idle lanes repeat the last quad and store its result too, so they must sum its pairs as well.
    for (int lane = 0; lane < W; ++lane) {
      const int32_t quad = at.first + Min(lane, at.count - 1);
      SetLane<W>(next, lane, pairs.FirstEnd(quad));
      SetLane<W>(remaining, lane, pairs.FirstEnd(quad + 1));
    }
    QuadCorners<W> sum = {};
    for (remaining -= next; AnyAbove<W>(remaining, 0); remaining -= 1, next += 1) {
      Transposed<CornerForces, W> each;
      each.Gather(pairs.forces,
                  Gather<W>(In<int32_t>(pairs.ends), remaining > 0 ? next : Wide<int32_t, W>{}));
      SD_UNROLL
      for (int i = 0; i < 4; ++i)
        sum.corners[i] = Select(
            remaining > 0, sum[i] + Vec2<Wide<float, W>>{each.words[i], each.words[4 + i]}, sum[i]);
    }
    return sum;
  }

  // Pushes the corners outwards while the quad has less than its rest area, so that it cannot
  // invert.
  template <int W>
  SD_INLINE void AddAreaForces(const QuadCorners<W>& own, Wide<float, W> area,
                               Wide<float, W> area_stiffness, QuadCorners<W>& forces) const {
    const Wide<float, W> area_deficit = area - Dot(own[2] - own[0], (own[3] - own[1]).Right());
    const Wide<float, W> pressure =
        Max(area_deficit, Wide<float, W>{}) * area_stiffness *
        (kQuadAreaStiffness / (view.settings.longest_substep * view.settings.longest_substep));
    SD_UNROLL
    for (int i = 0; i < 4; ++i)
      forces.corners[i] = Fma((own[i + 1] - own[i + 3]).Right(), pressure, forces[i]);
  }

  // Rim particles collide with other materials on the quad's behalf. This moves each towards its
  // point on the edge, and applies the reaction to the corners. `reaction` is the factor from a rim
  // particle's correction to the force on the quad.
  template <int W>
  SD_INLINE void AttachRim(Lanes<W> at, const PredictedQuads<W>& quad, int edge,
                           Wide<int32_t, W> first, Wide<int32_t, W> count, Wide<float, W> reaction,
                           QuadCorners<W>& forces) const {
    using Float = Wide<float, W>;
    const VertexView& structures = view.structures;
    const auto along = quad.Between(quad.words[edge], quad.words[(edge + 1) % 4]);
    const Float each = 1.0F / Convert<float, W>(count + 1);
    Vec2<Float> total = {}, on_far_end = {};
    for (int32_t n = 0; AnyAbove<W>(count, n); ++n) {
      const Wide<int32_t, W> rim = count > n ? first + n : Wide<int32_t, W>{};
      const Float fraction = each * static_cast<float>(n + 1);
      const auto change = Fma(along, fraction,
                              quad.Between({Gather<W>(In<uint32_t>(structures.predicted.x), rim),
                                            Gather<W>(In<uint32_t>(structures.predicted.y), rim)},
                                           quad.words[edge])) *
                          Splat<W>(kQuadRimStiffness);
      at.Scatter(structures.correction.x, count > n ? rim : kNoVertexSlot, change.x);
      at.Scatter(structures.correction.y, count > n ? rim : kNoVertexSlot, change.y);
      total = Select(count > n, total + change, total);
      on_far_end = Select(count > n, Fma(change, fraction, on_far_end), on_far_end);
    }
    forces.corners[edge] = Fma(total - on_far_end, reaction, forces[edge]);
    forces.corners[(edge + 1) % 4] = Fma(on_far_end, reaction, forces[edge + 1]);
  }
};

}  // namespace spindrift

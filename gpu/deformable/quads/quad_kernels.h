// A substep of quads against each other, and of their rims. Their edges and diagonals are links.
#pragma once

#include "gpu/deformable/quads/quad_view.h"
#include "gpu/device/transpose.h"

namespace spindrift {

// Quads as a substep finds them.
template <int W>
struct MovingQuads {
  using Float = Wide<float, W>;
  using Words = Vec2<Wide<uint32_t, W>>;

  // Of the predictions.
  Words words[4];
  Outline<W> velocities;

  SD_INLINE MovingQuads(const VertexView& home, Wide<int32_t, W> firsts) {
    Transposed<CornerForces, W> predicted, moving;
    predicted.GatherFours(In<uint32_t>(home.predicted.x), In<uint32_t>(home.predicted.y), firsts);
    moving.GatherFours(In<float>(home.velocity.x), In<float>(home.velocity.y), firsts);
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      words[i] = {Convert<uint32_t, W>(BitsOf(predicted.words[i])),
                  Convert<uint32_t, W>(BitsOf(predicted.words[4 + i]))};
      velocities.corners[i] = {moving.words[i], moving.words[4 + i]};
    }
  }

  // In position units.
  static SD_INLINE Vec2<Float> Between(const Words& from, const Words& to) {
    return {Convert<float, W>(Convert<int32_t, W>(to.x - from.x)),
            Convert<float, W>(Convert<int32_t, W>(to.y - from.y))};
  }

  // At the substep's start, in metres.
  SD_INLINE Outline<W> From(const Words& origin, const QuadView& view) const {
    const Float unit = Splat<W>(static_cast<float>(view.home.scale.unit()));
    Outline<W> outline;
    SD_UNROLL
    for (int i = 0; i < 4; ++i)
      outline.corners[i] =
          Fma(velocities[i], Splat<W>(-view.rules.substep), Between(origin, words[i]) * unit);
    return outline;
  }
};

// Launched on the pairs.
struct TouchQuads {
  QuadView view;
  QuadPairs pairs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Point = Vec2<Float>;
    using P = QuadPairs;
    const MovingQuads<W> first(view.home, BitsOf(at.Load(pairs[P::kFirst])));
    const MovingQuads<W> second(view.home, BitsOf(at.Load(pairs[P::kSecond])));
    const Overlap<W> overlap(first.From(first.words[0], view), second.From(first.words[0], view),
                             view.bias());
    const Float slack = at.Load(pairs[P::kSlack]);
    const auto touches = overlap.gap + slack < 0.0F;
    // On each quad: all of the force, and the part that the end of its edge takes.
    Point whole = {}, later[2] = {};
    SD_UNROLL
    for (int point = 0; point < 2; ++point) {
      Point spring = {};
      Float give = {};
      if (AnyBelow(overlap.gap + slack, 0)) {
        const auto velocity = [&](const MovingQuads<W>& quads, int side) SD_LAMBDA {
          const Point from = quads.velocities.At(overlap.edges[side]);
          return Fma(quads.velocities.At(overlap.edges[side] + 1) - from,
                     overlap.shares[point][side], from);
        };
        const Float gap = overlap.gaps[point] + slack;
        give = at.Load(pairs[P::kGive + point]);
        give += (Max(-gap, Float{}) * 0.7F - give) *
                (view.rules.substep * view.rules.recovery_speed / view.rules.spacing * kGiveRate);
        Contact<Float> contact{
            at.Load(pairs[P::kStiffness]),
            at.Load(pairs[P::kDamping]),
            at.Load(pairs[P::kFriction]),
            at.Load(pairs[P::kStaticFriction]),
            {},
            {at.Load(pairs[P::kSpringX + point]), at.Load(pairs[P::kSpringY + point]), {}}};
        const Vec3<Float> force =
            contact.template Advance<W>(view.rules, overlap.normal.InSpace(), gap + give,
                                        (velocity(second, 1) - velocity(first, 0)).InSpace());
        const Point flat = {force.x, force.y};
        whole = whole + flat;
        later[0] = Fma(flat, overlap.shares[point][0], later[0]);
        later[1] = Fma(flat, overlap.shares[point][1], later[1]);
        spring = Select(touches, Point{contact.spring.x, contact.spring.y}, spring);
      }
      at.Store(pairs[P::kGive + point], touches ? give : Float{});
      at.Store(pairs[P::kSpringX + point], spring.x);
      at.Store(pairs[P::kSpringY + point], spring.y);
    }
    const Wide<int32_t, W> none = Wide<int32_t, W>{} + kNoEdge;
    Put(at, 0, touches ? overlap.edges[0] : none, whole - later[0], later[0]);
    Put(at, 1, touches ? overlap.edges[1] : none, later[1] - whole, -later[1]);
  }

 private:
  // In units of the rate at which slack is taken up: about one in three falls through a spacing.
  static constexpr float kGiveRate = 2;
  static constexpr int32_t kNoEdge = -1;

  template <int W>
  SD_INLINE void Put(Lanes<W> at, int32_t side, Wide<int32_t, W> edge,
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

// Launched on the quads. Adds to their corners' corrections, and sets their rims'.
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
    const MovingQuads<W> moving(view.home, first);
    const float reach =
        view.rules.substep * view.rules.substep / static_cast<float>(view.home.scale.unit());
    Outline<W> forces = FromPairs(at);
    KeepArea<W>(moving.From(moving.words[0], view), quad.words[Q::kArea], quad.words[Q::kFirmness],
                forces);
    Wide<int32_t, W> rim = BitsOf(quad.words[Q::kFirstRim]);
    SD_UNROLL
    for (int edge = 0; edge < 4; ++edge) {
      const Wide<int32_t, W> count = BitsOf(quad.words[Q::kRimCounts + edge % 2]);
      HoldRim(at, moving, edge, rim, count, quad.words[Q::kRimMass] * (-1 / reach), forces);
      rim += count;
    }
    const VectorOut& correction = view.home.correction;
    Transposed<CornerForces, W> before, inverse_masses;
    before.GatherFours(In<float>(correction.x), In<float>(correction.y), first);
    inverse_masses.GatherFours(view.inverse_masses, view.inverse_masses, first);
    SD_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Float gain = inverse_masses.words[i] * reach;
      before.words[i] = Fma(forces[i].x, gain, before.words[i]);
      before.words[4 + i] = Fma(forces[i].y, gain, before.words[4 + i]);
    }
    before.ScatterFours(correction.x, correction.y, first);
  }

 private:
  template <int W>
  SD_INLINE Outline<W> FromPairs(Lanes<W> at) const {
    Wide<int32_t, W> next = {}, left = {};
    // Idle lanes repeat the last quad, and store its result too, so they need its pairs.
    for (int lane = 0; lane < W; ++lane) {
      const int32_t quad = at.first + Min(lane, at.count - 1);
      SetLane<W>(next, lane, pairs.FirstEnd(quad));
      SetLane<W>(left, lane, pairs.FirstEnd(quad + 1));
    }
    Outline<W> sum = {};
    for (left -= next; AnyAbove<W>(left, 0); left -= 1, next += 1) {
      Transposed<CornerForces, W> each;
      each.Gather(pairs.forces,
                  Gather<W>(In<int32_t>(pairs.ends), left > 0 ? next : Wide<int32_t, W>{}));
      SD_UNROLL
      for (int i = 0; i < 4; ++i)
        sum.corners[i] = Select(
            left > 0, sum[i] + Vec2<Wide<float, W>>{each.words[i], each.words[4 + i]}, sum[i]);
    }
    return sum;
  }

  // Links alone would be content with the quad's mirror image.
  template <int W>
  SD_INLINE void KeepArea(const Outline<W>& own, Wide<float, W> area, Wide<float, W> firmness,
                          Outline<W>& forces) const {
    const Wide<float, W> lacking = area - Dot(own[2] - own[0], (own[3] - own[1]).Right());
    const Wide<float, W> pressure =
        Max(lacking, Wide<float, W>{}) * firmness *
        (0.05F / (view.rules.longest_substep * view.rules.longest_substep));
    SD_UNROLL
    for (int i = 0; i < 4; ++i)
      forces.corners[i] = Fma((own[i + 1] - own[i + 3]).Right(), pressure, forces[i]);
  }

  // Rim particles meet the other materials for the quad, and are drawn to their places on its
  // edges. `reaction` takes the correction of one to the force on the quad.
  template <int W>
  SD_INLINE void HoldRim(Lanes<W> at, const MovingQuads<W>& quad, int edge, Wide<int32_t, W> first,
                         Wide<int32_t, W> count, Wide<float, W> reaction,
                         Outline<W>& forces) const {
    using Float = Wide<float, W>;
    constexpr float kPull = 0.1F;
    const VertexView& home = view.home;
    const auto along = quad.Between(quad.words[edge], quad.words[(edge + 1) % 4]);
    const Float each = 1.0F / Convert<float, W>(count + 1);
    Vec2<Float> whole = {}, later = {};
    for (int32_t n = 0; AnyAbove<W>(count, n); ++n) {
      const Wide<int32_t, W> rim = count > n ? first + n : Wide<int32_t, W>{};
      const Float share = each * static_cast<float>(n + 1);
      const auto change = Fma(along, share,
                              quad.Between({Gather<W>(In<uint32_t>(home.predicted.x), rim),
                                            Gather<W>(In<uint32_t>(home.predicted.y), rim)},
                                           quad.words[edge])) *
                          Splat<W>(kPull);
      at.Scatter(home.correction.x, count > n ? rim : -1, change.x);
      at.Scatter(home.correction.y, count > n ? rim : -1, change.y);
      whole = Select(count > n, whole + change, whole);
      later = Select(count > n, Fma(change, share, later), later);
    }
    forces.corners[edge] = Fma(whole - later, reaction, forces[edge]);
    forces.corners[(edge + 1) % 4] = Fma(later, reaction, forces[edge + 1]);
  }
};

}  // namespace spindrift

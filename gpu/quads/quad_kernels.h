// Quads against each other, and their rims. Their edges and diagonals are links.
#pragma once

#include "gpu/contact/contact_law.h"
#include "gpu/quads/overlap.h"
#include "gpu/solid/home_view.h"

namespace spindrift {

struct QuadView {
  struct Quad {
    int32_t first;
    int32_t first_rim;
    int32_t rim_counts[2];
    float area;
    float shortest_side;
    // Its longer diagonal.
    float span;
  };
  // Both quads have a copy, as the earlier of them sees it.
  struct Pair {
    int32_t other;
    float slack;
    Vec3f springs[2];
    // Each point gives way, slowly, by a part of its overlap. That damps the sway of a tall stack,
    // which is too slow for any damper that a substep could take.
    float give[2];
  };

  HomeView home;
  In<Quad> quads;
  ContactRules rules;

  // At the start of the step, from a vertex.
  SD_INLINE Outline StartOf(int32_t quad, int32_t origin) const {
    Outline outline;
    for (int i = 0; i < 4; ++i)
      outline.corners[i] = Cast<float>(home.Between(origin, quads[quad].first + i));
    return outline;
  }
};

// The broad phase: a grid whose cells are wider than any quad, in rows along x.
struct QuadGrid {
  int64_t cell_units;

  SD_INLINE uint64_t KeyOf(const QuadView& view, int32_t quad) const {
    const int32_t first = view.quads[quad].first;
    const Position centre =
        (view.home.starts[first].position + view.home.starts[first + 2].position) / 2;
    const Position cell = (centre + Position{1, 1, 1} * (kWorldCells << kCellBits)) / cell_units;
    return static_cast<uint64_t>((cell.y + 1) << 32 | (cell.x + 1));
  }
};

struct KeyQuads {
  QuadView view;
  QuadGrid grid;
  Out<uint64_t> keys;
  Out<int32_t> numbers;

  SD_INLINE void operator()(int32_t i) const {
    keys.Set(i, grid.KeyOf(view, i));
    numbers.Set(i, i);
  }
};

// Counts each quad's pairs where `pairs` is null, and otherwise lists them.
struct FindQuadPairs {
  QuadView view;
  QuadGrid grid;
  In<uint64_t> keys;
  In<int32_t> numbers;
  int32_t count;
  In<QuadMemory> memories;
  Out<int64_t> offsets;
  Out<QuadView::Pair> pairs;

  SD_INLINE void operator()(int32_t i) const {
    int64_t next = pairs.data == nullptr ? 0 : offsets[i];
    const uint64_t corner = grid.KeyOf(view, i) - (uint64_t{1} << 32 | 1U);
    for (uint64_t row = 0; row < 3; ++row) {
      const uint64_t first = corner + (row << 32);
      for (int32_t n = LowerBound(keys, count, first); n < count && keys[n] < first + 3; ++n) {
        const int32_t j = numbers[n];
        const float gap = GapBetween(Min(i, j), Max(i, j));
        if (gap > 1e29F) continue;
        if (pairs.data != nullptr) pairs.Set(next, PairOf(i, j, gap));
        ++next;
      }
    }
    if (pairs.data == nullptr) offsets.Set(i, next);
  }

 private:
  // Infinite for two that cannot meet in this step.
  SD_INLINE float GapBetween(int32_t a, int32_t b) const {
    const int32_t origin = view.quads[a].first;
    const uint32_t ignored =
        view.home.MatterOf(origin).ignores & view.home.MatterOf(view.quads[b].first).bits;
    if (a == b || (ignored & ~Matter::kQuadsBit) != 0) return 1e30F;
    const Vec3d apart = view.home.Between(origin, view.quads[b].first) +
                        view.home.Between(origin + 2, view.quads[b].first + 2);
    if (Length(apart) > 1.2 * (view.quads[a].span + view.quads[b].span) + 2 * view.rules.spacing)
      return 1e30F;
    const Outline first = view.StartOf(a, origin);
    const Outline second = view.StartOf(b, origin);
    const float gap = Max(Parting(first, second).gap, Parting(second, first).gap);
    // The step lets neither go farther than half a spacing.
    return gap < view.rules.spacing ? gap : 1e30F;
  }

  SD_INLINE QuadView::Pair PairOf(int32_t i, int32_t j, float gap) const {
    const uint32_t key = view.home.vertices[view.quads[Max(i, j)].first].key;
    for (const QuadMemory::Slot& slot : memories[Min(i, j)].slots) {
      if (slot.key != key) continue;
      const int32_t origin = view.quads[Min(i, j)].first;
      const Overlap overlap(view.StartOf(Min(i, j), origin), view.StartOf(Max(i, j), origin),
                            view.rules.spacing / 100);
      const Vec3f spring = Vec3f{-overlap.normal.y, overlap.normal.x, 0} *
                           (overlap.is_swapped ? -slot.spring : slot.spring);
      // It is shared out again among the points that touch.
      const float share = Max(overlap.gaps[0], overlap.gaps[1]) < 0 ? 0.5F : 1;
      return {j,
              view.rules.Slack(true, slot.slack, gap, false),
              {spring * share, spring * share},
              {slot.give[0], slot.give[1]}};
    }
    return {j, view.rules.Slack(false, 0, gap, true), {}, {}};
  }
};

struct ProjectQuads {
  QuadView view;
  In<int64_t> offsets;
  Out<QuadView::Pair> pairs;

  SD_INLINE void operator()(int32_t i) const {
    const QuadView::Quad& quad = view.quads[i];
    Vec3f forces[4] = {};
    for (int64_t n = offsets[i]; n < offsets[i + 1]; ++n) {
      QuadView::Pair pair = pairs[n];
      Touch(i, pair, forces);
      pairs.Set(n, pair);
    }
    KeepArea(quad, forces);
    const float seconds_squared = view.rules.substep * view.rules.substep;
    const auto unit = static_cast<float>(view.home.scale.unit());
    HoldRim(quad, unit / seconds_squared, forces);
    for (int corner = 0; corner < 4; ++corner) {
      const float reach =
          view.home.vertices[quad.first + corner].inverse_mass * seconds_squared / unit;
      view.home.Correct(quad.first + corner, Cast<double>(forces[corner] * reach));
    }
  }

 private:
  // In units of the rate at which slack is taken up: about one in three falls through a spacing.
  static constexpr float kGiveRate = 2;

  // Where the substep found it, from a vertex's prediction.
  SD_INLINE Outline OutlineOf(int32_t first, int32_t origin) const {
    Outline outline;
    for (int i = 0; i < 4; ++i) {
      outline.corners[i] =
          Fma(view.home.velocity[first + i], -view.rules.substep,
              Cast<float>(view.home.predicted.Between(origin, first + i) * view.home.scale.unit()));
    }
    return outline;
  }

  SD_INLINE void Touch(int32_t i, QuadView::Pair& pair, Vec3f* forces) const {
    const int32_t firsts[] = {view.quads[Min(i, pair.other)].first,
                              view.quads[Max(i, pair.other)].first};
    const Overlap overlap(OutlineOf(firsts[0], firsts[0]), OutlineOf(firsts[1], firsts[0]),
                          view.rules.spacing / 100);
    if (overlap.gap + pair.slack >= 0) {
      pair = {pair.other, pair.slack, {}, {}};
      return;
    }
    const Vertex& a = view.home.vertices[firsts[0]];
    const Vertex& b = view.home.vertices[firsts[1]];
    const Matter& of_a = view.home.matters[a.object];
    const Matter& of_b = view.home.matters[b.object];
    const float per_second = 1 / view.rules.longest_substep;
    const float mass = kContactShare * a.mass * b.mass / (a.mass + b.mass);
    // Each of these is by the reference edge, then the other; `side` picks out a quad's.
    const int side_of_first = overlap.is_swapped ? 1 : 0;
    for (int point = 0; point < 2; ++point) {
      const auto velocity = [&](int side) SD_LAMBDA {
        const int32_t first = firsts[side ^ side_of_first];
        const Vec3f from = view.home.velocity[first + overlap.edges[side]];
        return Fma(view.home.velocity[first + (overlap.edges[side] + 1) % 4] - from,
                   overlap.shares[point][side], from);
      };
      // The springs keep their places along the edge when the reference changes sides.
      Vec3f& spring = pair.springs[point ^ side_of_first];
      float& give = pair.give[point ^ side_of_first];
      const float gap = overlap.gaps[point] + pair.slack;
      give += (0.7F * Max(-gap, 0.0F) - give) * view.rules.substep *
              (view.rules.recovery_speed / view.rules.spacing) * kGiveRate;
      Contact<float> contact{kContactStiffness * mass * per_second * per_second,
                             kContactDamping * mass * per_second,
                             Root(of_a.friction * of_b.friction),
                             Root(of_a.static_friction * of_b.static_friction),
                             0,
                             spring};
      const Vec3f force =
          contact.Advance<1>(view.rules, overlap.is_swapped ? -overlap.normal : overlap.normal,
                             gap + give, velocity(1 - side_of_first) - velocity(side_of_first));
      spring = contact.spring;
      const int side = i < pair.other ? side_of_first : 1 - side_of_first;
      const Vec3f own = i < pair.other ? force : -force;
      forces[overlap.edges[side]] += own * (1 - overlap.shares[point][side]);
      forces[(overlap.edges[side] + 1) % 4] += own * overlap.shares[point][side];
    }
  }

  // Links alone would be content with the quad's mirror image.
  SD_INLINE void KeepArea(const QuadView::Quad& quad, Vec3f* forces) const {
    const Outline own = OutlineOf(quad.first, quad.first);
    const Vec3f diagonals[] = {own[2] - own[0], own[3] - own[1]};
    const float lacking =
        quad.area / 2 - (diagonals[0].x * diagonals[1].y - diagonals[0].y * diagonals[1].x) / 2;
    if (lacking <= 0) return;
    const float longest_side = quad.area / quad.shortest_side;
    const float pressure =
        0.1F * lacking * view.home.vertices[quad.first].mass /
        (longest_side * longest_side * view.rules.longest_substep * view.rules.longest_substep);
    for (int corner = 0; corner < 4; ++corner) {
      const Vec3f across = own[corner + 1] - own[corner + 3];
      forces[corner] += Vec3f{across.y, -across.x, 0} * pressure;
    }
  }

  // Rim particles meet the other materials for the quad, and are drawn to their places on its
  // edges.
  SD_INLINE void HoldRim(const QuadView::Quad& quad, float to_acceleration, Vec3f* forces) const {
    constexpr double kPull = 0.1;
    int32_t rim = quad.first_rim;
    for (int edge = 0; edge < 4; ++edge) {
      const int32_t count = quad.rim_counts[edge % 2];
      for (int32_t n = 1; n <= count; ++n, ++rim) {
        const float share = static_cast<float>(n) / static_cast<float>(count + 1);
        const Vec3d change =
            Mix(view.home.predicted.Between(rim, quad.first + edge),
                view.home.predicted.Between(rim, quad.first + (edge + 1) % 4), share) *
            kPull;
        view.home.Correct(rim, change);
        const Vec3f force = Cast<float>(change) * (-view.home.vertices[rim].mass * to_acceleration);
        forces[edge] += force * (1 - share);
        forces[(edge + 1) % 4] += force * share;
      }
    }
  }
};

struct RememberQuadPairs {
  QuadView view;
  In<int64_t> offsets;
  In<QuadView::Pair> pairs;
  Out<QuadMemory> memories;

  SD_INLINE void operator()(int32_t i) const {
    QuadMemory memory;
    int count = 0;
    for (int64_t n = offsets[i]; n < offsets[i + 1] && count < QuadMemory::kSlots; ++n) {
      const QuadView::Pair& pair = pairs[n];
      if (pair.other < i) continue;
      const int32_t origin = view.quads[i].first;
      const Overlap overlap(view.StartOf(i, origin), view.StartOf(pair.other, origin),
                            view.rules.spacing / 100);
      const float spring =
          Dot(pair.springs[0] + pair.springs[1], {-overlap.normal.y, overlap.normal.x, 0});
      memory.slots[count++] = {view.home.vertices[view.quads[pair.other].first].key,
                               overlap.is_swapped ? -spring : spring,
                               pair.slack,
                               {pair.give[0], pair.give[1]}};
    }
    memories.Set(i, memory);
  }
};

}  // namespace spindrift

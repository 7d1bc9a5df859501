// Finds the pairs of quads that may touch within a step, and saves their contact history after it.
#pragma once

#include "gpu/deformable/quads/quad_view.h"

namespace spindrift {

// The broad phase: a uniform grid whose cells are wider than any quad. Keys sort it in rows along
// x.
struct QuadGrid {
  int64_t cell_units;

  SD_INLINE uint64_t KeyOf(const QuadView& view, int32_t quad) const {
    const int32_t first = view.quads[quad].first;
    const Position centre =
        (view.structures.starts[first].position + view.structures.starts[first + 2].position) / 2;
    const Position cell = (centre + Position{1, 1, 1} * (kWorldCells << kCellBits)) / cell_units;
    return static_cast<uint64_t>((cell.y + 1) << 32 | (cell.x + 1));
  }
};

struct MakeQuadKeys {
  QuadView view;
  QuadGrid grid;
  Out<uint64_t> keys;
  Out<int32_t> numbers;

  SD_INLINE void operator()(int32_t i) const {
    keys.Set(i, grid.KeyOf(view, i));
    numbers.Set(i, i);
  }
};

// Runs twice. If `counts` is set, it counts each quad's pairs. Otherwise it lists them, and writes
// the other quad's index to each entry of QuadPairs::ends, for NumberQuadEnds to replace.
struct FindQuadPairs {
  QuadView view;
  QuadGrid grid;
  In<uint64_t> keys;
  In<int32_t> numbers;
  int32_t count;
  In<QuadContactHistory> histories;
  Out<int64_t> counts;
  QuadPairs pairs;

  SD_INLINE void operator()(int32_t i) const {
    const bool is_listing = counts.data == nullptr;
    int32_t end = is_listing ? pairs.FirstEnd(i) : 0;
    int32_t pair = is_listing ? pairs.FirstPair(i) : 0;
    const uint64_t corner = grid.KeyOf(view, i) - (uint64_t{1} << 32 | 1U);
    for (uint64_t row = 0; row < 3; ++row) {
      const uint64_t first = corner + (row << 32);
      for (int32_t n = LowerBound(keys, count, first); n < count && keys[n] < first + 3; ++n) {
        const int32_t j = numbers[n];
        if (!MayTouch(Min(i, j), Max(i, j))) continue;
        if (is_listing) pairs.ends.Set(end, j);
        if (is_listing && i < j) Fill(pair, i, j);
        ++end;
        pair += i < j ? 1 : 0;
      }
    }
    if (!is_listing) counts.Set(i, JoinWords(end, pair));
  }

 private:
  SD_INLINE bool MayTouch(int32_t a, int32_t b) const {
    const int32_t origin = view.quads[a].first;
    const uint32_t ignored = view.structures.MaterialOf(origin).ignores &
                             view.structures.MaterialOf(view.quads[b].first).bits;
    if (a == b || (ignored & ~Material::kQuadsBit) != 0) return false;
    const Vec3d twice_offset = view.structures.Between(origin, view.quads[b].first) +
                               view.structures.Between(origin + 2, view.quads[b].first + 2);
    if (Length(twice_offset) >
        kQuadStretchAllowance * (view.quads[a].diagonal + view.quads[b].diagonal) +
            2 * view.settings.spacing)
      return false;
    const QuadCorners<1> first = view.StartOf(a, origin);
    const QuadCorners<1> second = view.StartOf(b, origin);
    // Neither quad can travel more than half a spacing in a step.
    return EdgeSeparation<1>(first, second).gap < view.settings.spacing &&
           EdgeSeparation<1>(second, first).gap < view.settings.spacing;
  }

  SD_INLINE void Fill(int32_t pair, int32_t i, int32_t j) const {
    using P = QuadPairs;
    const auto set = [&](int field, float value) SD_LAMBDA { pairs[field].Set(pair, value); };
    const Vertex& a = view.structures.vertices[view.quads[i].first];
    const Vertex& b = view.structures.vertices[view.quads[j].first];
    const Contact<float> contact =
        SetUpContact(view.settings, view.structures.materials[a.object],
                     ContactPartner::OfParticle(view.structures.materials[b.object]),
                     kContactMassFraction * a.mass * b.mass / (a.mass + b.mass));
    set(P::kFirst, FloatOf(view.quads[i].first));
    set(P::kSecond, FloatOf(view.quads[j].first));
    set(P::kOther, FloatOf(j));
    set(P::kStiffness, contact.stiffness);
    set(P::kDamping, contact.damping);
    set(P::kFriction, contact.friction);
    set(P::kStaticFriction, contact.static_friction);

    QuadContactHistory::Slot before = {};
    for (const QuadContactHistory::Slot& slot : histories[i].slots)
      before = slot.key == b.key ? slot : before;
    const QuadManifold<1> manifold = view.ManifoldAtStart(i, j);
    set(P::kSlack, SetUpSlack(view.settings, {before.key != 0, {}, before.slack}, manifold.gap,
                              /*is_newborn=*/true));
    // The history has one friction force for the pair, which is divided among the points that
    // touch.
    const float fraction = Max(manifold.gaps[0], manifold.gaps[1]) < 0 ? 0.5F : 1.0F;
    const Vec2<float> spring = manifold.normal.Right() * (-before.spring * fraction);
    for (int point = 0; point < 2; ++point) {
      set(P::kRelaxation + point, before.relaxation[point]);
      set(P::kSpringX + point, spring.x);
      set(P::kSpringY + point, spring.y);
    }
  }
};

// Replaces the other quad's index in each entry of QuadPairs::ends with the entry's final value.
struct NumberQuadEnds {
  QuadPairs pairs;

  SD_INLINE void operator()(int32_t i) const {
    for (int32_t end = pairs.FirstEnd(i); end < pairs.FirstEnd(i + 1); ++end) {
      const int32_t j = pairs.ends[end];
      int32_t pair = pairs.FirstPair(Min(i, j));
      while (BitsOf(pairs[QuadPairs::kOther][pair]) != Max(i, j)) ++pair;
      pairs.ends.Set(end, 2 * pair + (i < j ? 0 : 1));
    }
  }
};

struct SaveQuadContactHistory {
  QuadView view;
  QuadPairs pairs;
  Out<QuadContactHistory> histories;

  SD_INLINE void operator()(int32_t i) const {
    using P = QuadPairs;
    QuadContactHistory history;
    const int32_t first = pairs.FirstPair(i);
    for (int32_t n = 0; n < Min(pairs.FirstPair(i + 1) - first, int{QuadContactHistory::kSlots});
         ++n) {
      const auto field = [&](int which) SD_LAMBDA { return pairs[which][first + n]; };
      const Vec2<float> spring = {field(P::kSpringX) + field(P::kSpringX + 1),
                                  field(P::kSpringY) + field(P::kSpringY + 1)};
      history.slots[n] = {
          view.structures.vertices[BitsOf(field(P::kSecond))].key,
          -Dot(spring, view.ManifoldAtStart(i, BitsOf(field(P::kOther))).normal.Right()),
          field(P::kSlack),
          {field(P::kRelaxation), field(P::kRelaxation + 1)}};
    }
    histories.Set(i, history);
  }
};

}  // namespace spindrift

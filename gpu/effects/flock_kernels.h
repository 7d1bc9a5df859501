// Reynolds's three flocking rules: separation, alignment and cohesion. The sums are integers, so
// the order of a flock's members does not matter.
#pragma once

#include "gpu/device/append_view.h"
#include "gpu/effects/field_sum.h"

namespace spindrift {

struct FlockMember {
  Position position;
  Vec3f velocity;
};

// A uniform grid whose cells are at least as wide as a member's radius of sight. Consecutive keys
// run along x.
struct FlockGrid {
  int64_t cell_units;

  SD_INLINE uint64_t KeyOf(const Position& p) const {
    const Position cell = (p + Position{1, 1, 1} * (kWorldCells << kCellBits)) / cell_units;
    return static_cast<uint64_t>((cell.z + 1) << 42 | (cell.y + 1) << 21 | (cell.x + 1));
  }
};

struct ListFlock {
  EffectView view;
  Selection selection;
  AppendView<FlockMember> members;

  SD_INLINE void operator()(int32_t i) const {
    if (view.Selects(selection, Lanes<1>{i, i, 1}) > 0)
      members.Add({view.position[i], view.velocity[i]});
  }
};

struct SteerFlock {
  EffectView view;
  Field field;
  FlockGrid grid;
  // Both arrays are sorted by key.
  In<uint64_t> keys;
  In<FlockMember> members;
  int32_t count;

  SD_INLINE void operator()(int32_t i) const {
    if (!(view.Selects(field.selection, Lanes<1>{i, i, 1}) > 0)) return;
    const Flocking& rules = field.flocking;
    const Position here = view.position[i];
    const Vec3d velocity = Cast<double>(view.velocity[i]);
    const Sums sums = SumNeighbors(here, velocity);
    const double seconds = view.machine.step_seconds;
    const auto from_centre =
        static_cast<float>(Length(view.scale.ToMetres(here) - Cast<double>(field.centre)));
    const double strength =
        field.magnitude * Functions<1>::Exp(-field.attenuation * from_centre) * seconds;
    // Both relaxations are implicit, and so cannot overshoot.
    const auto implicit_fraction = [](double rate) SD_LAMBDA { return rate / (1 + Abs(rate)); };
    Vec3d change = Cast<double>(sums.separation) * (rules.separation * strength / kQuanta);
    if (sums.others > 0) {
      const auto others = static_cast<double>(sums.others);
      change += Cast<double>(sums.velocity) *
                (implicit_fraction(rules.alignment * strength) / kQuanta / others);
      change += view.scale.ToMetres(sums.offset) * (rules.cohesion * strength / others);
    }
    if (rules.has_speed)
      change += (DirectionOr(velocity, {}) * rules.speed - velocity) * implicit_fraction(strength);
    view.velocity.Set(i, Cast<float>(velocity + change));
  }

 private:
  // The sums are fixed point, with this many steps to a unit. Each term is clamped first.
  static constexpr double kQuanta = 0x1p20;
  static constexpr double kMaxTerm = 1e6;

  // Sums over the other members in sight, relative to this particle.
  struct Sums {
    // The count starts below zero because the search finds the particle itself too.
    int64_t others = -1;
    Position offset = {};
    Vec3<int64_t> velocity = {}, separation = {};
  };

  static SD_INLINE Vec3<int64_t> Quantised(const Vec3d& v) {
    const Vec3d limit = {kMaxTerm, kMaxTerm, kMaxTerm};
    return Cast<int64_t>(Min(Max(v, -limit), limit) * kQuanta);
  }

  SD_INLINE Sums SumNeighbors(const Position& here, const Vec3d& velocity) const {
    const double radius = field.flocking.radius;
    const double gap = field.flocking.gap;
    Sums sums;
    const uint64_t corner = grid.KeyOf(here) - (uint64_t{1} << 42 | 1U << 21 | 1U);
    for (uint64_t row = 0; row < 9; ++row) {
      const uint64_t first = corner + (row / 3 << 42) + (row % 3 << 21);
      for (int32_t j = LowerBound(keys, count, first); j < count && keys[j] < first + 3; ++j) {
        const Position units = members[j].position - here;
        const Vec3d offset = view.scale.ToMetres(units);
        const double squared = Dot(offset, offset);
        if (squared >= radius * radius) continue;
        ++sums.others;
        sums.offset += units;
        sums.velocity += Quantised(Cast<double>(members[j].velocity) - velocity);
        if (squared > 0 && squared < gap * gap)
          sums.separation += Quantised(offset * (1 / gap - 1 / Sqrt(squared)));
      }
    }
    return sums;
  }
};

}  // namespace spindrift

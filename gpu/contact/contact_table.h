// A step's contacts. Both particles of a pair have their own copy, and the two stay exact
// opposites.
//
// Each tile of particles has a run of blocks: three for walls, then as many for pairs as its
// busiest particle needs. A block holds one contact of each particle, field by field.
#pragma once

#include "gpu/contact/contact_setup.h"
#include "gpu/device/kernel.h"

namespace spindrift {

inline constexpr int kMaxWallContacts = 3;

// One particle's contact, or those of W beside each other.
template <int W>
struct Slot {
  enum Field {
    kPartner,
    kStiffness,
    kDamping,
    kFriction,
    kStaticFriction,
    // The gap is the offset's length, or its part along the normal if there is one, less this.
    kDistance,
    kOffset,
    kSpring = kOffset + 3,
    kPull = kSpring + 3,
    kNormal,
    // A wall's velocity.
    kCarried = kNormal + 3,
    kSlack = kCarried + 3,
    // Zero where the partner is the one that remembers it.
    kKey,
    kFields
  };
  using Float = Wide<float, W>;

  float* block;
  Lanes<W> lanes;

  SD_INLINE Float operator[](int field) const { return lanes.Load(Row(field)); }
  SD_INLINE Vec3<Float> Vector(int field) const {
    return {(*this)[field], (*this)[field + 1], (*this)[field + 2]};
  }
  SD_INLINE void Set(int field, Float value) const { lanes.Store(Row(field), value); }
  SD_INLINE void Set(int field, const Vec3<Float>& value) const {
    lanes.Store(VectorOut{Row(field), Row(field + 1), Row(field + 2)}, value);
  }

  SD_INLINE Contact<Float> Load() const {
    return {(*this)[kStiffness],      (*this)[kDamping], (*this)[kFriction],
            (*this)[kStaticFriction], (*this)[kPull],    Vector(kSpring)};
  }
  SD_INLINE void Store(const Contact<Float>& contact) const {
    Set(kStiffness, contact.stiffness);
    Set(kDamping, contact.damping);
    Set(kFriction, contact.friction);
    Set(kStaticFriction, contact.static_friction);
    Set(kPull, contact.pull);
    Set(kSpring, contact.spring);
  }

 private:
  SD_INLINE Out<float> Row(int field) const { return {block + int64_t{field} * kTile}; }
};

struct ContactTable {
  static constexpr int64_t kBlockWords = int64_t{Slot<1>::kFields} * kTile;

  Out<float> blocks;
  In<int64_t> tile_starts;
  // The first particle's slot in its set.
  int32_t first;
  // By slot in the set.
  Out<int32_t> walls, pairs;

  // Pairs are numbered on from kMaxWallContacts.
  template <int W>
  SD_INLINE Slot<W> At(Lanes<W> at, int32_t number) const {
    const int32_t place = at.first - first;
    return {blocks.data + (tile_starts[place / kTile] + number) * kBlockWords,
            {0, place % kTile, at.count}};
  }
  SD_INLINE Slot<1> At(int32_t i, int32_t number) const { return At(Lanes<1>{i, i, 1}, number); }

  // Calls visit(slot, whether it is a wall's) on each of a particle's.
  template <class Visit>
  SD_INLINE void ForEach(int32_t i, const Visit& visit) const {
    for (int32_t n = 0; n < walls[i]; ++n) visit(At(i, n), true);
    for (int32_t n = 0; n < pairs[i]; ++n) visit(At(i, kMaxWallContacts + n), false);
  }

  // The sum of the forces, after a substep of `elapsed` at the velocities `moving`.
  template <int W>
  SD_INLINE Vec3<Wide<float, W>> Advance(Lanes<W> at, const ContactSettings& rules,
                                         const VectorIn& moving, float elapsed, bool has_normals,
                                         bool has_pull) const {
    using Vector = Vec3<Wide<float, W>>;
    using S = Slot<W>;
    const Vector own = at.Load(moving);
    Vector sum = {};
    const auto add = [&](const S& slot, auto is_used, const Vector& other,
                         bool with_normal) SD_LAMBDA {
      const Vector relative = other - own;
      const Vector offset = Fma(relative, Splat<W>(elapsed), slot.Vector(S::kOffset));
      slot.Set(S::kOffset, offset);
      Wide<float, W> reach = Root(Max(Dot(offset, offset), Splat<W>(1e-36F)));
      Vector normal = offset * (1.0F / reach);
      if (with_normal) {
        const Vector given = slot.Vector(S::kNormal);
        const auto is_given = Dot(given, given) > 0.0F;
        normal = Select(is_given, given, normal);
        reach = is_given ? Dot(offset, given) : reach;
      }
      Contact<Wide<float, W>> contact{slot[S::kStiffness],
                                      slot[S::kDamping],
                                      slot[S::kFriction],
                                      slot[S::kStaticFriction],
                                      has_pull ? slot[S::kPull] : Splat<W>(0),
                                      slot.Vector(S::kSpring)};
      const Vector force =
          contact.template Advance<W>(rules, normal, reach - slot[S::kDistance], relative);
      slot.Set(S::kSpring, contact.spring);
      sum = Select(is_used, sum + force, sum);
    };
    const auto wall_counts = at.Load(walls);
    for (int32_t n = 0; AnyAbove<W>(wall_counts, n); ++n) {
      const S slot = At(at, n);
      add(slot, wall_counts > n, slot.Vector(S::kCarried), true);
    }
    const auto pair_counts = at.Load(pairs);
    for (int32_t n = 0; AnyAbove<W>(pair_counts, n); ++n) {
      const S slot = At(at, kMaxWallContacts + n);
      const Wide<int32_t, W> partner =
          pair_counts > n ? BitsOf(slot[S::kPartner]) : Wide<int32_t, W>{} + at.first;
      add(slot, pair_counts > n, Gather<W>(moving, partner), has_normals);
    }
    return sum;
  }
};

}  // namespace spindrift

// The table of a step's contacts. Each particle of a pair has its own copy of the contact, and the
// two copies stay exact opposites, so forces are gathered and momentum is conserved.
//
// The layout suits SIMD lanes. Each tile of particles has consecutive blocks: kMaxWallContacts for
// colliders, then as many for pairs as any particle of the tile needs. A block holds one contact of
// each particle, as one row for each field.
#pragma once

#include "gpu/contact/contact_setup.h"
#include "gpu/device/kernel.h"

namespace spindrift {

inline constexpr int kMaxWallContacts = 3;

// Access to one contact of each of W consecutive particles.
template <int W>
struct Slot {
  enum Field {
    kPartner,
    kStiffness,
    kDamping,
    kFriction,
    kStaticFriction,
    // The separation at which the two touch. The gap is the offset's component along kNormal, or
    // its length if that normal is zero, minus this.
    kDistance,
    kOffset,
    kSpring = kOffset + 3,
    kAdhesion = kSpring + 3,
    kNormal,
    // A wall's velocity.
    kWallVelocity = kNormal + 3,
    kSlack = kWallVelocity + 3,
    // The key in the contact history, or zero if the partner's history stores this contact.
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
    return {(*this)[kStiffness],      (*this)[kDamping],  (*this)[kFriction],
            (*this)[kStaticFriction], (*this)[kAdhesion], Vector(kSpring)};
  }
  SD_INLINE void Store(const Contact<Float>& contact) const {
    Set(kStiffness, contact.stiffness);
    Set(kDamping, contact.damping);
    Set(kFriction, contact.friction);
    Set(kStaticFriction, contact.static_friction);
    Set(kAdhesion, contact.adhesion);
    Set(kSpring, contact.spring);
  }

 private:
  SD_INLINE Out<float> Row(int field) const { return {block + int64_t{field} * kTile}; }
};

struct ContactTable {
  static constexpr int64_t kBlockWords = int64_t{Slot<1>::kFields} * kTile;

  Out<float> blocks;
  In<int64_t> tile_starts;
  // The index in the particle set of the table's first particle.
  int32_t first;
  // Each particle's number of contacts of each kind, by its index in the set.
  Out<int32_t> walls, pairs;

  // Contacts with walls are numbered from 0, and those with particles from kMaxWallContacts.
  template <int W>
  SD_INLINE Slot<W> At(Lanes<W> at, int32_t number) const {
    const int32_t index = at.first - first;
    return {blocks.data + (tile_starts[index / kTile] + number) * kBlockWords,
            {0, index % kTile, at.count}};
  }
  SD_INLINE Slot<1> At(int32_t i, int32_t number) const { return At(Lanes<1>{i, i, 1}, number); }

  // Calls visit(slot, is_wall) on each contact of the particle `i`.
  template <class Visit>
  SD_INLINE void ForEach(int32_t i, const Visit& visit) const {
    for (int32_t n = 0; n < walls[i]; ++n) visit(At(i, n), true);
    for (int32_t n = 0; n < pairs[i]; ++n) visit(At(i, kMaxWallContacts + n), false);
  }

  // Advances each contact's offset by `elapsed` seconds at `velocities`, and returns the sum of the
  // contact forces on each particle.
  template <int W>
  SD_INLINE Vec3<Wide<float, W>> Advance(Lanes<W> at, const ContactSettings& settings,
                                         const VectorIn& velocities, float elapsed,
                                         bool has_normals, bool has_adhesion) const {
    using Vector = Vec3<Wide<float, W>>;
    using S = Slot<W>;
    const Vector own = at.Load(velocities);
    Vector sum = {};
    const auto add = [&](const S& slot, auto is_used, const Vector& other,
                         bool with_normal) SD_LAMBDA {
      const Vector relative = other - own;
      const Vector offset = Fma(relative, Splat<W>(elapsed), slot.Vector(S::kOffset));
      slot.Set(S::kOffset, offset);
      Wide<float, W> separation = SqrtF(Max(Dot(offset, offset), Splat<W>(1e-36F)));
      Vector normal = offset * (1.0F / separation);
      if (with_normal) {
        const Vector given = slot.Vector(S::kNormal);
        const auto is_given = Dot(given, given) > 0.0F;
        normal = Select(is_given, given, normal);
        separation = is_given ? Dot(offset, given) : separation;
      }
      Contact<Wide<float, W>> contact{slot[S::kStiffness],
                                      slot[S::kDamping],
                                      slot[S::kFriction],
                                      slot[S::kStaticFriction],
                                      has_adhesion ? slot[S::kAdhesion] : Splat<W>(0),
                                      slot.Vector(S::kSpring)};
      const Vector force =
          contact.template Advance<W>(settings, normal, separation - slot[S::kDistance], relative);
      slot.Set(S::kSpring, contact.spring);
      sum = Select(is_used, sum + force, sum);
    };
    const auto wall_counts = at.Load(walls);
    for (int32_t n = 0; AnyAbove<W>(wall_counts, n); ++n) {
      const S slot = At(at, n);
      add(slot, wall_counts > n, slot.Vector(S::kWallVelocity), true);
    }
    const auto pair_counts = at.Load(pairs);
    for (int32_t n = 0; AnyAbove<W>(pair_counts, n); ++n) {
      const S slot = At(at, kMaxWallContacts + n);
      const Wide<int32_t, W> partner =
          pair_counts > n ? BitsOf(slot[S::kPartner]) : Wide<int32_t, W>{} + at.first;
      add(slot, pair_counts > n, Gather<W>(velocities, partner), has_normals);
    }
    return sum;
  }
};

}  // namespace spindrift

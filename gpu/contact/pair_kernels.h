// Finds the pairs of particles that may touch within a step.
#pragma once

#include "gpu/contact/contact_geometry.h"
#include "gpu/math/random.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

struct PairSearch {
  ContactParticles members;
  NeighborView neighbors;
  LengthScale scale;

  // Calls visit(neighbour, 1 in the lanes that it may touch and 0 in the others).
  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    using Float = Wide<float, W>;
    using F = Functions<W>;
    const Own<W> own = Describe(at);
    const Vec3<Float> velocity = at.Load(members.moving);
    const auto travel = static_cast<float>(members.rules.seconds / scale.cell());
    neighbors.ForEachInRange(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Material& material = members.MaterialOf(other.slot);
      if ((own.all_ignore & material.bits) != 0) return;
      const Vec3<Float> relative = Splat<W>(members.moving[other.slot]) - velocity;
      const Float reach =
          Fma(F::Length(relative), F::Of(travel), Max(own.reach, F::Of(ReachOf(material))));
      Float near = other.distance_squared() < reach * reach ? other.falloff : F::Of(0);
      near = (own.ignores & static_cast<int32_t>(material.bits)) == 0 ? near : F::Of(0);
      if (const int32_t home = members.home[other.slot]; home >= 0) {
        const Vertex& vertex = members.vertices[home];
        const Vec3<Float> apart = Splat<W>(vertex.rest) - own.rest;
        const Float joined =
            Dot(apart, apart) < material.min_apart * material.min_apart ? F::Of(0) : near;
        near = own.part == vertex.part ? joined : near;
      }
      visit(other, near > 0.0F ? F::Of(1) : F::Of(0));
    });
  }

 private:
  template <int W>
  struct Own {
    Wide<int32_t, W> ignores = {}, part = {};
    Wide<float, W> reach = {};
    Vec3<Wide<float, W>> rest = {};
    uint32_t all_ignore = ~0U;
  };

  // In cells. Faces reach across the dimples of a lattice.
  SD_INLINE float ReachOf(const Material& material) const {
    const bool has_face =
        material.kind == Material::Kind::kSoftBody ||
        (material.kind == Material::Kind::kCloth && members.sheets.data != nullptr);
    return 0.5F * (has_face ? 1.75F
                            : 0.5F + kContactRange +
                                  (material.is_liquid() ? ContactParticles::kLiquidDepth : 0.5F));
  }

  template <int W>
  SD_INLINE Own<W> Describe(Lanes<W> at) const {
    Own<W> own;
    for (int lane = 0; lane < W; ++lane) {
      const int32_t i = at.first + Min(lane, at.count - 1);
      const Material& material = members.MaterialOf(i);
      own.all_ignore &= material.ignores;
      SetLane<W>(own.ignores, lane, static_cast<int32_t>(material.ignores));
      SetLane<W>(own.reach, lane, ReachOf(material));
      SetLane<W>(own.part, lane, -1);
      if (members.home[i] < 0) continue;
      const Vertex& vertex = members.vertices[members.home[i]];
      SetLane<W>(own.part, lane, vertex.part);
      SetLane<W>(own.rest.x, lane, vertex.rest.x);
      SetLane<W>(own.rest.y, lane, vertex.rest.y);
      SetLane<W>(own.rest.z, lane, vertex.rest.z);
    }
    return own;
  }
};

// Gives no fewer than ListPairs will find.
struct CountPairs {
  PairSearch search;
  Out<int32_t> pairs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    Wide<float, W> count = {};
    search.ForEach(at, [&](const Neighbor<W>&, Wide<float, W> near) SD_LAMBDA { count += near; });
    at.Store(pairs, Convert<int32_t, W>(count));
  }
};

struct SizeTiles {
  ContactParticles members;
  In<int32_t> pairs;
  Domain owned;
  Out<int64_t> blocks;

  SD_INLINE void operator()(int32_t tile) const {
    int32_t most = 0;
    for (int32_t i = owned.begin + tile * kTile;
         i < Min(owned.begin + (tile + 1) * kTile, owned.end); ++i) {
      if (pairs[i] > 0 || !members.MaterialOf(i).is_liquid())
        most = Max(most, kMaxWallContacts + pairs[i]);
    }
    blocks.Set(tile, most);
  }
};

struct ListPairs {
  PairSearch search;
  ContactTable table;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    if (!AnyBelow(Convert<float, W>(-at.Load(table.pairs)), 0)) return;
    int32_t counts[W] = {};
    const auto cell = static_cast<float>(search.scale.cell());
    search.ForEach(at, [&](const Neighbor<W>& other, Wide<float, W> near) SD_LAMBDA {
      for (uint32_t lanes = LanesBelow(-near, 0) & ((1U << at.count) - 1); lanes != 0;
           lanes &= lanes - 1) {
        const int lane = CountOnes((lanes - 1) & ~lanes);
        const int32_t i = at.first + lane;
        const Vec3f offset = {LaneOf<W>(other.offset.x, lane), LaneOf<W>(other.offset.y, lane),
                              LaneOf<W>(other.offset.z, lane)};
        if (i != other.slot &&
            Fill(i, other.slot, offset * cell, table.At(i, kMaxWallContacts + counts[lane])))
          ++counts[lane];
      }
    });
    for (int lane = 0; lane < at.count; ++lane) table.pairs.Set(at.first + lane, counts[lane]);
  }

 private:
  using S = Slot<1>;
  using Side = ContactParticles::Side;

  // Works from the side of the lower id, so that both get the same numbers.
  SD_INLINE bool Fill(int32_t i, int32_t j, Vec3f offset, const S& slot) const {
    const ContactParticles& m = search.members;
    const ContactSettings& rules = m.rules;
    const bool is_first = m.id[i] < m.id[j];
    const int32_t a = is_first ? i : j;
    const int32_t b = is_first ? j : i;
    const float sign = is_first ? 1 : -1;
    offset = offset * sign;
    if (offset == Vec3f{}) {
      const uint32_t hash = Stir(m.id.low[a], m.id.low[b]);
      offset = Vec3f{ToFraction<1>(hash) - 0.5F, 0.3F, ToFraction<1>(Scramble(hash)) - 0.5F} *
               (1e-4F * rules.spacing);
    }
    const Side sides[] = {m.SideOf(a), m.SideOf(b)};
    const ContactGeometry meeting = ContactGeometry::Of(m, sides[0], sides[1], offset);
    const Vec3f relative = m.moving[b] - m.moving[a];
    if (meeting.gap > kContactRange * rules.spacing + Root(Dot(relative, relative)) * rules.seconds)
      return false;

    // Each keeps about half of its contacts.
    const bool first_keeps = (Stir(m.id.low[a], m.id.low[b]) & 1) == 0;
    const uint32_t key = ContactKey(m.id[first_keeps ? b : a]);
    const ContactHistory before = m.memory.Find(first_keeps ? a : b, key);
    const bool is_young = Min(m.age[a], m.age[b]) <= rules.youth;
    // A particle that slides over a loaded cloth meets each new vertex deep, and must not sink by
    // that.
    const bool may_slacken = is_young || before.is_found ||
                             ContactGeometry::SheetBetween(sides[0], sides[1], offset) == Vec3f{};
    const float slack = may_slacken ? SetUpSlack(rules, before, meeting.gap, is_young) : 0;
    slot.Set(S::kPartner, FloatOf(j));
    slot.Set(S::kKey, FloatOf(first_keeps == is_first ? static_cast<int32_t>(key) : 0));
    slot.Set(S::kOffset, offset * sign);
    slot.Set(S::kNormal, meeting.normal * sign);
    slot.Set(S::kDistance, meeting.distance - slack);
    slot.Set(S::kSlack, slack);
    const float mass = sides[0].mass * sides[1].mass / (sides[0].mass + sides[1].mass) *
                       sides[0].patch * sides[1].patch;
    Contact<float> contact =
        SetUpContact(rules, m.MaterialOf(a), ContactPartner::OfParticle(m.MaterialOf(b)), mass);
    contact.spring = before.spring * (first_keeps == is_first ? 1.0F : -1.0F);
    slot.Store(contact);
    if (meeting.is_buried) SetParting(meeting.distance, slot);
    return true;
  }

  // Gives a contact the overlap at which its spring and its damper balance at a calm speed.
  SD_INLINE void SetParting(float distance, const S& slot) const {
    const ContactSettings& rules = search.members.rules;
    const bool is_rigid = slot[S::kStiffness] == kStiffnessPending;
    const float ratio =
        is_rigid ? kRigidDamping / kRigidStiffness : kContactDamping / kContactStiffness;
    slot.Set(S::kDistance, distance + 3 * rules.recovery_speed * rules.longest_substep * ratio);
    if (is_rigid) slot.Set(S::kDamping, 1);
    slot.Set(S::kFriction, 0);
    slot.Set(S::kStaticFriction, 0);
    slot.Set(S::kSlack, 0);
  }
};

}  // namespace spindrift

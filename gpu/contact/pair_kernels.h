// Finds the pairs of particles that may touch within a step, and sets up their contacts. The
// contacts are speculative: a pair is listed while there is still a gap that the step could close.
#pragma once

#include "gpu/contact/contact_geometry.h"
#include "gpu/math/random.h"
#include "gpu/model/tuning/flip.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

struct PairSearch {
  ContactParticles particles;
  NeighborView neighbors;
  LengthScale scale;

  // Calls visit(neighbour, mask) on each neighbour. The mask is 1 in the lanes whose particle may
  // touch the neighbour, and 0 in the others.
  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    using Float = Wide<float, W>;
    using F = Functions<W>;
    const LaneData<W> own = LoadLanes(at);
    const Vec3<Float> velocity = at.Load(particles.substep_velocity);
    const auto travel = static_cast<float>(particles.settings.seconds / scale.cell());
    neighbors.ForEachInRange(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Material& material = particles.MaterialOf(other.slot);
      if ((own.ignored_by_all & material.bits) != 0) return;
      const Vec3<Float> relative = Splat<W>(particles.substep_velocity[other.slot]) - velocity;
      const Float search_radius = Fma(F::Length(relative), F::Of(travel),
                                      Max(own.search_radius, F::Of(SearchRadiusOf(material))));
      Float mask =
          other.distance_squared() < search_radius * search_radius ? other.falloff : F::Of(0);
      mask = (own.ignores & static_cast<int32_t>(material.bits)) == 0 ? mask : F::Of(0);
      // An immersed strand or grain ignores liquids, but has no bit by which they could ignore it.
      mask = (own.bits & static_cast<int32_t>(material.ignores)) == 0 ? mask : F::Of(0);
      if (const int32_t vertex_slot = particles.vertex_slot[other.slot];
          vertex_slot != kNoVertexSlot) {
        const Vertex& vertex = particles.vertices[vertex_slot];
        const Vec3<Float> rest_offset = Splat<W>(vertex.rest) - own.rest;
        const Float same_part_mask =
            Dot(rest_offset, rest_offset) < material.min_rest_distance * material.min_rest_distance
                ? F::Of(0)
                : mask;
        mask = own.part == vertex.part ? same_part_mask : mask;
      }
      visit(other, mask > 0.0F ? F::Of(1) : F::Of(0));
    });
  }

 private:
  template <int W>
  // The data of the searching particles, one in each lane.
  struct LaneData {
    Wide<int32_t, W> bits = {}, ignores = {}, part = {};
    Wide<float, W> search_radius = {};
    Vec3<Wide<float, W>> rest = {};
    // The filter bits that every lane ignores.
    uint32_t ignored_by_all = ~0U;
  };

  // The search radius in cells, which are two spacings wide. A particle that acts as a face needs a
  // larger one, to span the hollows between the particles of a lattice.
  SD_INLINE float SearchRadiusOf(const Material& material) const {
    const bool has_face =
        material.kind == Material::Kind::kSoftBody ||
        (material.kind == Material::Kind::kCloth && particles.sheets.data != nullptr);
    return 0.5F * (has_face ? kFaceSearchRadius
                            : 0.5F + kContactRange + (material.is_liquid() ? kLiquidDepth : 0.5F));
  }

  template <int W>
  SD_INLINE LaneData<W> LoadLanes(Lanes<W> at) const {
    LaneData<W> own;
    for (int lane = 0; lane < W; ++lane) {
      const int32_t i = at.first + Min(lane, at.count - 1);
      const Material& material = particles.MaterialOf(i);
      own.ignored_by_all &= material.ignores;
      SetLane<W>(own.bits, lane, static_cast<int32_t>(material.bits));
      SetLane<W>(own.ignores, lane, static_cast<int32_t>(material.ignores));
      SetLane<W>(own.search_radius, lane, SearchRadiusOf(material));
      SetLane<W>(own.part, lane, ContactParticles::kNoPart);
      if (particles.vertex_slot[i] == kNoVertexSlot) continue;
      const Vertex& vertex = particles.vertices[particles.vertex_slot[i]];
      SetLane<W>(own.part, lane, vertex.part);
      SetLane<W>(own.rest.x, lane, vertex.rest.x);
      SetLane<W>(own.rest.y, lane, vertex.rest.y);
      SetLane<W>(own.rest.z, lane, vertex.rest.z);
    }
    return own;
  }
};

// Gives each particle an upper bound on the number of pairs that ListPairs will find.
struct CountPairs {
  PairSearch search;
  Out<int32_t> pairs;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    Wide<float, W> count = {};
    search.ForEach(at, [&](const Neighbor<W>&, Wide<float, W> mask) SD_LAMBDA { count += mask; });
    at.Store(pairs, Convert<int32_t, W>(count));
  }
};

// Counts the blocks that each tile needs in the ContactTable. A tile of liquid that is near no
// solid needs none.
struct SizeTiles {
  ContactParticles particles;
  In<int32_t> pairs;
  Domain owned;
  Out<int64_t> blocks;

  SD_INLINE void operator()(int32_t tile) const {
    int32_t max_contacts = 0;
    for (int32_t i = owned.begin + tile * kTile;
         i < Min(owned.begin + (tile + 1) * kTile, owned.end); ++i) {
      if (pairs[i] > 0 || !particles.MaterialOf(i).is_liquid())
        max_contacts = Max(max_contacts, kMaxWallContacts + pairs[i]);
    }
    blocks.Set(tile, max_contacts);
  }
};

// Fills the ContactTable with the pairs, and replaces each upper bound with the true count.
struct ListPairs {
  PairSearch search;
  ContactTable table;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    if (!AnyBelow(Convert<float, W>(-at.Load(table.pairs)), 0)) return;
    int32_t counts[W] = {};
    const auto cell = static_cast<float>(search.scale.cell());
    search.ForEach(at, [&](const Neighbor<W>& other, Wide<float, W> mask) SD_LAMBDA {
      for (uint32_t lanes = LanesBelow(-mask, 0) & ((1U << at.count) - 1); lanes != 0;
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

  // Sets up the contact of `i` with `j`, or returns false if they cannot touch in this step. It
  // computes from the side with the lower id, so that both copies get the same bits.
  SD_INLINE bool Fill(int32_t i, int32_t j, Vec3f offset, const S& slot) const {
    const ContactParticles& particles = search.particles;
    const ContactSettings& settings = particles.settings;
    const bool is_first = particles.id[i] < particles.id[j];
    const int32_t a = is_first ? i : j;
    const int32_t b = is_first ? j : i;
    const float sign = is_first ? 1 : -1;
    offset = offset * sign;
    // Coincident particles have no normal, so they get a tiny offset in a hashed direction.
    if (offset == Vec3f{}) {
      const uint32_t hash = HashCombine(particles.id.low[a], particles.id.low[b]);
      offset = Vec3f{ToFraction<1>(hash) - 0.5F, kCoincidentOffsetRise,
                     ToFraction<1>(Scramble(hash)) - 0.5F} *
               (kCoincidentOffset * settings.spacing);
    }
    const auto side_of = [&](int32_t own, int32_t other) SD_LAMBDA {
      Side side = particles.SideOf(own);
      if (particles.MaterialOf(own).is_on_grid &&
          particles.SideOf(other).part != ContactParticles::kNoPart)
        side.depth = kFlipContactDepth * settings.spacing;
      return side;
    };
    const Side sides[] = {side_of(a, b), side_of(b, a)};
    const ContactGeometry geometry = ContactGeometry::Of(particles, sides[0], sides[1], offset);
    const Vec3f relative = particles.substep_velocity[b] - particles.substep_velocity[a];
    if (geometry.gap >
        kContactRange * settings.spacing + SqrtF(Dot(relative, relative)) * settings.seconds)
      return false;

    // Only one of the two stores the contact in its history. A hash chooses which, so that each
    // particle stores about half of its contacts.
    const bool first_stores = (HashCombine(particles.id.low[a], particles.id.low[b]) & 1) == 0;
    const uint32_t key = ContactKey(particles.id[first_stores ? b : a]);
    const ContactHistory before = particles.history.Find(first_stores ? a : b, key);
    const bool is_newborn = Min(particles.age[a], particles.age[b]) <= settings.max_newborn_age;
    const float mass = sides[0].mass * sides[1].mass / (sides[0].mass + sides[1].mass) *
                       sides[0].area_fraction * sides[1].area_fraction;
    Contact<float> contact =
        SetUpContact(settings, particles.MaterialOf(a),
                     ContactPartner::OfParticle(particles.MaterialOf(b)), mass);
    // A particle that slides over a loaded cloth already overlaps each new vertex deeply. Such a
    // contact gets no slack, or the particle would sink by that overlap.
    const bool is_on_sheet =
        !(ContactGeometry::SheetBetween(sides[0], sides[1], offset) == Vec3f{});
    float slack = is_newborn || before.is_found || !is_on_sheet
                      ? SetUpSlack(settings, before, geometry.gap, is_newborn)
                      : 0;
    if (const int32_t liquid = particles.MaterialOf(a).is_on_grid ? a : b;
        is_on_sheet && particles.MaterialOf(liquid).is_on_grid)
      slack = Max(slack, -geometry.gap - BorneOverlap(liquid, contact));
    slot.Set(S::kPartner, FloatOf(j));
    slot.Set(S::kKey, FloatOf(first_stores == is_first ? static_cast<int32_t>(key) : 0));
    slot.Set(S::kOffset, offset * sign);
    slot.Set(S::kNormal, geometry.normal * sign);
    slot.Set(S::kDistance, geometry.distance - slack);
    slot.Set(S::kSlack, slack);
    contact.spring = before.spring * (first_stores == is_first ? 1.0F : -1.0F);
    slot.Store(contact);
    if (geometry.is_interpenetrating) SetUpSeparation(geometry.distance, slot);
    return true;
  }

  // The overlap with a cloth that the force on a liquid particle accounts for, and a little more.
  // Any beyond that comes from the cloth's disc having tilted since the last step. The spring would
  // throw the far lighter cloth off by it, and so tilt the next disc.
  SD_INLINE float BorneOverlap(int32_t liquid, const Contact<float>& contact) const {
    const ContactParticles& particles = search.particles;
    const Vec3f force = particles.support[liquid] * particles.MaterialOf(liquid).mass;
    return (SqrtF(Dot(force, force)) + contact.damping * particles.settings.recovery_speed) /
           contact.stiffness;
  }

  // Makes a frictionless contact that separates two interpenetrating shape-matched bodies. It gets
  // the overlap at which its spring and its damper balance at kSeparationSpeed.
  SD_INLINE void SetUpSeparation(float distance, const S& slot) const {
    const ContactSettings& settings = search.particles.settings;
    const bool is_rigid = slot[S::kStiffness] == kStiffnessPending;
    const float ratio =
        is_rigid ? kRigidDamping / kRigidStiffness : kContactDamping / kContactStiffness;
    slot.Set(S::kDistance, distance + kSeparationSpeed * settings.recovery_speed *
                                          settings.longest_substep * ratio);
    if (is_rigid) slot.Set(S::kDamping, 1);
    slot.Set(S::kFriction, 0);
    slot.Set(S::kStaticFriction, 0);
    slot.Set(S::kSlack, 0);
  }
};

}  // namespace spindrift

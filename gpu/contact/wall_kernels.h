// The kernels that complete a ContactTable: the solids' contacts with colliders, and mass
// splitting. The last kernel saves the table's contacts for the next step.
#pragma once

#include "gpu/collider/walls.h"
#include "gpu/contact/contact_particles.h"

namespace spindrift {

// Lists a solid particle's contacts with colliders. Each nearby surface is treated as a plane for
// the length of the step. Liquids and anchored vertices get none.
struct ListWalls {
  ContactParticles particles;
  ColliderView colliders;
  LengthScale scale;
  PositionView position;
  ContactTable table;
  Out<float> clearance;

  SD_INLINE void operator()(int32_t i) const {
    table.walls.Set(i, 0);
    if (particles.MaterialOf(i).is_liquid()) return;
    if (particles.vertex_slot[i] != kNoVertexSlot &&
        particles.vertices[particles.vertex_slot[i]].anchor != Vertex::kNoAnchor) {
      clearance.Set(i, static_cast<float>(kFar));
      return;
    }
    const NearWalls walls(colliders, scale.ToMetres(position[i]), scale.spacing);
    clearance.Set(i, static_cast<float>(walls.clearance()));
    int32_t count = 0;
    for (int n = 0; n < walls.count() && count < kMaxWallContacts; ++n) {
      if (walls.Weight(n) > kMinWallContactWeight && Fill(i, walls[n], table.At(i, count))) ++count;
    }
    table.walls.Set(i, count);
  }

 private:
  using S = Slot<1>;

  SD_INLINE bool Fill(int32_t i, const Wall& wall, const S& slot) const {
    const ContactSettings& settings = particles.settings;
    const Material& material = particles.MaterialOf(i);
    const PlacedCollider& collider = *wall.collider;
    const ContactParticles::Side side = particles.SideOf(i);
    const Vec3f normal = -Cast<float>(wall.surface.normal);
    const auto distance = static_cast<float>(wall.surface.distance - wall.penetration);
    const float radius = particles.RadiusOf(side);
    const Vec3f relative = Cast<float>(wall.velocity) - particles.substep_velocity[i];
    // The margin is wider than a pair's, because other particles may push this one towards the wall
    // within the step.
    if (distance - radius >
        kWallContactMargin * settings.spacing + SqrtF(Dot(relative, relative)) * settings.seconds)
      return false;

    // The key holds the collider and the normal's dominant axis and sign, which tell apart the
    // walls of one collider in a corner.
    const Vec3d size = Abs(wall.surface.normal);
    const int axis = size.x == Largest(size) ? 0 : size.y == Largest(size) ? 1 : 2;
    const uint32_t key =
        1U << 31 | collider.model_index << 3 | axis << 1 | (normal[axis] < 0 ? 1 : 0);
    const ContactHistory before = particles.history.Find(i, key);
    const float slack = SetUpSlack(settings, before, distance - radius,
                                   particles.age[i] <= settings.max_newborn_age);

    slot.Set(S::kKey, FloatOf(static_cast<int32_t>(key)));
    slot.Set(S::kOffset, normal * distance);
    slot.Set(S::kNormal, normal);
    slot.Set(S::kWallVelocity, Cast<float>(wall.velocity));
    slot.Set(S::kDistance, radius - slack);
    slot.Set(S::kSlack, slack);

    Contact<float> contact = SetUpContact(
        settings, material, ContactPartner::OfCollider(collider.material, collider.response),
        side.mass * side.area_fraction);
    contact.spring = before.spring;
    slot.Store(contact);
    return true;
  }
};

// Counts the contacts among which each rigid shape-matched body must split its mass.
struct CountRigidContacts {
  ContactParticles particles;
  ContactTable table;
  // The count for each cluster.
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    if (!particles.MaterialOf(i).is_rigid) return;
    int64_t count = 0;
    table.ForEach(i, [&](const Slot<1>& slot, bool) SD_LAMBDA {
      count += slot[Slot<1>::kStiffness] == kStiffnessPending ? 1 : 0;
    });
    if (count > 0) AtomicAdd(counts, particles.vertices[particles.vertex_slot[i]].cluster, count);
  }
};

// Mass splitting (Tonge, Benevolenski and Voroshilov 2012). A rigid shape-matched body's whole mass
// is divided among its contacts, so that it rests as firmly on a corner as on a face.
struct SplitRigidMass {
  ContactParticles particles;
  ContactTable table;
  In<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    using S = Slot<1>;
    if (!particles.MaterialOf(i).is_rigid) return;
    table.ForEach(i, [&](const S& slot, bool is_wall) SD_LAMBDA {
      if (slot[S::kStiffness] != kStiffnessPending) return;
      const float mass =
          1 / (SplitInverseMass(i) + (is_wall ? 0 : SplitInverseMass(BitsOf(slot[S::kPartner]))));
      Contact<float> contact = slot.Load();
      SetUpSplitMass(particles.settings, mass, contact);
      slot.Store(contact);
    });
  }

 private:
  SD_INLINE float SplitInverseMass(int32_t i) const {
    const Vertex& vertex = particles.vertices[particles.vertex_slot[i]];
    return vertex.point_inverse_mass * static_cast<float>(counts[vertex.cluster]);
  }
};

// Writes the contacts to the particles' histories at the end of a step. It leaves out those that
// have no friction spring, no slack and only a shallow overlap.
struct SaveContactHistory {
  ContactTable table;
  ContactHistoryView history;
  float spacing;

  SD_INLINE void operator()(int32_t i) const {
    using S = Slot<1>;
    int count = 0;
    table.ForEach(i, [&](const S& slot, bool) SD_LAMBDA {
      if (BitsOf(slot[S::kKey]) == 0 || count == kContactHistorySize) return;
      const Vec3f offset = slot.Vector(S::kOffset);
      const Vec3f normal = slot.Vector(S::kNormal);
      const float separation = normal == Vec3f{} ? SqrtF(Dot(offset, offset)) : Dot(offset, normal);
      if (slot.Vector(S::kSpring) == Vec3f{} && slot[S::kSlack] == 0 &&
          slot[S::kDistance] - separation < kMinSavedOverlap * spacing)
        return;
      Set(history.entries[count++], i, BitsOf(slot[S::kKey]), slot.Vector(S::kSpring),
          slot[S::kSlack]);
    });
    for (; count < kContactHistorySize && history.entries[count].key[i] != 0; ++count)
      Set(history.entries[count], i, 0, {}, 0);
  }

 private:
  static SD_INLINE void Set(const ContactHistoryView::Entry& entry, int32_t i, int32_t key,
                            const Vec3f& spring, float slack) {
    entry.key.Set(i, key);
    entry.spring.Set(i, spring);
    entry.slack.Set(i, slack);
  }
};

}  // namespace spindrift

// The solids' contacts with colliders, and what completes a table of contacts.
#pragma once

#include "gpu/collider/walls.h"
#include "gpu/contact/contact_particles.h"

namespace spindrift {

// Takes the colliders near a particle as planes for the length of the step.
struct ListWalls {
  ContactParticles members;
  ColliderView colliders;
  LengthScale scale;
  PositionView position;
  ContactTable table;
  Out<float> clearance;

  SD_INLINE void operator()(int32_t i) const {
    table.walls.Set(i, 0);
    if (members.MaterialOf(i).is_liquid()) return;
    if (members.home[i] >= 0 && members.vertices[members.home[i]].anchor >= 0) {
      clearance.Set(i, static_cast<float>(kFar));
      return;
    }
    const NearWalls walls(colliders, scale.ToMetres(position[i]), scale.spacing);
    clearance.Set(i, static_cast<float>(walls.clearance()));
    int32_t count = 0;
    for (int n = 0; n < walls.count() && count < kMaxWallContacts; ++n) {
      if (walls.Weight(n) > 0.01 && Fill(i, walls[n], table.At(i, count))) ++count;
    }
    table.walls.Set(i, count);
  }

 private:
  using S = Slot<1>;

  SD_INLINE bool Fill(int32_t i, const Wall& wall, const S& slot) const {
    const ContactSettings& rules = members.rules;
    const Material& material = members.MaterialOf(i);
    const PlacedCollider& collider = *wall.collider;
    const ContactParticles::Side side = members.SideOf(i);
    const Vec3f normal = -Cast<float>(wall.surface.normal);
    const auto distance = static_cast<float>(wall.surface.distance - wall.sunk);
    const float radius = members.RadiusOf(side);
    const Vec3f relative = Cast<float>(wall.velocity) - members.moving[i];
    // Others may push it along within the step.
    if (distance - radius >
        2 * kContactRange * rules.spacing + Root(Dot(relative, relative)) * rules.seconds)
      return false;

    const Vec3d size = Abs(wall.surface.normal);
    const int axis = size.x == Largest(size) ? 0 : size.y == Largest(size) ? 1 : 2;
    const uint32_t key = 1U << 31 | collider.number << 3 | axis << 1 | (normal[axis] < 0 ? 1 : 0);
    const ContactHistory before = members.memory.Find(i, key);
    const float slack = SetUpSlack(rules, before, distance - radius, members.age[i] <= rules.youth);

    slot.Set(S::kKey, FloatOf(static_cast<int32_t>(key)));
    slot.Set(S::kOffset, normal * distance);
    slot.Set(S::kNormal, normal);
    slot.Set(S::kCarried, Cast<float>(wall.velocity));
    slot.Set(S::kDistance, radius - slack);
    slot.Set(S::kSlack, slack);

    Contact<float> contact = SetUpContact(
        rules, material, ContactPartner::OfCollider(collider.material, collider.response),
        side.mass * side.patch);
    contact.spring = before.spring;
    slot.Store(contact);
    return true;
  }
};

struct CountRigidContacts {
  ContactParticles members;
  ContactTable table;
  // By cluster.
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    if (!members.MaterialOf(i).is_rigid) return;
    int64_t count = 0;
    table.ForEach(i, [&](const Slot<1>& slot, bool) SD_LAMBDA {
      count += slot[Slot<1>::kStiffness] == kStiffnessPending ? 1 : 0;
    });
    if (count > 0) AtomicAdd(counts, members.vertices[members.home[i]].cluster, count);
  }
};

// Mass splitting (Tonge, Benevolenski and Voroshilov 2012): a whole body stands behind each
// contact, so a corner is as hard as a face.
struct ShareRigidMass {
  ContactParticles members;
  ContactTable table;
  In<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    using S = Slot<1>;
    if (!members.MaterialOf(i).is_rigid) return;
    table.ForEach(i, [&](const S& slot, bool is_wall) SD_LAMBDA {
      if (slot[S::kStiffness] != kStiffnessPending) return;
      const float mass = 1 / (Yield(i) + (is_wall ? 0 : Yield(BitsOf(slot[S::kPartner]))));
      Contact<float> contact = slot.Load();
      SetUpSplitMass(members.rules, mass, contact);
      slot.Store(contact);
    });
  }

 private:
  SD_INLINE float Yield(int32_t i) const {
    const Vertex& vertex = members.vertices[members.home[i]];
    return vertex.leverage * static_cast<float>(counts[vertex.cluster]);
  }
};

// At the end of a step.
struct RememberContacts {
  ContactTable table;
  ContactHistoryView memory;
  float spacing;

  SD_INLINE void operator()(int32_t i) const {
    using S = Slot<1>;
    int count = 0;
    table.ForEach(i, [&](const S& slot, bool) SD_LAMBDA {
      if (BitsOf(slot[S::kKey]) == 0 || count == kContactHistorySize) return;
      const Vec3f offset = slot.Vector(S::kOffset);
      const Vec3f normal = slot.Vector(S::kNormal);
      const float reach = normal == Vec3f{} ? Root(Dot(offset, offset)) : Dot(offset, normal);
      if (slot.Vector(S::kSpring) == Vec3f{} && slot[S::kSlack] == 0 &&
          slot[S::kDistance] - reach < kDeepOverlap / 2 * spacing)
        return;
      Set(memory.places[count++], i, BitsOf(slot[S::kKey]), slot.Vector(S::kSpring),
          slot[S::kSlack]);
    });
    for (; count < kContactHistorySize && memory.places[count].key[i] != 0; ++count)
      Set(memory.places[count], i, 0, {}, 0);
  }

 private:
  static SD_INLINE void Set(const ContactHistoryView::Place& place, int32_t i, int32_t key,
                            const Vec3f& spring, float slack) {
    place.key.Set(i, key);
    place.spring.Set(i, spring);
    place.slack.Set(i, slack);
  }
};

}  // namespace spindrift

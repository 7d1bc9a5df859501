// The kernels for contacts between sorted particles and rigid bodies. See rigid_coupling.h.
#pragma once

#include "gpu/contact/contact_particles.h"
#include "gpu/math/random.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// A body's change of velocity is summed in fixed point, with this many units to 1 m/s. The angular
// part is summed as a speed at the body's outer radius.
inline constexpr double kVelocityChangeUnits = 0x1p40;
// Three linear components and three angular ones.
inline constexpr int kVelocityChangeWords = 6;

// One particle's contacts with bodies.
struct BodyContacts {
  static constexpr int kMaxContacts = 3;

  struct Item {
    int32_t body, proxy;
    // Identifies the contact in the particle's contact history.
    uint32_t key;
    // The normal points towards the body. The arm goes from its centre of mass to the contact.
    Vec3f normal, arm;
    float gap, slack;
    Contact<float> contact;
  };

  int32_t particle, count;
  Item items[kMaxContacts];
};

// Lists the particles that may touch a body in this step. Those beyond `capacity` are counted but
// not written.
struct FindBodyContacts {
  ContactParticles particles;
  BodyView view;
  BoxTree tree;
  In<Bounds> swept;
  LengthScale scale;
  PositionView position;
  int64_t capacity;
  Out<int64_t> count;
  Out<BodyContacts> body_contacts;
  VectorOut body_force;

  SD_INLINE void operator()(int32_t i) const {
    body_force.Set(i, {});
    if (particles.MaterialOf(i).is_on_grid) return;
    const Vec3d point = scale.ToMetres(position[i]);
    const Bounds box =
        Padded({point, point}, kBodySearchRadius * scale.spacing +
                                   Length(Cast<double>(particles.substep_velocity[i])) *
                                       particles.settings.seconds);
    BodyContacts found;
    found.particle = i;
    found.count = 0;
    tree.Search([&](const Bounds& node) SD_LAMBDA { return BoxesOverlap(node, box); },
                [&](int32_t proxy) SD_LAMBDA {
                  if (BoxesOverlap(swept[proxy], box)) AddContact(point, proxy, found);
                });
    if (found.count == 0) return;
    if (const int64_t slot = AtomicAdd(count, 0, 1); slot < capacity)
      body_contacts.Set(slot, found);
  }

 private:
  // These bits mark a key in the contact history as a rigid body's.
  static constexpr uint32_t kKeyTag = 3U << 30;

  // Inserts a contact by its gap and keeps the nearest ones, so that the result does not depend on
  // the order in which the tree is searched.
  SD_INLINE void AddContact(const Vec3d& point, int32_t number, BodyContacts& found) const {
    const int32_t i = found.particle;
    const Proxy proxy = view.proxies[number];
    const Body& body = view.bodies[proxy.body];
    if ((particles.MaterialOf(i).ignores & view.materials[body.object].bits) != 0) return;
    if (view.ShapeOf(body).is_small != 0 && particles.MaterialOf(i).is_liquid()) return;
    const Surface surface = SurfaceNear(view.Place(proxy), point);
    BodyContacts::Item item = {
        proxy.body,
        number,
        kKeyTag | HashCombine(static_cast<uint32_t>(body.id), static_cast<uint32_t>(proxy.piece)),
        Cast<float>(-surface.normal),
        Cast<float>(point - surface.normal * surface.distance - body.position),
        static_cast<float>(surface.distance) - particles.RadiusOf(particles.SideOf(i))};
    const Vec3f relative = body.velocity.At(item.arm) - particles.substep_velocity[i];
    if (item.gap > kContactRange * particles.settings.spacing +
                       SqrtF(Dot(relative, relative)) * particles.settings.seconds)
      return;
    int slot = found.count;
    for (; slot > 0; --slot) {
      const BodyContacts::Item& before = found.items[slot - 1];
      if (before.gap < item.gap || (before.gap == item.gap && before.proxy < number)) break;
      if (slot < BodyContacts::kMaxContacts) found.items[slot] = before;
    }
    if (slot < BodyContacts::kMaxContacts) found.items[slot] = item;
    found.count = Min(found.count + 1, int{BodyContacts::kMaxContacts});
  }
};

struct CountBodyContacts {
  In<BodyContacts> body_contacts;
  // The number of contacts on each body.
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    for (int n = 0; n < body_contacts[i].count; ++n)
      AtomicAdd(counts, body_contacts[i].items[n].body, 1);
  }
};

// Sets up each contact. A body's mass is split among its contacts, as a shape-matched body's is.
struct PrepareBodyContacts {
  ContactParticles particles;
  BodyView view;
  In<int64_t> counts;
  Out<BodyContacts> body_contacts;
  // A liquid particle that touches a body is given an inverse mass, so that it takes part in the
  // substeps.
  Out<float> inverse_mass;

  SD_INLINE void operator()(int32_t number) const {
    BodyContacts contacts = body_contacts[number];
    const int32_t i = contacts.particle;
    if (particles.MaterialOf(i).is_liquid()) inverse_mass.Set(i, 1 / particles.MaterialOf(i).mass);
    for (int n = 0; n < contacts.count; ++n) Prepare(i, contacts.items[n]);
    body_contacts.Set(number, contacts);
  }

 private:
  SD_INLINE void Prepare(int32_t i, BodyContacts::Item& item) const {
    const ContactSettings& settings = particles.settings;
    const Body& body = view.bodies[item.body];
    const Material& own = particles.MaterialOf(i);
    const ContactParticles::Side side = particles.SideOf(i);
    const Vec3f lever = Cross(item.arm, item.normal);
    const Vec3f& inertia = body.inverse_inertia.diagonal;
    // The last term allows for the rotation that friction causes. Friction's spring and damper are
    // half as strong as the normal's.
    const float body_inverse_mass =
        body.inverse_mass + Dot(body.inverse_inertia * lever, lever) +
        Dot(item.arm, item.arm) * (inertia.x + inertia.y + inertia.z) *
            (own.is_liquid() ? kLiquidFrictionMassWeight : kSolidFrictionMassWeight);
    const float mass = 1 / (1 / (side.mass * side.area_fraction) +
                            body_inverse_mass * static_cast<float>(counts[item.body]));
    const ContactHistory before = particles.history.Find(i, item.key);
    item.slack =
        SetUpSlack(settings, before, item.gap, particles.age[i] <= settings.max_newborn_age);
    item.contact =
        SetUpContact(settings, own, ContactPartner::OfRigidBody(view.materials[body.object]), mass);
    item.contact.spring = before.spring;
  }
};

// Evaluates the contact forces for one substep. It writes each particle's total force, and adds the
// reactions to the bodies' changes of velocity.
struct ApplyBodyContactForces {
  BodyView view;
  In<Twist> velocities;
  ContactSettings settings;
  // The seconds since the gaps were last updated.
  float elapsed;
  VectorIn substep_velocity;
  Out<BodyContacts> body_contacts;
  VectorOut body_force;
  Out<int64_t> velocity_changes;

  SD_INLINE void operator()(int32_t number) const {
    BodyContacts contacts = body_contacts[number];
    Vec3f sum = {};
    for (int n = 0; n < contacts.count; ++n) {
      BodyContacts::Item& item = contacts.items[n];
      const Vec3f relative =
          velocities[item.body].At(item.arm) - substep_velocity[contacts.particle];
      item.gap += Dot(relative, item.normal) * elapsed;
      const Vec3f force =
          item.contact.Advance<1>(settings, item.normal, item.gap + item.slack, relative);
      sum += force;
      const Body& body = view.bodies[item.body];
      if (force == Vec3f{} || body.inverse_mass == 0) continue;
      const Vec3d linear =
          Cast<double>(force) * (-kVelocityChangeUnits * settings.substep * body.inverse_mass);
      const Vec3d angular =
          Cast<double>(body.inverse_inertia * Cross(item.arm, force)) *
          (-kVelocityChangeUnits * settings.substep * view.ShapeOf(body).outer_radius);
      for (int word = 0; word < kVelocityChangeWords; ++word)
        AtomicAdd(velocity_changes, int64_t{item.body} * kVelocityChangeWords + word,
                  RoundToInt(word < 3 ? linear[word] : angular[word - 3]));
    }
    body_force.Set(contacts.particle, sum);
    body_contacts.Set(number, contacts);
  }
};

// Adds the summed changes to the bodies' velocities, and clears the sums.
struct ApplyVelocityChanges {
  BodyView view;
  Out<int64_t> velocity_changes;
  Out<Twist> velocities;

  SD_INLINE void operator()(int32_t i) const {
    float words[kVelocityChangeWords];
    for (int word = 0; word < kVelocityChangeWords; ++word) {
      words[word] = static_cast<float>(
          static_cast<double>(velocity_changes[int64_t{i} * kVelocityChangeWords + word]) /
          kVelocityChangeUnits);
      velocity_changes.Set(int64_t{i} * kVelocityChangeWords + word, 0);
    }
    const Twist change = {
        {words[0], words[1], words[2]},
        Vec3f{words[3], words[4], words[5]} / view.ShapeOf(view.bodies[i]).outer_radius};
    velocities.Set(i, velocities[i] + change);
  }
};

// Writes the touching contacts to the slots of the history that the particle's own contacts have
// left free. If none is free, it overwrites the last.
struct SaveBodyContacts {
  In<BodyContacts> body_contacts;
  ContactHistoryView history;

  SD_INLINE void operator()(int32_t number) const {
    const BodyContacts& contacts = body_contacts[number];
    const int32_t i = contacts.particle;
    int slot = 0;
    while (slot < kContactHistorySize - 1 && history.entries[slot].key[i] != 0) ++slot;
    for (int n = 0; n < contacts.count && slot < kContactHistorySize; ++n) {
      const BodyContacts::Item& item = contacts.items[n];
      if (item.gap >= 0) continue;
      history.entries[slot].key.Set(i, static_cast<int32_t>(item.key));
      history.entries[slot].spring.Set(i, item.contact.spring);
      history.entries[slot++].slack.Set(i, item.slack);
    }
  }
};

}  // namespace spindrift

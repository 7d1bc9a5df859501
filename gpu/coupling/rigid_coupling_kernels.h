// Contacts between the sorted particles and rigid bodies. See coupling.h.
#pragma once

#include "gpu/contact/contact_particles.h"
#include "gpu/math/random.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// The changes of velocity are summed as integers, in these units a metre a second, at the body's
// reach.
inline constexpr double kPushUnits = 0x1p40;
inline constexpr int kPushWords = 6;

// One particle's contacts with bodies.
struct BodyContacts {
  static constexpr int kMax = 3;

  struct Item {
    int32_t body, proxy;
    uint32_t key;
    // Towards the body, and from its centre.
    Vec3f normal, arm;
    float gap, slack;
    Contact<float> contact;
  };

  int32_t particle, count;
  Item items[kMax];
};

// Those beyond `room` are counted and not written.
struct FindBodyContacts {
  ContactParticles members;
  BodyView view;
  BoxTree tree;
  In<Bounds> swept;
  LengthScale scale;
  PositionView position;
  int64_t room;
  Out<int64_t> count;
  Out<BodyContacts> body_contacts;
  VectorOut pressed;

  SD_INLINE void operator()(int32_t i) const {
    pressed.Set(i, {});
    const Vec3d point = scale.ToMetres(position[i]);
    const Bounds box =
        Padded({point, point}, 1.2 * scale.spacing +
                                   Length(Cast<double>(members.moving[i])) * members.rules.seconds);
    BodyContacts found;
    found.particle = i;
    found.count = 0;
    tree.Search([&](const Bounds& node) SD_LAMBDA { return BoxesMeet(node, box); },
                [&](int32_t proxy) SD_LAMBDA {
                  if (BoxesMeet(swept[proxy], box)) Meet(point, proxy, found);
                });
    if (found.count == 0) return;
    if (const int64_t place = AtomicAdd(count, 0, 1); place < room) body_contacts.Set(place, found);
  }

 private:
  // Keeps the nearest, in an order that does not depend on the tree's.
  SD_INLINE void Meet(const Vec3d& point, int32_t number, BodyContacts& found) const {
    const int32_t i = found.particle;
    const Proxy proxy = view.proxies[number];
    const Body& body = view.bodies[proxy.body];
    if ((members.MaterialOf(i).ignores & view.materials[body.object].bits) != 0) return;
    const Surface surface = SurfaceNear(view.Place(proxy), point);
    BodyContacts::Item item = {
        proxy.body,
        number,
        3U << 30 | Stir(static_cast<uint32_t>(body.id), static_cast<uint32_t>(proxy.piece)),
        Cast<float>(-surface.normal),
        Cast<float>(point - surface.normal * surface.distance - body.position),
        static_cast<float>(surface.distance) - members.RadiusOf(members.SideOf(i))};
    const Vec3f relative = body.velocity.At(item.arm) - members.moving[i];
    if (item.gap > kContactRange * members.rules.spacing +
                       Root(Dot(relative, relative)) * members.rules.seconds)
      return;
    int place = found.count;
    for (; place > 0; --place) {
      const BodyContacts::Item& before = found.items[place - 1];
      if (before.gap < item.gap || (before.gap == item.gap && before.proxy < number)) break;
      if (place < BodyContacts::kMax) found.items[place] = before;
    }
    if (place < BodyContacts::kMax) found.items[place] = item;
    found.count = Min(found.count + 1, int{BodyContacts::kMax});
  }
};

struct CountBodyContacts {
  In<BodyContacts> body_contacts;
  // By body.
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    for (int n = 0; n < body_contacts[i].count; ++n)
      AtomicAdd(counts, body_contacts[i].items[n].body, 1);
  }
};

// A body shares its mass among its contacts, as a shape-matched one does.
struct PrepareBodyContacts {
  ContactParticles members;
  BodyView view;
  In<int64_t> counts;
  Out<BodyContacts> body_contacts;
  // A liquid that touches a body joins the substeps.
  Out<float> inverse_mass;

  SD_INLINE void operator()(int32_t number) const {
    BodyContacts contacts = body_contacts[number];
    const int32_t i = contacts.particle;
    if (members.MaterialOf(i).is_liquid()) inverse_mass.Set(i, 1 / members.MaterialOf(i).mass);
    for (int n = 0; n < contacts.count; ++n) Prepare(i, contacts.items[n]);
    body_contacts.Set(number, contacts);
  }

 private:
  SD_INLINE void Prepare(int32_t i, BodyContacts::Item& item) const {
    const ContactSettings& rules = members.rules;
    const Body& body = view.bodies[item.body];
    const Material& own = members.MaterialOf(i);
    const ContactParticles::Side side = members.SideOf(i);
    const Vec3f lever = Cross(item.arm, item.normal);
    const Vec3f& inertia = body.inverse_inertia.diagonal;
    // The last term stands for friction, whose spring and damper are half as strong.
    const float yield = body.inverse_mass + Dot(body.inverse_inertia * lever, lever) +
                        Dot(item.arm, item.arm) * (inertia.x + inertia.y + inertia.z) *
                            (own.is_liquid() ? 0.05F : 0.15F);
    const float mass =
        1 / (1 / (side.mass * side.patch) + yield * static_cast<float>(counts[item.body]));
    const ContactHistory before = members.memory.Find(i, item.key);
    item.slack = SetUpSlack(rules, before, item.gap, members.age[i] <= rules.youth);
    item.contact =
        SetUpContact(rules, own, ContactPartner::OfRigidBody(view.materials[body.object]), mass);
    item.contact.spring = before.spring;
  }
};

struct Press {
  BodyView view;
  In<Twist> velocities;
  ContactSettings rules;
  // Since the gaps were last brought up to date.
  float elapsed;
  VectorIn moving;
  Out<BodyContacts> body_contacts;
  VectorOut pressed;
  Out<int64_t> pushes;

  SD_INLINE void operator()(int32_t number) const {
    BodyContacts contacts = body_contacts[number];
    Vec3f sum = {};
    for (int n = 0; n < contacts.count; ++n) {
      BodyContacts::Item& item = contacts.items[n];
      const Vec3f relative = velocities[item.body].At(item.arm) - moving[contacts.particle];
      item.gap += Dot(relative, item.normal) * elapsed;
      const Vec3f force =
          item.contact.Advance<1>(rules, item.normal, item.gap + item.slack, relative);
      sum += force;
      const Body& body = view.bodies[item.body];
      if (force == Vec3f{} || body.inverse_mass == 0) continue;
      const Vec3d linear = Cast<double>(force) * (-kPushUnits * rules.substep * body.inverse_mass);
      const Vec3d angular = Cast<double>(body.inverse_inertia * Cross(item.arm, force)) *
                            (-kPushUnits * rules.substep * view.ShapeOf(body).reach);
      for (int word = 0; word < kPushWords; ++word)
        AtomicAdd(pushes, int64_t{item.body} * kPushWords + word,
                  RoundToInt(word < 3 ? linear[word] : angular[word - 3]));
    }
    pressed.Set(contacts.particle, sum);
    body_contacts.Set(number, contacts);
  }
};

struct PushBodies {
  BodyView view;
  Out<int64_t> pushes;
  Out<Twist> velocities;

  SD_INLINE void operator()(int32_t i) const {
    float words[kPushWords];
    for (int word = 0; word < kPushWords; ++word) {
      words[word] = static_cast<float>(static_cast<double>(pushes[int64_t{i} * kPushWords + word]) /
                                       kPushUnits);
      pushes.Set(int64_t{i} * kPushWords + word, 0);
    }
    const Twist push = {{words[0], words[1], words[2]},
                        Vec3f{words[3], words[4], words[5]} / view.ShapeOf(view.bodies[i]).reach};
    velocities.Set(i, velocities[i] + push);
  }
};

// After RememberContacts, in the places that it has left free, or else in the last.
struct SaveBodyContacts {
  In<BodyContacts> body_contacts;
  ContactHistoryView memory;

  SD_INLINE void operator()(int32_t number) const {
    const BodyContacts& contacts = body_contacts[number];
    const int32_t i = contacts.particle;
    int place = 0;
    while (place < kContactHistorySize - 1 && memory.places[place].key[i] != 0) ++place;
    for (int n = 0; n < contacts.count && place < kContactHistorySize; ++n) {
      const BodyContacts::Item& item = contacts.items[n];
      if (item.gap >= 0) continue;
      memory.places[place].key.Set(i, static_cast<int32_t>(item.key));
      memory.places[place].spring.Set(i, item.contact.spring);
      memory.places[place++].slack.Set(i, item.slack);
    }
  }
};

}  // namespace spindrift

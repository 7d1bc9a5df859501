// Contacts between the sorted particles and rigid bodies. See coupling.h.
#pragma once

#include "gpu/contact/members.h"
#include "gpu/math/random.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// The changes of velocity are summed as integers, in these units a metre a second, at the body's
// reach.
inline constexpr double kPushUnits = 0x1p40;
inline constexpr int kPushWords = 6;

// One particle's contacts with bodies.
struct Pressing {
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
struct FindPressings {
  Members members;
  BodyView view;
  BoxTree tree;
  In<Bounds> swept;
  LengthScale scale;
  PositionView position;
  int64_t room;
  Out<int64_t> count;
  Out<Pressing> pressings;
  VectorOut pressed;

  SD_INLINE void operator()(int32_t i) const {
    pressed.Set(i, {});
    const Vec3d point = scale.ToMetres(position[i]);
    const Bounds box =
        Padded({point, point}, 1.2 * scale.spacing +
                                   Length(Cast<double>(members.moving[i])) * members.rules.seconds);
    Pressing found;
    found.particle = i;
    found.count = 0;
    tree.Search([&](const Bounds& node) SD_LAMBDA { return BoxesMeet(node, box); },
                [&](int32_t proxy) SD_LAMBDA {
                  if (BoxesMeet(swept[proxy], box)) Meet(point, proxy, found);
                });
    if (found.count == 0) return;
    if (const int64_t place = AtomicAdd(count, 0, 1); place < room) pressings.Set(place, found);
  }

 private:
  // Keeps the nearest, in an order that does not depend on the tree's.
  SD_INLINE void Meet(const Vec3d& point, int32_t number, Pressing& found) const {
    const int32_t i = found.particle;
    const Proxy proxy = view.proxies[number];
    const Body& body = view.bodies[proxy.body];
    if ((members.MatterOf(i).ignores & view.matters[body.object].bits) != 0) return;
    const Surface surface = SurfaceNear(view.Place(proxy), point);
    Pressing::Item item = {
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
      const Pressing::Item& before = found.items[place - 1];
      if (before.gap < item.gap || (before.gap == item.gap && before.proxy < number)) break;
      if (place < Pressing::kMax) found.items[place] = before;
    }
    if (place < Pressing::kMax) found.items[place] = item;
    found.count = Min(found.count + 1, int{Pressing::kMax});
  }
};

struct CountPressings {
  In<Pressing> pressings;
  // By body.
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    for (int n = 0; n < pressings[i].count; ++n) AtomicAdd(counts, pressings[i].items[n].body, 1);
  }
};

// A body shares its mass among its contacts, as a shape-matched one does.
struct PreparePressings {
  Members members;
  BodyView view;
  In<int64_t> counts;
  Out<Pressing> pressings;
  // A liquid that touches a body joins the substeps.
  Out<float> inverse_mass;

  SD_INLINE void operator()(int32_t number) const {
    Pressing pressing = pressings[number];
    const int32_t i = pressing.particle;
    if (members.MatterOf(i).is_liquid()) inverse_mass.Set(i, 1 / members.MatterOf(i).mass);
    for (int n = 0; n < pressing.count; ++n) Prepare(i, pressing.items[n]);
    pressings.Set(number, pressing);
  }

 private:
  SD_INLINE void Prepare(int32_t i, Pressing::Item& item) const {
    const ContactRules& rules = members.rules;
    const Body& body = view.bodies[item.body];
    const Matter& own = members.MatterOf(i);
    const Members::Side side = members.SideOf(i);
    const Vec3f lever = Cross(item.arm, item.normal);
    const Vec3f& inertia = body.inverse_inertia.diagonal;
    // The last term stands for friction, whose spring and damper are half as strong.
    const float yield = body.inverse_mass + Dot(body.inverse_inertia * lever, lever) +
                        Dot(item.arm, item.arm) * (inertia.x + inertia.y + inertia.z) *
                            (own.is_liquid() ? 0.05F : 0.15F);
    const float mass =
        1 / (1 / (side.mass * side.patch) + yield * static_cast<float>(counts[item.body]));
    const Remembered before = members.memory.Find(i, item.key);
    item.slack =
        rules.Slack(before.is_found, before.slack, item.gap, members.age[i] <= rules.youth);
    const float damping = kContactDamping * mass / rules.longest_substep;
    const float friction = view.matters[body.object].friction;
    const float drag = -Min(own.viscous_drag, damping / 2);
    item.contact = {kContactStiffness * mass / (rules.longest_substep * rules.longest_substep),
                    damping,
                    own.is_liquid() ? drag : Root(own.friction * friction),
                    own.is_liquid() ? drag : Root(own.static_friction * friction),
                    own.is_liquid() ? own.pull : 0,
                    before.spring};
  }
};

struct Press {
  BodyView view;
  In<Twist> velocities;
  ContactRules rules;
  // Since the gaps were last brought up to date.
  float elapsed;
  VectorIn moving;
  Out<Pressing> pressings;
  VectorOut pressed;
  Out<int64_t> pushes;

  SD_INLINE void operator()(int32_t number) const {
    Pressing pressing = pressings[number];
    Vec3f sum = {};
    for (int n = 0; n < pressing.count; ++n) {
      Pressing::Item& item = pressing.items[n];
      const Vec3f relative = velocities[item.body].At(item.arm) - moving[pressing.particle];
      item.gap += Dot(relative, item.normal) * elapsed;
      const Vec3f force =
          item.contact.Advance<1>(rules, item.normal, item.gap + item.slack, relative);
      sum += force;
      const Body& body = view.bodies[item.body];
      if (force == Vec3f{} || body.inverse_mass == 0) continue;
      const Vec3d linear = Cast<double>(force) * (-kPushUnits * rules.substep * body.inverse_mass);
      const Vec3d angular = Cast<double>(body.inverse_inertia * Cross(item.arm, force)) *
                            (-kPushUnits * rules.substep * view.FormOf(body).reach);
      for (int word = 0; word < kPushWords; ++word)
        AtomicAdd(pushes, int64_t{item.body} * kPushWords + word,
                  RoundToInt(word < 3 ? linear[word] : angular[word - 3]));
    }
    pressed.Set(pressing.particle, sum);
    pressings.Set(number, pressing);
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
                        Vec3f{words[3], words[4], words[5]} / view.FormOf(view.bodies[i]).reach};
    velocities.Set(i, velocities[i] + push);
  }
};

// After RememberContacts, in the places that it has left free, or else in the last.
struct RememberPressings {
  In<Pressing> pressings;
  MemoryView memory;

  SD_INLINE void operator()(int32_t number) const {
    const Pressing& pressing = pressings[number];
    const int32_t i = pressing.particle;
    int place = 0;
    while (place < kRemembered - 1 && memory.places[place].key[i] != 0) ++place;
    for (int n = 0; n < pressing.count && place < kRemembered; ++n) {
      const Pressing::Item& item = pressing.items[n];
      if (item.gap >= 0) continue;
      memory.places[place].key.Set(i, static_cast<int32_t>(item.key));
      memory.places[place].spring.Set(i, item.contact.spring);
      memory.places[place++].slack.Set(i, item.slack);
    }
  }
};

}  // namespace spindrift

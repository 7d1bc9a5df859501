// Gives each manifold its material, runs the scene's rules on it, and tells the islands of it.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/device/append_view.h"
#include "gpu/expression/machine.h"
#include "gpu/model/contact_event.h"
#include "gpu/model/rigid/rules.h"
#include "gpu/rigid/manifold.h"

namespace spindrift {

// Reports the start of a contact, as each body that it is of interest for sees it.
struct TouchReporter {
  // Null in a scene that reports nothing.
  AppendView<ContactEvent> sink;
  // The least speeds, by object and by collider number.
  In<double> of_objects, of_colliders;
  double from, seconds;

  SD_INLINE void Report(const Manifold& manifold, const Body& a, const Body& b) const {
    if (sink.items.data == nullptr) return;
    const Touch touch(manifold, a, b);
    const Vec3f relative = touch.Relative(manifold, a, b, touch.nearest);
    const double approach = Max(-Dot(relative, touch.normal), 0.0F);
    const double gap = touch.gaps[touch.nearest];
    const double wait = gap <= 0 ? 0 : Min(gap / approach, seconds);
    const Vec3f place = Cast<float>(a.position + Cast<double>(a.velocity.linear) * wait) +
                        touch.arms[touch.nearest];
    const bool is_seen =
        approach >= Min(of_objects[a.object], b.id < 0 ? of_colliders[manifold.collider] : kFar);
    if (is_seen) {
      sink.Add(
          {from + wait, a.id, a.object, manifold.collider, place, touch.normal, relative, b.id});
    } else if (b.id >= 0 && approach >= of_objects[b.object]) {
      sink.Add({from + wait, b.id, b.object, -1, place, -touch.normal, -relative, a.id});
    }
  }
};

// Tallies the ties that have changed, and second, the manifolds in use. Its peak is a rule + 1 that
// gave a value that is not finite.
struct ReviewPairs {
  BodyView view;
  ColliderView colliders;
  PairView pairs;
  In<ContactRule> rules;
  int32_t rule_count;
  In<int32_t> listed;
  // On the bodies' particles.
  Machine machine;
  In<float> age;
  TouchReporter reporter;
  // Whether the ties hold nothing yet.
  bool are_new;
  Out<IslandEdge> ties;

  SD_INLINE Tally operator()(int32_t i) const {
    const PairKey key = {pairs.keys[i]};
    const PlacedCollider* collider =
        key.has_collider() ? &colliders.colliders[key.second()] : nullptr;
    IslandEdge tie = {view.proxies[key.first()].body,
                      collider != nullptr ? view.count : view.proxies[key.second()].body,
                      static_cast<int32_t>(pairs.firsts[i]), 0};
    Tally tally;
    tally.second_sum = pairs.used[i];
    for (int32_t n = 0; n < pairs.used[i]; ++n) tie.flags |= Review(tie, n, collider, tally);
    if (!are_new && ties[i].flags == tie.flags) return tally;
    ties.Set(i, tie);
    tally.sum = 1;
    return tally;
  }

 private:
  // Returns the tie's flags for it.
  SD_INLINE uint32_t Review(const IslandEdge& tie, int32_t n, const PlacedCollider* collider,
                            Tally& tally) const {
    const Body& a = view.bodies[tie.a];
    const Body& b = view.bodies[tie.b];
    const Manifold& before = pairs.manifolds[tie.first + n];
    const Material& own = view.materials[a.object];
    const ContactMaterial other = collider != nullptr
                                      ? collider->material
                                      : ContactMaterial{view.materials[b.object].friction,
                                                        view.materials[b.object].restitution};
    const float friction = Root(own.friction * static_cast<float>(other.friction));
    const float restitution = Max(own.restitution, static_cast<float>(other.restitution));
    const auto pushes = [](const Body& body)
                            SD_LAMBDA { return body.inverse_mass == 0 && body.is_still == 0; };
    uint32_t flags = 1U << n;
    if (pushes(a) || pushes(b) || (collider != nullptr && collider->moves))
      flags |= IslandEdge::kNudges;
    const bool responds = collider != nullptr && collider->response.kind != Response::Kind::kBounce;
    if (rule_count == 0 && !responds && before.friction == friction &&
        before.restitution == restitution)
      return flags;

    Manifold manifold = before;
    manifold.friction = friction;
    manifold.restitution = restitution;
    manifold.belt = {};
    manifold.flags &= ~Manifold::kDropped;
    for (int32_t rule = 0; rule < rule_count; ++rule) {
      if (!Run(rules[rule], tie, (before.flags & Manifold::kDropped) != 0, manifold))
        tally.peak = rule + 1;
    }
    const bool is_dropped = (manifold.flags & Manifold::kDropped) != 0;
    if (!(manifold.belt == Vec3f{}) || is_dropped != ((before.flags & Manifold::kDropped) != 0))
      flags |= IslandEdge::kNudges;
    if (is_dropped) {
      flags &= ~IslandEdge::kActive;
    } else if (responds && collider->response.sticks()) {
      manifold.flags |= Manifold::kSticks;
    } else if (responds) {
      const Touch touch(manifold, a, b);
      const float closing = -Dot(touch.Relative(manifold, a, b, touch.nearest), touch.normal);
      flags = touch.gaps[touch.nearest] <= Max(closing * reporter.seconds, 0.0) ? IslandEdge::kKills
                                                                                : 0;
      if (flags != 0) reporter.Report(manifold, a, b);
    }
    pairs.manifolds.Set(tie.first + n, manifold);
    return flags;
  }

  // It sees the contact from a body that it lists. Returns whether its values were finite.
  SD_INLINE bool Run(const ContactRule& rule, const IslandEdge& tie, bool was_dropped,
                     Manifold& manifold) const {
    const Body& a = view.bodies[tie.a];
    const Body& b = view.bodies[tie.b];
    const auto fits = [&](int32_t object, int32_t partner) SD_LAMBDA {
      return object >= 0 && Lists(listed, rule.first_object, rule.first_partner, object) &&
             Lists(listed, rule.first_partner, rule.end, partner);
    };
    const bool is_first = fits(a.object, b.id < 0 ? ~manifold.collider : b.object);
    if (!is_first && !fits(b.object, a.object)) return true;
    const float sign = is_first ? 1 : -1;
    const int32_t body = is_first ? tie.a : tie.b;
    const Touch touch(manifold, a, b);
    const Vec3f normal = touch.normal * sign;
    const Motions<1> seen = {Cast<float>(a.position) + touch.arms[touch.nearest],
                             touch.Relative(manifold, a, b, touch.nearest) * sign, age[body]};
    const float extras[ContactRule::kExtras] = {normal.x,
                                                normal.y,
                                                normal.z,
                                                -touch.gaps[touch.nearest],
                                                manifold.friction,
                                                manifold.restitution,
                                                was_dropped ? 1.0F : 0.0F};
    const Program* programs[] = {&rule.drop, &rule.friction, &rule.restitution,
                                 &rule.surface_velocity};
    for (int i = 0; i < 4; ++i) {
      if (programs[i]->components == 0) continue;
      const Vec3f value = machine.Run(*programs[i], Lanes<1>{body, body, 1}, seen, extras);
      if (i > 0 && !(Abs(value.x) + (i == 3 ? Abs(value.y) + Abs(value.z) : 0) < 1e18F))
        return false;
      if (i == 0 && Abs(value.x) > 0) manifold.flags |= Manifold::kDropped;
      if (i == 1) manifold.friction = Clamp(value.x, 0.0F, 100.0F);
      if (i == 2) manifold.restitution = Clamp(value.x, 0.0F, 1.0F);
      if (i == 3) manifold.belt = value * sign;
    }
    return true;
  }
};

}  // namespace spindrift

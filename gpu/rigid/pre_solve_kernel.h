// The pre-solve stage. It gives each manifold its friction and restitution, runs the scene's
// contact rules on it, and updates its edge in the constraint graph.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/device/append_view.h"
#include "gpu/expression/machine.h"
#include "gpu/model/contact_event.h"
#include "gpu/model/rigid/rules.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/manifold.h"

namespace spindrift {

// Reports the start of a contact once: from the first body's side if that body or the collider asks
// for it, and otherwise from the second's.
struct BodyContactReporter {
  // Null in a scene that reports nothing.
  AppendView<ContactEvent> sink;
  // The lowest approach speed that is reported, for each object and for each collider.
  In<double> min_object_speeds, min_collider_speeds;
  double from, seconds;

  SD_INLINE void Report(const Manifold& manifold, const Body& a, const Body& b) const {
    if (sink.items.data == nullptr) return;
    const WorldManifold contact(manifold, a, b);
    const Vec3f relative = contact.RelativeVelocity(manifold, a, b, contact.nearest);
    const double approach = Max(-Dot(relative, contact.normal), 0.0F);
    const double gap = contact.gaps[contact.nearest];
    const double time_of_impact = gap <= 0 ? 0 : Min(gap / approach, seconds);
    const Vec3f position =
        Cast<float>(a.position + Cast<double>(a.velocity.linear) * time_of_impact) +
        contact.arms[contact.nearest];
    const bool is_reported =
        approach >= Min(min_object_speeds[a.object],
                        b.is_world() ? min_collider_speeds[manifold.collider] : kFar);
    if (is_reported) {
      sink.Add({from + time_of_impact, a.id, a.object, manifold.collider, position, contact.normal,
                relative, b.id});
    } else if (!b.is_world() && approach >= min_object_speeds[b.object]) {
      sink.Add({from + time_of_impact, b.id, b.object, Manifold::kNoCollider, position,
                -contact.normal, -relative, a.id});
    }
  }
};

// The tally's sum counts the island edges that have changed, and its second sum the manifolds in
// use. If a rule gives a value that is not finite, the peak is its index + 1.
struct PreSolvePairs {
  BodyView view;
  ColliderView colliders;
  PairView pairs;
  In<ContactRule> rules;
  int32_t rule_count;
  In<int32_t> rule_targets;
  // Evaluates expressions on the bodies' particles.
  Machine machine;
  In<float> age;
  BodyContactReporter reporter;
  // Whether `edges` is uninitialised, because the list of pairs was rebuilt.
  bool are_edges_new;
  Out<IslandEdge> edges;

  SD_INLINE Tally operator()(int32_t i) const {
    const PairKey key = {pairs.keys[i]};
    const PlacedCollider* collider =
        key.has_collider() ? &colliders.colliders[key.second()] : nullptr;
    IslandEdge edge = {view.proxies[key.first()].body,
                       collider != nullptr ? view.count : view.proxies[key.second()].body,
                       static_cast<int32_t>(pairs.firsts[i]), 0};
    Tally tally;
    tally.second_sum = pairs.used[i];
    for (int32_t n = 0; n < pairs.used[i]; ++n) edge.flags |= PreSolve(edge, n, collider, tally);
    if (!are_edges_new && edges[i].flags == edge.flags) return tally;
    edges.Set(i, edge);
    tally.sum = 1;
    return tally;
  }

 private:
  // Returns the flags that the pair's manifold `n` contributes to its edge.
  SD_INLINE uint32_t PreSolve(const IslandEdge& edge, int32_t n, const PlacedCollider* collider,
                              Tally& tally) const {
    const Body& a = view.bodies[edge.a];
    const Body& b = view.bodies[edge.b];
    const Manifold& before = pairs.manifolds[edge.first + n];
    const Material& own = view.materials[a.object];
    const ContactMaterial other = collider != nullptr
                                      ? collider->material
                                      : ContactMaterial{view.materials[b.object].friction,
                                                        view.materials[b.object].restitution};
    const float friction = SqrtF(own.friction * static_cast<float>(other.friction));
    const float restitution = Max(own.restitution, static_cast<float>(other.restitution));
    const auto is_moving_kinematic = [](const Body& body) SD_LAMBDA {
      return body.inverse_mass == 0 && body.is_still == 0;
    };
    uint32_t flags = 1U << n;
    if (is_moving_kinematic(a) || is_moving_kinematic(b) ||
        (collider != nullptr && collider->moves))
      flags |= IslandEdge::kDisturbs;
    const bool responds = collider != nullptr && collider->response.kind != Response::Kind::kBounce;
    if (rule_count == 0 && !responds && before.friction == friction &&
        before.restitution == restitution)
      return flags;

    Manifold manifold = before;
    manifold.friction = friction;
    manifold.restitution = restitution;
    manifold.surface_velocity = {};
    manifold.flags &= ~Manifold::kDropped;
    for (int32_t rule = 0; rule < rule_count; ++rule) {
      if (!Run(rules[rule], edge, (before.flags & Manifold::kDropped) != 0, manifold))
        tally.peak = rule + 1;
    }
    const bool is_dropped = (manifold.flags & Manifold::kDropped) != 0;
    if (!(manifold.surface_velocity == Vec3f{}) ||
        is_dropped != ((before.flags & Manifold::kDropped) != 0))
      flags |= IslandEdge::kDisturbs;
    if (is_dropped) {
      flags &= ~IslandEdge::kActive;
    } else if (responds && collider->response.sticks()) {
      manifold.flags |= Manifold::kSticks;
    } else if (responds) {
      const WorldManifold contact(manifold, a, b);
      const float closing =
          -Dot(contact.RelativeVelocity(manifold, a, b, contact.nearest), contact.normal);
      flags = contact.gaps[contact.nearest] <= Max(closing * reporter.seconds, 0.0)
                  ? IslandEdge::kKills
                  : 0;
      if (flags != 0) reporter.Report(manifold, a, b);
    }
    pairs.manifolds.Set(edge.first + n, manifold);
    return flags;
  }

  // Runs a rule from the side of a body that it applies to. Returns whether all its values were
  // finite.
  SD_INLINE bool Run(const ContactRule& rule, const IslandEdge& edge, bool was_dropped,
                     Manifold& manifold) const {
    const Body& a = view.bodies[edge.a];
    const Body& b = view.bodies[edge.b];
    const auto matches = [&](int32_t object, int32_t partner) SD_LAMBDA {
      return object >= 0 &&
             RuleApplies(rule_targets, rule.first_object, rule.first_partner, object) &&
             RuleApplies(rule_targets, rule.first_partner, rule.end, partner);
    };
    const bool is_first = matches(a.object, b.is_world() ? ~manifold.collider : b.object);
    if (!is_first && !matches(b.object, a.object)) return true;
    const float sign = is_first ? 1 : -1;
    const int32_t body = is_first ? edge.a : edge.b;
    const WorldManifold contact(manifold, a, b);
    const Vec3f normal = contact.normal * sign;
    const ParticleKinematics<1> motions = {
        Cast<float>(a.position) + contact.arms[contact.nearest],
        contact.RelativeVelocity(manifold, a, b, contact.nearest) * sign, age[body]};
    const float extras[ContactRule::kExtras] = {normal.x,
                                                normal.y,
                                                normal.z,
                                                -contact.gaps[contact.nearest],
                                                manifold.friction,
                                                manifold.restitution,
                                                was_dropped ? 1.0F : 0.0F};
    const Program* programs[] = {&rule.drop, &rule.friction, &rule.restitution,
                                 &rule.surface_velocity};
    for (int i = 0; i < 4; ++i) {
      if (programs[i]->components == 0) continue;
      const Vec3f value = machine.Run(*programs[i], Lanes<1>{body, body, 1}, motions, extras);
      if (i > 0 && !(Abs(value.x) + (i == 3 ? Abs(value.y) + Abs(value.z) : 0) < 1e18F))
        return false;
      if (i == 0 && Abs(value.x) > 0) manifold.flags |= Manifold::kDropped;
      if (i == 1) manifold.friction = Clamp(value.x, 0.0F, kMaxRuleFriction);
      if (i == 2) manifold.restitution = Clamp(value.x, 0.0F, 1.0F);
      if (i == 3) manifold.surface_velocity = value * sign;
    }
    return true;
  }
};

}  // namespace spindrift

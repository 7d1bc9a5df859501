// What the solids do once a step, on the sorted particles.
#pragma once

#include "gpu/contact/contact_particles.h"
#include "gpu/deformable/vertex_view.h"
#include "gpu/device/append_view.h"
#include "gpu/geometry/moving_triangle.h"

namespace spindrift {

// From ids to slots in a VertexView.
struct VertexIndex {
  In<int64_t> first_ids;
  In<int32_t> first_slots;
  int32_t pieces;

  SD_INLINE int32_t SlotOf(int64_t id) const {
    const int32_t piece = LowerBound(first_ids, pieces, id + 1) - 1;
    return first_slots[piece] + static_cast<int32_t>(id - first_ids[piece]);
  }
};

// Tallies the particles that are no liquid.
struct FindHomes {
  In<Material> materials;
  In<int32_t> object;
  Int64View id;
  VertexIndex index;
  Domain owned;
  Out<int32_t> home;

  SD_INLINE Tally operator()(int32_t i) const {
    const Material& material = materials[object[i]];
    home.Set(i, material.has_structure() ? index.SlotOf(id[i]) : -1);
    return {i >= owned.begin && i < owned.end && !material.is_liquid() ? 1 : 0};
  }
};

struct ListDead {
  In<int32_t> object;
  Int64View id;
  AppendView<int64_t> ids;

  SD_INLINE void operator()(int32_t i) const {
    if (object[i] < 0) ids.Add(id[i]);
  }
};

// For the rest of a body that has lost a particle.
struct FollowTheDead {
  In<int64_t> doomed;
  int32_t count;
  Int64View id;
  Out<int32_t> object;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t found = LowerBound(doomed, count, id[i]);
    if (found < count && doomed[found] == id[i]) object.Set(i, -1);
  }
};

struct Publish {
  In<int32_t> home;
  PositionView position;
  VectorIn velocity;
  Out<Start> starts;

  SD_INLINE void operator()(int32_t i) const {
    if (home[i] >= 0) starts.Set(home[i], {position[i], velocity[i], 0});
  }
};

// See ContactParticles::Side. No point of a triangle is farther from a corner than 0.58 of its
// longest edge.
struct FindSheets {
  VertexView home;
  Fans fans;
  Out<Vec3f> sheets;

  SD_INLINE void operator()(int32_t i) const {
    Vec3d normal = {};
    double longest = 0;
    fans.ForEach(i, [&](int32_t b, int32_t c) SD_LAMBDA {
      const Triangle triangle = {{}, home.Between(i, b), home.Between(i, c)};
      normal += triangle.Normal();
      longest =
          Max(longest,
              Largest({Length(triangle.b), Length(triangle.c), Length(triangle.c - triangle.b)}));
    });
    sheets.Set(i, Cast<float>(DirectionOr(normal, {}) * (0.58 * longest)));
  }
};

// The liquid's solver takes it that the contacts will push as they did in the last step.
struct AssumeSupport {
  VectorIn support;
  float seconds;
  VectorOut velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(velocity, Fma(at.Load(support), Splat<W>(seconds), at.Load(velocity)));
  }
};

// The planes that pass between the rest of a step and its substeps.
struct Handover {
  VectorOut velocity;
  // The velocity that moves the particle in this step.
  VectorOut drift;
  VectorOut support;
  VectorOut moving, shift;
  float seconds;
};

// What the step has done to a solid's velocity so far becomes its acceleration. A liquid goes on at
// its drift, less the support that was assumed.
struct OpenSubsteps {
  ContactParticles members;
  Handover columns;
  VectorIn start_velocity;
  // What is still to be added: gravity, and each vertex's change of velocity by the air.
  Vec3f gravity;
  VectorIn breeze;
  PositionView position;
  // Where the anchors are at the end of the step.
  In<Position> anchors;
  LengthScale scale;
  VectorOut acceleration;
  Out<float> inverse_mass, lead;

  SD_INLINE void operator()(int32_t i) const {
    const Material& material = members.MaterialOf(i);
    const int32_t home = members.home[i];
    columns.shift.Set(i, {});
    lead.Set(i, material.lead);
    inverse_mass.Set(i, home < 0 ? 1 / material.mass : members.vertices[home].inverse_mass);
    if (material.is_liquid()) {
      columns.moving.Set(i, columns.drift[i]);
      acceleration.Set(i, -columns.support[i]);
    } else if (home >= 0 && members.vertices[home].anchor >= 0) {
      columns.moving.Set(
          i, Cast<float>(scale.ToMetres(anchors[members.vertices[home].anchor] - position[i]) /
                         columns.seconds));
      acceleration.Set(i, {});
    } else {
      Vec3f change = columns.velocity[i] - start_velocity[i];
      if (home >= 0 && breeze.x.data != nullptr) change += breeze[home];
      columns.moving.Set(i, start_velocity[i]);
      acceleration.Set(i, change / columns.seconds + gravity);
    }
  }
};

struct RestLiquid {
  ContactParticles members;
  In<int32_t> pairs;
  Out<float> inverse_mass;

  SD_INLINE void operator()(int32_t i) const {
    if (pairs[i] == 0 && members.MaterialOf(i).is_liquid()) inverse_mass.Set(i, -1);
  }
};

struct CloseSubsteps {
  ContactParticles members;
  Handover columns;
  In<float> inverse_mass;

  SD_INLINE void operator()(int32_t i) const {
    const float seconds = columns.seconds;
    if (!members.MaterialOf(i).is_liquid()) {
      columns.velocity.Set(i, columns.moving[i]);
    } else if (inverse_mass[i] > 0) {
      const Vec3f change = columns.moving[i] - columns.drift[i];
      columns.velocity.Set(i, columns.velocity[i] + change);
      columns.support.Set(i, columns.support[i] + change / seconds);
    } else {
      columns.velocity.Set(i, columns.velocity[i] - columns.support[i] * seconds);
      columns.drift.Set(i, columns.drift[i] - columns.support[i] * (seconds / 2));
      columns.support.Set(i, {});
      return;
    }
    columns.drift.Set(i, columns.shift[i] / seconds);
  }
};

// Contacts with a cloth's particles carry the load. This keeps a grain or a liquid that is forced
// past them on its own side of the triangles, from either side. The tally's peak is the object + 1
// of a cloth that it met where the particles are too far apart to make contacts.
struct StopAtCloth {
  ContactParticles members;
  ContactTable table;
  Handover columns;
  PositionView position;
  // Its velocities are drifts.
  VertexView home;
  Fans fans;

  SD_INLINE Tally operator()(int32_t i) const {
    constexpr int kRounds = 4;
    constexpr double kLongestEdge = 3;
    for (int round = 0; round < kRounds && members.home[i] < 0; ++round) {
      const Vec3d end = Cast<double>(columns.drift[i]) * columns.seconds;
      const Crossing first = FirstCrossing(i, end);
      if (first.passage.share == kFar) break;
      const auto& [a, b, c] = first.end;
      if (Largest({Length(b - a), Length(c - b), Length(a - c)}) >
          kLongestEdge * home.scale.spacing)
        return {0, home.vertices[first.vertex].object + 1};
      const Vec3d normal = DirectionOr(first.end.Normal(), Axis(1)) * first.passage.side;
      const Vec3d own = Cast<double>(home.starts[first.vertex].velocity);
      const double needed = home.scale.spacing / 4 - Dot(end - a, normal);
      // In a fold that leaves it no way out, it goes along with the cloth.
      columns.drift.Set(
          i, Cast<float>(round == kRounds - 2 ? own : (end + normal * needed) / columns.seconds));
      // The cloth does not feel this, so it may only take speed away.
      const Vec3d velocity = Cast<double>(columns.velocity[i]);
      const double stopped = Min(Dot(own, normal), 0.0) - Dot(velocity, normal);
      columns.velocity.Set(i, Cast<float>(velocity + normal * Max(stopped, 0.0)));
    }
    return {};
  }

 private:
  struct Crossing {
    Passage passage;
    Triangle end;
    int32_t vertex;
  };

  SD_INLINE Crossing FirstCrossing(int32_t i, const Vec3d& end) const {
    Crossing first = {};
    const Position origin = position[i];
    const auto start_of = [&](int32_t v) SD_LAMBDA {
      return home.scale.ToMetres(home.starts[v].position - origin);
    };
    const auto shift_of = [&](int32_t v) SD_LAMBDA {
      return Cast<double>(home.starts[v].velocity) * columns.seconds;
    };
    for (int32_t n = 0; n < table.pairs[i]; ++n) {
      const int32_t a = members.home[BitsOf(table.At(i, kMaxWallContacts + n)[Slot<1>::kPartner])];
      if (a < 0) continue;
      fans.ForEach(a, [&](int32_t b, int32_t c) SD_LAMBDA {
        const Triangle before = {start_of(a), start_of(b), start_of(c)};
        const Triangle after = {before.a + shift_of(a), before.b + shift_of(b),
                                before.c + shift_of(c)};
        const Passage passage = FindPassage(before, after, {}, end);
        if (passage.share < first.passage.share) first = {passage, after, a};
      });
    }
    return first;
  }
};

}  // namespace spindrift

// The kernels that the deformable solver runs on the sorted particles once in each step.
#pragma once

#include "gpu/contact/contact_particles.h"
#include "gpu/deformable/vertex_view.h"
#include "gpu/device/append_view.h"
#include "gpu/geometry/moving_triangle.h"
#include "gpu/particles/dead_marker.h"

namespace spindrift {

// Maps particle ids to slots in a VertexView. The arrays have one entry for each structure
// instance.
struct VertexIndex {
  In<int64_t> first_ids;
  In<int32_t> first_slots;
  int32_t instance_count;

  SD_INLINE int32_t SlotOf(int64_t id) const {
    const int32_t instance = LowerBound(first_ids, instance_count, id + 1) - 1;
    return first_slots[instance] + static_cast<int32_t>(id - first_ids[instance]);
  }
};

// Finds each particle's slot in the VertexView, and counts the owned particles that are not liquid.
struct FindVertexSlots {
  In<Material> materials;
  In<int32_t> object;
  Int64View id;
  VertexIndex index;
  Domain owned;
  Out<int32_t> vertex_slot;

  SD_INLINE Tally operator()(int32_t i) const {
    const Material& material = materials[object[i]];
    vertex_slot.Set(i, material.has_structure() ? index.SlotOf(id[i]) : kNoVertexSlot);
    return {i >= owned.begin && i < owned.end && !material.is_liquid() ? 1 : 0};
  }
};

struct ListDead {
  In<int32_t> object;
  Int64View id;
  AppendView<int64_t> ids;

  SD_INLINE void operator()(int32_t i) const {
    if (object[i] == kDead) ids.Add(id[i]);
  }
};

// Kills the particles whose ids are in a sorted list: the rest of each shape-matched body or quad
// that has lost a particle.
struct KillListed {
  In<int64_t> sorted_ids;
  int32_t count;
  Int64View id;
  Out<int32_t> object;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t found = LowerBound(sorted_ids, count, id[i]);
    if (found < count && sorted_ids[found] == id[i]) object.Set(i, kDead);
  }
};

// Copies each vertex's position and velocity from the sorted particles to its slot.
struct WriteVertexStarts {
  In<int32_t> vertex_slot;
  PositionView position;
  VectorIn velocity;
  Out<VertexStart> starts;

  SD_INLINE void operator()(int32_t i) const {
    if (vertex_slot[i] != kNoVertexSlot) starts.Set(vertex_slot[i], {position[i], velocity[i], 0});
  }
};

// Computes ContactParticles::Side::sheet for each vertex of a cloth.
struct FindSheets {
  VertexView structures;
  TriangleFans fans;
  Out<Vec3f> sheets;

  SD_INLINE void operator()(int32_t i) const {
    Vec3d normal = {};
    double longest_edge = 0;
    fans.ForEach(i, [&](int32_t b, int32_t c) SD_LAMBDA {
      const Triangle triangle = {{}, structures.Between(i, b), structures.Between(i, c)};
      normal += triangle.Normal();
      longest_edge =
          Max(longest_edge,
              Largest({Length(triangle.b), Length(triangle.c), Length(triangle.c - triangle.b)}));
    });
    sheets.Set(i, Cast<float>(DirectionOr(normal, {}) * (kClothDiscRadius * longest_edge)));
  }
};

// Applies the last step's contact forces to the liquid, so that its pressure solve allows for them.
struct AssumeSupport {
  VectorIn support;
  float seconds;
  VectorOut velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(velocity, Fma(at.Load(support), Splat<W>(seconds), at.Load(velocity)));
  }
};

// The columns through which a step and its substeps exchange their results.
struct StepColumns {
  VectorOut velocity;
  // The velocity that moves the particle in this step.
  VectorOut mean_velocity;
  VectorOut support;
  VectorOut substep_velocity, shift;
  float seconds;
};

// Sets the substeps' initial state. The change that the step has made to a solid's velocity so far
// is spread over the substeps as an acceleration. A liquid starts at its mean velocity, and its
// acceleration takes back the support that was assumed.
struct InitSubsteps {
  ContactParticles particles;
  StepColumns columns;
  VectorIn start_velocity;
  // What the step has not yet applied: gravity, and each vertex's change of velocity by the air and
  // by damping.
  Vec3f gravity;
  VectorIn air_velocity_change;
  PositionView position;
  // The anchors' positions at the end of the step.
  In<Position> anchors;
  LengthScale scale;
  VectorOut acceleration;
  Out<float> inverse_mass, damping_time;

  SD_INLINE void operator()(int32_t i) const {
    const Material& material = particles.MaterialOf(i);
    const int32_t vertex_slot = particles.vertex_slot[i];
    columns.shift.Set(i, {});
    damping_time.Set(i, material.damping_time);
    inverse_mass.Set(i, vertex_slot == kNoVertexSlot
                            ? 1 / material.mass
                            : particles.vertices[vertex_slot].inverse_mass);
    if (material.is_liquid()) {
      columns.substep_velocity.Set(i, columns.mean_velocity[i]);
      acceleration.Set(i, -columns.support[i]);
    } else if (vertex_slot != kNoVertexSlot &&
               particles.vertices[vertex_slot].anchor != Vertex::kNoAnchor) {
      columns.substep_velocity.Set(
          i, Cast<float>(
                 scale.ToMetres(anchors[particles.vertices[vertex_slot].anchor] - position[i]) /
                 columns.seconds));
      acceleration.Set(i, {});
    } else {
      Vec3f change = columns.velocity[i] - start_velocity[i];
      if (vertex_slot != kNoVertexSlot && air_velocity_change.x.data != nullptr)
        change += air_velocity_change[vertex_slot];
      columns.substep_velocity.Set(i, start_velocity[i]);
      acceleration.Set(i, change / columns.seconds + gravity);
    }
  }
};

// Leaves out of the substeps each liquid particle that is near no solid.
struct DeactivateLiquid {
  ContactParticles particles;
  In<int32_t> pairs;
  Out<float> inverse_mass;

  SD_INLINE void operator()(int32_t i) const {
    if (pairs[i] == 0 && particles.MaterialOf(i).is_liquid())
      inverse_mass.Set(i, kInactiveInverseMass);
  }
};

// Hands the substeps' result back to the step, and updates the liquid's support. A liquid particle
// that took no part gives back the support that was assumed for it.
struct FinishSubsteps {
  ContactParticles particles;
  StepColumns columns;
  In<float> inverse_mass;
  // Under flip, solids have a support too: the acceleration by their constraints and contacts. It
  // goes this fraction of the way to that of this step.
  float solid_support_rate;

  SD_INLINE void operator()(int32_t i) const {
    const float seconds = columns.seconds;
    if (!particles.MaterialOf(i).is_liquid()) {
      if (solid_support_rate > 0) {
        const Vec3f own = (columns.substep_velocity[i] - columns.velocity[i]) / seconds;
        columns.support.Set(i,
                            columns.support[i] + (own - columns.support[i]) * solid_support_rate);
      }
      columns.velocity.Set(i, columns.substep_velocity[i]);
    } else if (inverse_mass[i] > 0) {
      const Vec3f change = columns.substep_velocity[i] - columns.mean_velocity[i];
      columns.velocity.Set(i, columns.velocity[i] + change);
      columns.support.Set(i, columns.support[i] + change / seconds);
    } else {
      columns.velocity.Set(i, columns.velocity[i] - columns.support[i] * seconds);
      columns.mean_velocity.Set(i, columns.mean_velocity[i] - columns.support[i] * (seconds / 2));
      columns.support.Set(i, {});
      return;
    }
    columns.mean_velocity.Set(i, columns.shift[i] / seconds);
  }
};

// Continuous collision detection (CCD) of grains and liquid against a cloth's triangles, from
// either side. Contacts with the cloth's particles carry the load, and this only stops what is
// forced past them. If a particle crosses a triangle that is too stretched to make contacts, the
// tally's peak is that cloth's object index plus 1.
struct SweepAgainstCloth {
  ContactParticles particles;
  ContactTable table;
  StepColumns columns;
  PositionView position;
  // The velocities in its `starts` are the mean velocities over the step.
  VertexView structures;
  TriangleFans fans;

  SD_INLINE Tally operator()(int32_t i) const {
    for (int iteration = 0;
         iteration < kClothCcdIterations && particles.vertex_slot[i] == kNoVertexSlot;
         ++iteration) {
      const Vec3d end = Cast<double>(columns.mean_velocity[i]) * columns.seconds;
      const Crossing first = FirstCrossing(i, end);
      if (first.hit.fraction == kFar) break;
      const auto& [a, b, c] = first.end;
      if (Largest({Length(b - a), Length(c - b), Length(a - c)}) >
          kMaxStretchedClothEdge * structures.scale.spacing)
        return {0, structures.vertices[first.vertex].object + 1};
      const Vec3d normal = DirectionOr(first.end.Normal(), Axis(1)) * first.hit.side;
      const Vec3d cloth_velocity = Cast<double>(structures.starts[first.vertex].velocity);
      const double push_out = structures.scale.spacing * kClothCcdClearance - Dot(end - a, normal);
      // A particle that is still crossing by now is trapped in a fold, and moves with the cloth.
      columns.mean_velocity.Set(i, Cast<float>(iteration == kClothCcdIterations - 2
                                                   ? cloth_velocity
                                                   : (end + normal * push_out) / columns.seconds));
      // The cloth gets no reaction from this, so it may only remove speed from the particle.
      const Vec3d velocity = Cast<double>(columns.velocity[i]);
      const double speed_change = Min(Dot(cloth_velocity, normal), 0.0) - Dot(velocity, normal);
      columns.velocity.Set(i, Cast<float>(velocity + normal * Max(speed_change, 0.0)));
    }
    return {};
  }

 private:
  struct Crossing {
    PointTriangleHit hit;
    Triangle end;
    int32_t vertex;
  };

  SD_INLINE Crossing FirstCrossing(int32_t i, const Vec3d& end) const {
    Crossing first = {};
    const Position origin = position[i];
    const auto start_of = [&](int32_t v) SD_LAMBDA {
      return structures.scale.ToMetres(structures.starts[v].position - origin);
    };
    const auto shift_of = [&](int32_t v) SD_LAMBDA {
      return Cast<double>(structures.starts[v].velocity) * columns.seconds;
    };
    for (int32_t n = 0; n < table.pairs[i]; ++n) {
      const int32_t a =
          particles.vertex_slot[BitsOf(table.At(i, kMaxWallContacts + n)[Slot<1>::kPartner])];
      if (a == kNoVertexSlot) continue;
      fans.ForEach(a, [&](int32_t b, int32_t c) SD_LAMBDA {
        const Triangle before = {start_of(a), start_of(b), start_of(c)};
        const Triangle after = {before.a + shift_of(a), before.b + shift_of(b),
                                before.c + shift_of(c)};
        const PointTriangleHit hit = SweepPointTriangle(before, after, {}, end);
        if (hit.fraction < first.hit.fraction) first = {hit, after, a};
      });
    }
    return first;
  }
};

}  // namespace spindrift

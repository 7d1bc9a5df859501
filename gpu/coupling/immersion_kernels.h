// The kernels of immersion.h, in the order in which they run. A "sorted point" is a strand's
// particle or a grain, and a "body point" lies on a small rigid body.
#pragma once

#include "gpu/coupling/immersion_law.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// Each owned particle has three sums. They first hold its crowding, and then its change of
// velocity.
struct LiquidTotals {
  static constexpr int kWords = 3;

  ImmersionLiquid owned;
  Out<int64_t> words;

  SD_INLINE int64_t WordOf(int32_t slot) const { return int64_t{slot - owned.first} * kWords; }

  // Adds `value`, times each particle's weight, to the particles round a point.
  SD_INLINE void Spread(const Position& point, uint32_t bits, const Vec3f& value) const {
    if (value == Vec3f{}) return;
    owned.ForEachNear(point, bits, [&](int32_t j, double weight, const Vec3f&) SD_LAMBDA {
      for (int axis = 0; axis < kWords; ++axis) {
        if (value[axis] != 0)
          AtomicAdd(words, WordOf(j) + axis, RoundToInt(value[axis] * weight * kImmersionUnits));
      }
    });
  }
  // Returns a particle's sums, and clears them.
  SD_INLINE Vec3f Take(int32_t slot) const {
    const int64_t word = WordOf(slot);
    const Vec3<int64_t> sums = {words[word], words[word + 1], words[word + 2]};
    if (sums == Vec3<int64_t>{}) return {};
    for (int axis = 0; axis < kWords; ++axis) words.Set(word + axis, 0);
    return Cast<float>(Cast<double>(sums) / kImmersionUnits);
  }
};

struct ClearLiquidTotals {
  Out<int64_t> words;

  SD_INLINE void operator()(int32_t i) const {
    for (int word = 0; word < LiquidTotals::kWords; ++word)
      words.Set(int64_t{i} * LiquidTotals::kWords + word, 0);
  }
};

// Point `number` of a body.
struct BodyPoint {
  int32_t body, number;
};

struct BodyPointView {
  In<BodyPoint> points;
  In<Body> bodies;
  // Indexed as BodyShapeLibrary::shapes is.
  In<ImmersedShape> shapes;
  LengthScale scale;

  SD_INLINE Vec3d AxisOf(const Body& body) const {
    return DirectionOr(Cast<double>(body.rotation(Cast<float>(shapes[body.shape].axis))), {});
  }
  // The signed distance of a point from its body's centre of mass, along the axis.
  SD_INLINE double LeverOf(const Body& body, int32_t number) const {
    const ImmersedShape& shape = shapes[body.shape];
    return shape.length * ((number + 0.5) / shape.points - 0.5);
  }
  SD_INLINE const Body& BodyOf(int32_t i) const { return bodies[points[i].body]; }
  SD_INLINE Position PositionOf(int32_t i) const {
    const Body& body = BodyOf(i);
    return scale.ToUnits(body.position + AxisOf(body) * LeverOf(body, points[i].number));
  }
};

// These two spread each point's reaction, or where `reactions` is null, its weights. Launch the
// first over the ghosts too.
struct SpreadFromSortedPoints {
  LiquidTotals totals;
  VectorIn reactions;

  SD_INLINE void operator()(int32_t i) const {
    const ImmersionMaterial& material = totals.owned.materials[totals.owned.object[i]];
    if (!material.is_point()) return;
    totals.Spread(totals.owned.position[i], material.bits,
                  reactions.x.data != nullptr ? reactions[i] : Vec3f{1, 0, 0});
  }
};

struct SpreadFromBodyPoints {
  LiquidTotals totals;
  BodyPointView view;
  In<Vec3f> reactions;

  SD_INLINE void operator()(int32_t i) const {
    totals.Spread(view.PositionOf(i), totals.owned.materials[view.BodyOf(i).object].bits,
                  reactions.data != nullptr ? reactions[i] : Vec3f{1, 0, 0});
  }
};

struct StoreCrowding {
  LiquidTotals totals;
  Out<float> crowding;

  SD_INLINE void operator()(int32_t i) const { crowding.Set(i, totals.Take(i).x); }
};

// Changes the velocity of each sorted point, and writes every particle's reaction.
struct ImmerseSortedPoints {
  LiquidSampler sampler;
  ColliderView colliders;
  ImmersionSettings settings;
  Int64View id;
  In<int32_t> vertex_slot;
  In<Vertex> vertices;
  VectorOut velocity, reaction;

  SD_INLINE void operator()(int32_t i) const {
    reaction.Set(i, {});
    const ImmersionMaterial& material = sampler.liquid.materials[sampler.liquid.object[i]];
    if (!material.is_point()) return;
    const Position position = sampler.liquid.position[i];
    const LiquidSample liquid = SampleOf(sampler.At(position, material.bits),
                                         settings.scale.ToMetres(position), colliders, settings);
    if (liquid.fill == 0) return;
    const ImmersedPoint point = PointOf(i, material, liquid);
    const ImmersionLaw law = LawOf(material.shape, point, liquid, settings);
    const Vec3d dry_change = law.ImpulseAt(point.dry_velocity) * point.inverse_mass;
    const Vec3d along = point.axis * Dot(point.axis, dry_change);
    const Vec3d change = (dry_change - along) / (1 + law.across * point.inverse_mass) +
                         along / (1 + law.along * point.inverse_mass);
    velocity.Set(i, velocity[i] + Cast<float>(change));
    reaction.Set(i, law.ReactionAt(point.dry_velocity + change, settings.up));
  }

 private:
  SD_INLINE ImmersedPoint PointOf(int32_t i, const ImmersionMaterial& material,
                                  const LiquidSample& liquid) const {
    const Vec3d start = Cast<double>(sampler.start_velocity[i]);
    const Vec3d dry = Cast<double>(velocity[i]);
    if (material.kind == ImmersionMaterial::Kind::kGrains)
      return {1, material.mass, 1.0 / material.mass, start, dry, {0, 0, 0}, liquid.packing};
    const Vertex& vertex = vertices[vertex_slot[i]];
    return {static_cast<double>(vertex.area) / material.thickness,
            vertex.mass,
            vertex.inverse_mass,
            start,
            vertex.inverse_mass > 0 ? dry : start,
            TangentOf(i),
            0};
  }

  // A strand's particles have consecutive ids, and lie about a spacing apart.
  SD_INLINE Vec3d TangentOf(int32_t i) const {
    const ImmersionLiquid& all = sampler.liquid;
    const Position position = all.position[i];
    Vec3f before = {}, after = {};
    all.cells.ForEachNear(position, [&](int32_t first, int32_t end) SD_LAMBDA {
      for (int32_t j = first; j < end; ++j) {
        if (all.object[j] != all.object[i]) continue;
        if (id[j] == id[i] - 1) before = all.OffsetTo(j, position);
        if (id[j] == id[i] + 1) after = all.OffsetTo(j, position);
      }
    });
    return DirectionOr(Cast<double>(after - before), {});
  }
};

// Adds one partition's owned particles to the sums of each body point.
struct SampleAtBodyPoints {
  LiquidSampler sampler;
  BodyPointView view;
  Out<int64_t> sums;

  SD_INLINE void operator()(int32_t i) const {
    const SampleSums own =
        sampler.At(view.PositionOf(i), sampler.liquid.materials[view.BodyOf(i).object].bits);
    for (int word = 0; word < SampleSums::kWords; ++word)
      AtomicAdd(sums, int64_t{i} * SampleSums::kWords + word, own.words[word]);
  }
};

// The velocity of a body's centre of mass and its angular velocity, in double precision.
struct BodyMotion {
  Vec3d linear, angular;

  SD_INLINE static BodyMotion Of(const Twist& twist) {
    return {Cast<double>(twist.linear), Cast<double>(twist.angular)};
  }
  SD_INLINE BodyMotion Plus(const BodyMotion& other, double scale) const {
    return {linear + other.linear * scale, angular + other.angular * scale};
  }
  SD_INLINE static BodyMotion DryOf(const Body& body, double seconds) {
    return Of(body.velocity).Plus(Of(body.acceleration), seconds);
  }
  SD_INLINE Vec3d At(const Vec3d& arm) const { return linear + Cross(angular, arm); }
};

struct FindBodyPointLaws {
  BodyPointView view;
  In<BodyShape> body_shapes;
  In<int64_t> sums;
  ColliderView colliders;
  ImmersionSettings settings;
  Out<ImmersionLaw> laws;

  SD_INLINE void operator()(int32_t i) const {
    const Body& body = view.BodyOf(i);
    const ImmersedShape& shape = view.shapes[body.shape];
    const Vec3d axis = view.AxisOf(body);
    const Vec3d arm = axis * view.LeverOf(body, view.points[i].number);
    SampleSums own;
    for (int word = 0; word < SampleSums::kWords; ++word)
      own.words[word] = sums[int64_t{i} * SampleSums::kWords + word];
    const ImmersedPoint point = {1.0 / shape.points,
                                 body_shapes[body.shape].mass / shape.points,
                                 static_cast<double>(body.inverse_mass) * shape.points,
                                 BodyMotion::Of(body.velocity).At(arm),
                                 BodyMotion::DryOf(body, settings.seconds).At(arm),
                                 axis,
                                 0};
    laws.Set(
        i, LawOf(shape, point, SampleOf(own, body.position + arm, colliders, settings), settings));
  }
};

// Solves for each small body's velocity under the laws of all its points, and adds the change to
// its acceleration. Launch it over the points; the first of each body does the work.
struct ImmerseBodies {
  BodyPointView view;
  In<BodyShape> body_shapes;
  In<ImmersionLaw> laws;
  ImmersionSettings settings;
  Out<Body> bodies;
  Out<BodyState> states;
  Out<Vec3f> reactions;

  SD_INLINE void operator()(int32_t first) const {
    if (view.points[first].number != 0) return;
    const int32_t index = view.points[first].body;
    Body body = bodies[index];
    const Vec3d axis = view.AxisOf(body);
    const BodyMotion dry = BodyMotion::DryOf(body, settings.seconds);
    const Load load = LoadOn(body, first, dry);
    BodyMotion change = {};
    if (load.is_wet && body.inverse_mass > 0) change = Solve(body, load);
    for (int32_t n = 0; n < view.shapes[body.shape].points; ++n) {
      const Vec3d velocity = dry.Plus(change, 1).At(axis * view.LeverOf(body, n));
      reactions.Set(first + n, laws[first + n].ReactionAt(velocity, settings.up));
    }
    if (!load.is_wet) return;
    body.acceleration = body.acceleration + Twist{Cast<float>(change.linear / settings.seconds),
                                                  Cast<float>(change.angular / settings.seconds)};
    bodies.Set(index, body);
    // A body that creeps through a thick liquid is slow enough to fall asleep, and must not.
    BodyState state = states[index];
    state.rest_seconds = 0;
    states.Set(index, state);
  }

 private:
  struct Load {
    // The impulse and its moment at the body's dry velocity.
    Vec3d impulse = {}, moment = {};
    // The sums of the laws' masses, and of those across the axis times the lever and its square.
    double along = 0, across = 0, first_moment = 0, second_moment = 0;
    // The moment of inertia that stands for the drag on the body's spin.
    double spin = 0;
    bool is_wet = false;
  };

  SD_INLINE Load LoadOn(const Body& body, int32_t first, const BodyMotion& dry) const {
    const ImmersedShape& shape = view.shapes[body.shape];
    Load load;
    for (int32_t n = 0; n < shape.points; ++n) {
      const ImmersionLaw& law = laws[first + n];
      if (law.fill == 0) continue;
      const double lever = view.LeverOf(body, n);
      const Vec3d impulse = law.ImpulseAt(dry.At(law.axis * lever));
      load.impulse += impulse;
      load.moment += Cross(law.axis * lever, impulse);
      load.along += law.along;
      load.across += law.across;
      load.first_moment += law.across * lever;
      load.second_moment += law.across * lever * lever;
      load.spin += shape.spin.At(law.density, law.viscosity, Length(dry.angular)) * law.fill *
                   settings.seconds / shape.points;
      load.is_wet = true;
    }
    load.moment += dry.angular * -load.spin;
    return load;
  }

  // The points lie on one line, so eliminating the linear velocity leaves a 3 × 3 system.
  SD_INLINE BodyMotion Solve(const Body& body, const Load& load) const {
    using Matrix = Symmetric<double>;
    const BodyShape& shape = body_shapes[body.shape];
    const Vec3d axis = view.AxisOf(body);
    const Affine axes = AxesOf(body.rotation);
    const double across_mass = shape.mass + load.across;
    const double offset = load.first_moment / across_mass;
    const double swing = load.second_moment - load.first_moment * offset;
    const Matrix inertia = Cast<double>(shape.inertia).Transformed(axes.x, axes.y, axes.z) +
                           Matrix{Vec3d{1, 1, 1} * (swing + load.spin), {0, 0, 0}} +
                           Matrix::Outer(axis) * -swing;
    const Vec3d angular = inertia.Inverse() * (load.moment - Cross(axis, load.impulse) * offset);
    const Vec3d along = axis * Dot(axis, load.impulse);
    return {along / (shape.mass + load.along) + (load.impulse - along) / across_mass -
                Cross(angular, axis) * offset,
            angular};
  }
};

struct ApplyImmersionReactions {
  LiquidTotals totals;
  VectorOut velocity, trial_velocity;

  SD_INLINE void operator()(int32_t i) const {
    const Vec3f change = totals.Take(i);
    if (change == Vec3f{}) return;
    velocity.Set(i, velocity[i] + change);
    trial_velocity.Set(i, trial_velocity[i] + change);
  }
};

}  // namespace spindrift

// The view of the particles, and the fault codes, that the effects' kernels share.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/expression/machine.h"
#include "gpu/geometry/bvh.h"
#include "gpu/geometry/primitive.h"
#include "gpu/math/affine.h"
#include "gpu/model/effects/selection.h"
#include "gpu/particles/dead_marker.h"

namespace spindrift {

// A kernel's tally counts deaths in `sum` for plain particles and rigid bodies, and in `second_sum`
// for sorted particles. Its `peak` has a Fault in the high word, and the index of the object or
// rule that caused it in the low word.
enum class Fault : int64_t { kNone, kLeftWorld, kFieldNotFinite, kRuleNotFinite };

SD_INLINE int64_t PackFault(Fault fault, int32_t index) {
  return static_cast<int64_t>(fault) << 32 | index;
}

struct EffectView {
  Machine machine;
  In<int32_t> listed_objects;
  In<MeshInterior> region_meshes;
  LengthScale scale;
  bool is_sorted;
  PositionView position;
  VectorOut velocity;
  Out<int32_t> object;
  Out<float> age;

  template <int W>
  SD_INLINE ParticleKinematics<W> Load(Lanes<W> at) const {
    return {{Metres(at, position.x), Metres(at, position.y), Metres(at, position.z)},
            at.Load(velocity),
            at.Load(age)};
  }

  // Returns 1 for the living particles that are selected, and 0 for the rest.
  template <int W>
  SD_INLINE Wide<float, W> Selects(const Selection& selection, Lanes<W> at) const {
    using F = Functions<W>;
    const Wide<int32_t, W> own = at.Load(object);
    Wide<float, W> chosen = F::Of(0);
    if (selection.first == selection.end) chosen = own == kDead ? chosen : F::Of(1);
    for (int32_t i = selection.first; i < selection.end; ++i) {
      chosen = own == listed_objects[i] ? F::Of(1) : chosen;
    }
    if (selection.where == Selection::Where::kAnywhere) return chosen;
    for (int lane = 0; lane < at.count; ++lane) {
      const Vec3d local = selection.to_region(scale.ToMetres(position[at.first + lane]));
      const bool is_inside = selection.region_mesh != Selection::kNoMesh
                                 ? IsInside(region_meshes[selection.region_mesh], local)
                                 : selection.region.OutermostFace(local).distance <= 0;
      if (is_inside != (selection.where == Selection::Where::kInside)) SetLane<W>(chosen, lane, 0);
    }
    return chosen;
  }

  // Marks as dead the particles for which `dies` is above zero, and tallies them.
  template <int W>
  SD_INLINE Tally Kill(Lanes<W> at, Wide<float, W> dies) const {
    if (!AnyBelow(-dies, 0)) return {};
    int64_t deaths = 0;
    for (int lane = 0; lane < at.count; ++lane) {
      if (!(LaneOf<W>(dies, lane) > 0) || object[at.first + lane] == kDead) continue;
      object.Set(at.first + lane, kDead);
      ++deaths;
    }
    return {.sum = is_sorted ? 0 : deaths, .second_sum = is_sorted ? deaths : 0};
  }

  // Stores the ages, and kills those that have reached their lifetime.
  template <int W>
  SD_INLINE Tally Age(Lanes<W> at, Wide<float, W> new_age) const {
    at.Store(age, new_age);
    return Kill(at, new_age >= at.Load(machine.lifetime) ? Splat<W>(1.0F) : Splat<W>(0.0F));
  }

 private:
  template <int W>
  SD_INLINE Wide<float, W> Metres(Lanes<W> at, const Int64View& axis) const {
    // The low word is taken as signed, so that a small negative value is not computed as the
    // difference of two large ones.
    const Wide<uint32_t, W> low = at.Load(axis.low);
    const auto high = Convert<float, W>(Convert<int32_t, W>(at.Load(axis.high) + (low >> 31)));
    return Fma(high, Splat<W>(0x1p32F), Convert<float, W>(Convert<int32_t, W>(low))) *
           static_cast<float>(scale.unit());
  }
};

}  // namespace spindrift

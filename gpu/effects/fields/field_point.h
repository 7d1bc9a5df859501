// The interface that a kind of force field implements. field_kinds.h lists the kinds.
#pragma once

#include <string_view>

#include "gpu/effects/effect_views.h"
#include "gpu/model/effects/field.h"

namespace spindrift {

// The keys under a field's kind in the scene, such as `axis` under `vortex`.
class FieldSettings {
 public:
  virtual ~FieldSettings() = default;

  // Returns the default in scene.proto where the scene leaves the key out.
  virtual double Number(std::string_view key) const = 0;
  virtual Vec3d Vector(std::string_view key, const Vec3d& fallback = {}) const = 0;

  // The vector, scaled to unit length. It is the y axis where the scene leaves the key out.
  Vec3f Direction(std::string_view key) const {
    const Vec3d given = Vector(key, Axis(1));
    return Cast<float>(DirectionOr(given / Largest(Abs(given)), Axis(1)));
  }
};

// W particles, as a field sees them.
template <int W>
struct FieldPoint {
  using Vector = Vec3<Wide<float, W>>;

  const EffectView& view;
  Lanes<W> at;
  const ParticleKinematics<W>& motion;
  // From the field's centre to each particle, in metres.
  Vector offset;

  // The unit vector away from the centre, or zero at the centre itself.
  SD_INLINE Vector Outward() const {
    const Wide<float, W> length = Functions<W>::Length(offset);
    return offset * (length > 0.0F ? 1.0F / length : length);
  }
};

// A kind of field derives from this, and adds:
//
//   static constexpr std::string_view kKey;    its key in the scene
//   template <int W> static Vector Evaluate(const Field&, const FieldPoint<W>&);
//
// Evaluate returns the acceleration at a magnitude of 1, before attenuation.
struct FieldKind {
  // Whether Evaluate returns instead a velocity that particles tend to, at a rate of `magnitude`.
  static constexpr bool kIsDrag = false;

  // Copies the kind's own keys into the field's `vector` and `parameters`.
  static void Read(const FieldSettings& /*settings*/, Field& /*field*/) {}
};

}  // namespace spindrift

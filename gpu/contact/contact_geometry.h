// The normal and the gap between two particles, from the surfaces that they stand for.
#pragma once

#include "gpu/contact/contact_particles.h"

namespace spindrift {

struct ContactGeometry {
  using Side = ContactParticles::Side;

  // Zero for two balls.
  Vec3f normal = {};
  float distance = 0;
  // Without a contact it is out of all reach.
  float gap = 1e30F;
  // Each is within the other's body, and the normal is the way for the two bodies to part.
  bool is_buried = false;

  // Of the faces that may part the two, it takes the one that parts them most.
  static SD_INLINE ContactGeometry Of(const ContactParticles& members, const Side& a, const Side& b,
                                      const Vec3f& offset) {
    // A body's face is used for the particles that lie within this cosine of its normal.
    constexpr float kFaceCosine = 0.75F;
    const float length = Root(Dot(offset, offset));
    const float radii = members.RadiusOf(a) + members.RadiusOf(b);
    if (const Vec3f sheet = SheetBetween(a, b, offset); !(sheet == Vec3f{})) {
      const float reach = Root(Dot(sheet, sheet));
      const float height = Dot(offset, sheet) / reach;
      if (length * length - height * height < reach * reach)
        return {sheet * ((height < 0 ? -1.0F : 1.0F) / reach), radii, Abs(height) - radii};
    }
    const float of_a = Dot(offset, Outwards(a));
    const float of_b = -Dot(offset, Outwards(b));
    // A face would push what is behind it further in.
    const bool is_behind = Min(of_a, of_b) < -length / 2;
    if (a.body >= 0 && b.body >= 0) {
      const float spacing = members.rules.spacing;
      const bool is_inside = is_behind || WouldInterlock(a, b, offset, spacing);
      // A soft body meets itself only face to face, and not where it is squeezed.
      if (a.body == b.body && (is_inside || !(Min(of_a, of_b) > length / 2))) return {};
      if (is_inside) return length < 0.9F * spacing ? Buried(a, b, offset) : ContactGeometry{};
    }
    const float over_a = IsFace(a) ? of_a : 0;
    const float over_b = IsFace(b) ? of_b : 0;
    if (Max(over_a, over_b) > kFaceCosine * length)
      return {over_a >= over_b ? a.facing : -b.facing, a.depth + b.depth,
              Max(over_a, over_b) - (a.depth + b.depth)};
    if (is_behind) return {};
    return {{}, radii, length - radii};
  }

  // A stretched cloth would have holes between its balls, and two cloths would mesh like gears.
  // Zero for two cloths unless one lies on the other.
  static SD_INLINE Vec3f SheetBetween(const Side& a, const Side& b, const Vec3f& offset) {
    const float along = Dot(a.sheet, b.sheet);
    const float both = Dot(a.sheet, a.sheet) * Dot(b.sheet, b.sheet);
    if (both == 0) return a.sheet + b.sheet;
    const Vec3f mean = (a.sheet + (along > 0 ? b.sheet : -b.sheet)) * 0.5F;
    const float height = Dot(offset, mean);
    const bool lies_on =
        along * along > 0.75F * both && 2 * height * height > Dot(offset, offset) * Dot(mean, mean);
    return lies_on ? mean : Vec3f{};
  }

 private:
  static SD_INLINE bool IsFace(const Side& side) { return Dot(side.facing, side.facing) > 0.9F; }

  // Zero in the middle of what is one particle thick.
  static SD_INLINE Vec3f Outwards(const Side& side) {
    const float square = Dot(side.facing, side.facing);
    return square > 0.05F ? side.facing / Root(square) : Vec3f{};
  }

  // One is under its body's outer layer, the two look the same way, or they are side by side.
  static SD_INLINE bool WouldInterlock(const Side& a, const Side& b, const Vec3f& offset,
                                       float spacing) {
    const Vec3f first = Outwards(a), second = Outwards(b);
    return Max(a.depth, b.depth) > 1.25F * spacing || Dot(first, second) > 0.5F ||
           (!(first == second) && Dot(offset, first - second) < 0.5F * Root(Dot(offset, offset)));
  }

  // Every such pair of two bodies pushes their centres apart, so that none can jam.
  static SD_INLINE ContactGeometry Buried(const Side& a, const Side& b, const Vec3f& offset) {
    const Vec3d centres = Cast<double>(offset + a.arm - b.arm) + Axis(1) * (a.depth * 0.01);
    const Vec3f normal = Cast<float>(
        DirectionOr(DirectionOr(centres, {}) + Cast<double>(a.facing - b.facing) * 0.45, {}));
    return {normal, Dot(offset, normal), 0, true};
  }
};

}  // namespace spindrift

// The narrow phase for two particles: their contact normal and gap. A particle of a cloth or of a
// shape-matched body acts as the piece of surface that it represents, and any other as a sphere.
#pragma once

#include "gpu/contact/contact_particles.h"

namespace spindrift {

struct ContactGeometry {
  using Side = ContactParticles::Side;
  // A gap that is beyond every search range.
  static constexpr float kNoContactGap = 1e30F;

  // The normal is zero for two spheres, whose normal follows the offset between them.
  Vec3f normal = {};
  // The separation at which the two touch.
  float distance = 0;
  float gap = kNoContactGap;
  // Whether each particle is inside the other's shape-matched body. The normal is then the
  // direction in which those two should separate.
  bool is_interpenetrating = false;

  // `offset` goes from `a` to `b`. Of the faces that could separate the two, this chooses the one
  // that gives the greatest gap.
  static SD_INLINE ContactGeometry Of(const ContactParticles& particles, const Side& a,
                                      const Side& b, const Vec3f& offset) {
    const float length = SqrtF(Dot(offset, offset));
    const float radii = particles.RadiusOf(a) + particles.RadiusOf(b);
    if (const Vec3f sheet = SheetBetween(a, b, offset); !(sheet == Vec3f{})) {
      const float disc_radius = SqrtF(Dot(sheet, sheet));
      const float height = Dot(offset, sheet) / disc_radius;
      if (length * length - height * height < disc_radius * disc_radius)
        return {sheet * ((height < 0 ? -1.0F : 1.0F) / disc_radius), radii, Abs(height) - radii};
    }
    const float height_over_a = Dot(offset, OutwardNormal(a));
    const float height_over_b = -Dot(offset, OutwardNormal(b));
    // A particle that is behind the other's face would be pushed further in by that face.
    const bool is_behind = Min(height_over_a, height_over_b) < -length / 2;
    if (a.part != ContactParticles::kNoPart && b.part != ContactParticles::kNoPart) {
      const float spacing = particles.settings.spacing;
      const bool is_inside = is_behind || WouldInterlock(a, b, offset, spacing);
      // A soft body collides with itself only face to face, and not where it is merely compressed.
      if (a.part == b.part && (is_inside || !(Min(height_over_a, height_over_b) > length / 2)))
        return {};
      if (is_inside)
        return length < kInterpenetrationRange * spacing ? Interpenetrating(a, b, offset)
                                                         : ContactGeometry{};
    }
    const float face_height_a = HasFaceNormal(a) ? height_over_a : 0;
    const float face_height_b = HasFaceNormal(b) ? height_over_b : 0;
    if (Max(face_height_a, face_height_b) > kParticleFaceCosine * length)
      return {face_height_a >= face_height_b ? a.normal : -b.normal, a.depth + b.depth,
              Max(face_height_a, face_height_b) - (a.depth + b.depth)};
    if (is_behind) return {};
    return {{}, radii, length - radii};
  }

  // Returns the Side::sheet along which the two should collide, or zero if there is none. As
  // spheres, a stretched cloth would have holes, and two cloths would mesh like gears. Two cloths
  // have one only if they are nearly parallel and one lies on the other.
  static SD_INLINE Vec3f SheetBetween(const Side& a, const Side& b, const Vec3f& offset) {
    const float alignment = Dot(a.sheet, b.sheet);
    const float squared_lengths = Dot(a.sheet, a.sheet) * Dot(b.sheet, b.sheet);
    if (squared_lengths == 0) return a.sheet + b.sheet;
    const Vec3f mean = (a.sheet + (alignment > 0 ? b.sheet : -b.sheet)) * 0.5F;
    const float height = Dot(offset, mean);
    const bool lies_on =
        alignment * alignment > kParallelSheetCosineSquared * squared_lengths &&
        kMaxSheetOffsetSecantSquared * height * height > Dot(offset, offset) * Dot(mean, mean);
    return lies_on ? mean : Vec3f{};
  }

 private:
  static SD_INLINE bool HasFaceNormal(const Side& side) {
    return Dot(side.normal, side.normal) > kMinFaceNormalSquared;
  }

  // The unit outward normal. It is zero in a layer one particle thick, where the normals of the two
  // faces cancel.
  static SD_INLINE Vec3f OutwardNormal(const Side& side) {
    const float square = Dot(side.normal, side.normal);
    return square > kMinOutwardNormalSquared ? side.normal / SqrtF(square) : Vec3f{};
  }

  // Whether contacts by their faces could lock two shape-matched bodies together: one particle is
  // below its outer layer, the two normals point the same way, or the particles are side by side.
  static SD_INLINE bool WouldInterlock(const Side& a, const Side& b, const Vec3f& offset,
                                       float spacing) {
    const Vec3f first = OutwardNormal(a), second = OutwardNormal(b);
    return Max(a.depth, b.depth) > kOuterLayerDepth * spacing ||
           Dot(first, second) > kAlignedNormalCosine ||
           (!(first == second) &&
            Dot(offset, first - second) < kMinFacingProjection * SqrtF(Dot(offset, offset)));
  }

  // Every interpenetrating pair of particles pushes the centres of the two shape-matched bodies
  // apart, so that no pair can jam against another. The small upward bias separates coincident
  // centres.
  static SD_INLINE ContactGeometry Interpenetrating(const Side& a, const Side& b,
                                                    const Vec3f& offset) {
    const Vec3d centres =
        Cast<double>(offset + a.arm - b.arm) + Axis(1) * (a.depth * kSeparationUpwardBias);
    const Vec3f normal = Cast<float>(DirectionOr(
        DirectionOr(centres, {}) + Cast<double>(a.normal - b.normal) * kSeparationNormalWeight,
        {}));
    return {normal, Dot(offset, normal), 0, true};
  }
};

}  // namespace spindrift

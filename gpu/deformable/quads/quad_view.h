// What the quads' kernels share.
#pragma once

#include "gpu/contact/contact_setup.h"
#include "gpu/deformable/quads/overlap.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {

// The x of four corners, and then their y.
struct CornerForces {
  float words[8];
};

// A step's pairs, field by field. The earlier quad of each is its first.
struct QuadPairs {
  enum Field {
    // The bits of the two quads' first slots, and of the second's number.
    kFirst,
    kSecond,
    kOther,
    kStiffness,
    kDamping,
    kFriction,
    kStaticFriction,
    kSlack,
    // The rest are of two points. Each gives way, slowly, by a part of its overlap. That damps the
    // sway of a tall stack, which is too slow for any damper that a substep could take.
    kGive,
    kSpringX = kGive + 2,
    kSpringY = kSpringX + 2,
    kFields = kSpringY + 2
  };

  Out<float> fields;
  int64_t count;
  // By quad. The low word counts the earlier quads' ends, and the high one the pairs they are first
  // in.
  In<int64_t> offsets;
  // Each is twice a pair's number, and one more for its second quad.
  Out<int32_t> ends;
  // By the same numbers.
  Out<CornerForces> forces;

  SD_INLINE Out<float> operator[](int field) const { return {fields.data + field * count}; }
  SD_INLINE int32_t FirstEnd(int32_t quad) const { return static_cast<int32_t>(offsets[quad]); }
  SD_INLINE int32_t FirstPair(int32_t quad) const {
    return static_cast<int32_t>(offsets[quad] >> 32);
  }
};

struct QuadView {
  // Eight words, for Transposed.
  struct Quad {
    enum Word { kFirst, kFirstRim, kRimCounts, kArea = kRimCounts + 2, kFirmness, kRimMass };

    int32_t first;
    int32_t first_rim;
    int32_t rim_counts[2];
    float area;
    // A corner's mass, over the square of its greater height.
    float firmness;
    float rim_mass;
    // Its longer diagonal.
    float span;
  };

  VertexView home;
  In<Quad> quads;
  // By slot.
  In<float> inverse_masses;
  ContactSettings rules;

  // At the start of the step, from a vertex.
  SD_INLINE Outline<1> StartOf(int32_t quad, int32_t origin) const {
    Outline<1> outline;
    for (int i = 0; i < 4; ++i) {
      const Vec3f corner = Cast<float>(home.Between(origin, quads[quad].first + i));
      outline.corners[i] = {corner.x, corner.y};
    }
    return outline;
  }
  SD_INLINE Overlap<1> OverlapAtStart(int32_t first, int32_t second) const {
    const int32_t origin = quads[first].first;
    return {StartOf(first, origin), StartOf(second, origin), bias()};
  }
  SD_INLINE float bias() const { return rules.spacing / 100; }
};

}  // namespace spindrift

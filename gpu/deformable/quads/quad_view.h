// The tables that the quads' kernels have in common.
#pragma once

#include "gpu/contact/contact_setup.h"
#include "gpu/deformable/quads/overlap.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {

// The forces on a quad's corners: four x components, and then four y components.
struct CornerForces {
  float words[8];
};

// A step's pairs of quads, as one array for each field. A pair's first quad is the lower-numbered.
struct QuadPairs {
  enum Field {
    // Integers stored as the bits of floats: the slot of each quad's first corner, and the second
    // quad's index.
    kFirst,
    kSecond,
    kOther,
    kStiffness,
    kDamping,
    kFriction,
    kStaticFriction,
    kSlack,
    // The remaining fields have one array for each of the two contact points. The first is the
    // overlap that the point has relaxed by; see kQuadRelaxationFraction.
    kRelaxation,
    kSpringX = kRelaxation + 2,
    kSpringY = kSpringX + 2,
    kFields = kSpringY + 2
  };

  Out<float> fields;
  int64_t count;
  // Two prefix sums over the quads. The low word sums their entries in `ends`, and the high word
  // sums the pairs in which they are first.
  In<int64_t> offsets;
  // Each quad's list of its pairs. An entry is twice the pair's index, plus 1 for its second quad.
  Out<int32_t> ends;
  // The forces on each side of each pair, indexed by the entries of `ends`.
  Out<CornerForces> forces;

  SD_INLINE Out<float> operator[](int field) const { return {fields.data + field * count}; }
  SD_INLINE int32_t FirstEnd(int32_t quad) const { return static_cast<int32_t>(offsets[quad]); }
  SD_INLINE int32_t FirstPair(int32_t quad) const {
    return static_cast<int32_t>(offsets[quad] >> 32);
  }
};

struct QuadView {
  // This is exactly eight words, so that Transposed can load it. `Word` indexes them.
  struct Quad {
    enum Word { kFirst, kFirstRim, kRimCounts, kArea = kRimCounts + 2, kAreaStiffness, kRimMass };

    int32_t first;
    int32_t first_rim;
    int32_t rim_counts[2];
    float area;
    // A corner's mass over the square of the quad's greater height. It scales the area constraint.
    float area_stiffness;
    float rim_mass;
    // The length of the longer diagonal.
    float diagonal;
  };

  VertexView structures;
  In<Quad> quads;
  // The inverse mass of each slot in the VertexView.
  In<float> inverse_masses;
  ContactSettings settings;

  // The quad's corners at the start of the step, in metres from the vertex `origin`.
  SD_INLINE QuadCorners<1> StartOf(int32_t quad, int32_t origin) const {
    QuadCorners<1> result;
    for (int i = 0; i < 4; ++i) {
      const Vec3f corner = Cast<float>(structures.Between(origin, quads[quad].first + i));
      result.corners[i] = {corner.x, corner.y};
    }
    return result;
  }
  SD_INLINE QuadManifold<1> ManifoldAtStart(int32_t first, int32_t second) const {
    const int32_t origin = quads[first].first;
    return {StartOf(first, origin), StartOf(second, origin), bias()};
  }
  SD_INLINE float bias() const { return settings.spacing / kQuadReferenceBiasDivisor; }
};

}  // namespace spindrift

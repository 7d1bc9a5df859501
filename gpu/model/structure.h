// The rest shape and the constraints of an object whose particles are joined: cloth, strands, quads
// or a shape-matched body. Each copy of the object is one "part" of the structure. It lives in host
// memory, and is immutable once it is in a model.
#pragma once

#include <optional>
#include <vector>

#include "gpu/model/effects/source.h"
#include "gpu/model/material.h"

namespace spindrift {

// The four corners of a face. A triangle has kNoCorner as its fourth.
using Polygon = std::array<int32_t, 4>;
inline constexpr int32_t kNoCorner = -1;

struct Structure {
  static constexpr int32_t kNoFace = -1;
  static constexpr int32_t kNoLink = -1;
  static constexpr int32_t kNoPin = -1;
  // A vertex records its torn links in one word. A link whose `tear_bit` is this or more cannot
  // tear.
  static constexpr int32_t kTearBits = 32;

  // A distance constraint between two vertices.
  struct Link {
    int32_t a, b;
    // In N/m.
    double stiffness;
    // A diagonal of a cloth's face exists only as long as that face does.
    int32_t face = kNoFace;
    // Any other link may tear. This bit of StructureInstance::torn[a] then records the tear.
    int32_t tear_bit = kTearBits;
  };
  // A bending constraint about the vertex `centre`, over weighted links. Its energy is stiffness ·
  // (|Σ weight · (the link's other end - centre)| - rest)² / 2.
  struct Bend {
    int32_t centre;
    double stiffness;
    std::vector<std::pair<int32_t, double>> links;
    double rest = 0;
  };
  struct Face {
    Polygon corners;
    Polygon links = {kNoLink, kNoLink, kNoLink, kNoLink};
  };
  // A group of vertices that is shape-matched as one.
  struct Cluster {
    // The first member's particle stores the ClusterState when the scene is saved.
    std::vector<int32_t> members;
    // The square of the angular frequency, in 1/s², or zero for a rigid cluster.
    double stiffness;
  };
  // A deformable quadrilateral in a planar scene. Its "rim" is a row of particles along each edge.
  struct Quad {
    // The first of its four consecutive corner vertices.
    int32_t first;
    int32_t first_rim = 0;
    // The number of rim particles on each of the first and third edges, and on each of the other
    // two.
    int32_t rim_counts[2] = {};
  };
  // A kinematic vertex. It follows a pin or, with kNoPin, stays at `height` above the root of a
  // strand of hair.
  struct Anchor {
    int32_t vertex;
    int32_t pin = kNoPin;
    int32_t strand = 0;
    double height = 0;
  };
  struct Pin {
    Motion motion;
    // The pin releases its vertices at this time.
    double end = kFar;
  };
  // A long-range attachment: `vertex` stays within `length` of the vertex `anchor`.
  struct Tether {
    int32_t vertex, anchor;
    double length;
  };
  // A vertex of a shape-matched body's render mesh, skinned to up to four of its particles.
  struct SkinPoint {
    Vec3d rest;
    std::array<int32_t, 4> vertices;
    std::array<float, 4> weights;
  };

  std::vector<Vec3d> rest;
  // Layout fills in `inverse_mass`, `anchor`, `object` and `key` for each instance. Here `part` and
  // `cluster` count within the structure.
  std::vector<Vertex> vertices;
  // The vertices from this index on are the rim particles of quads, which frames leave out.
  int32_t first_hidden = INT32_MAX;
  int32_t parts = 0;
  std::vector<Link> links;
  std::vector<Bend> bends;
  std::vector<Face> faces;
  std::vector<Cluster> clusters;
  std::vector<Quad> quads;
  std::vector<Pin> pins;
  std::vector<Anchor> anchors;
  std::vector<Tether> tethers;
  // The surfaces that hair grows from, one for each copy. Each has `strands` strands.
  std::vector<Source> scalps;
  int32_t strands = 0;
  uint32_t seed = 0;
  // The diameter that a strand is drawn with.
  double thickness = 0;
  std::vector<SkinPoint> skin;
  std::vector<Polygon> skin_faces;
  // If set, the scene starts with no instance, and an emitter makes a whole one for each birth.
  bool is_emitted = false;

  int32_t size() const { return static_cast<int32_t>(rest.size()); }
  double LengthOf(const Link& link) const { return Length(rest[link.b] - rest[link.a]); }
  // Adds a vertex to the part that is being built, and returns its index.
  int32_t AddVertex(const Vec3d& position, double mass, double depth);
  // Adds a bend, and computes its `rest` from the rest shape. One without stiffness is left out.
  void AddBend(Bend bend);
  // Returns the anchor's position at `time`. `start` is the time at which the simulation starts.
  Vec3d AnchorPosition(const Anchor& anchor, double start, double time) const;
};

// Calls visit(a, b, c) on each of a polygon's triangles.
template <class Visit>
void ForEachTriangle(const Polygon& polygon, const Visit& visit) {
  visit(polygon[0], polygon[1], polygon[2]);
  if (polygon[3] >= 0) visit(polygon[0], polygon[2], polygon[3]);
}

// For each vertex, an estimate of the highest ω² at which its links and its bends can make it
// vibrate, in 1/s². These limit the substep.
struct SquaredFrequencies {
  std::vector<double> stretch, bend;
};
SquaredFrequencies SquaredFrequenciesOf(const Structure& structure);

// Tethers each vertex to the anchor that is nearest along the links. The tether's length is that
// geodesic distance times 1 + `slack`. A vertex farther than `max_distance` from every anchor gets
// none.
void AddTethers(Structure& structure, double slack, double max_distance);

}  // namespace spindrift

// An object whose particles are joined: its rest shape and its constraints, in host memory. Each of
// its copies is a part. Immutable once it is in a model.
#pragma once

#include <optional>
#include <vector>

#include "gpu/model/effects/source.h"
#include "gpu/model/material.h"

namespace spindrift {

// Four vertices, or three and then -1.
using Polygon = std::array<int32_t, 4>;

struct Structure {
  struct Link {
    int32_t a, b;
    // N/m
    double stiffness;
    // A diagonal lasts as long as this face does. Any other link may tear, and `bit` among the bits
    // of `a` then says so.
    int32_t face = -1;
    int32_t bit = 32;
  };
  // Its energy is stiffness · (|Σ weight · (the link's other end - centre)| - rest)² / 2.
  struct Bend {
    int32_t centre;
    double stiffness;
    std::vector<std::pair<int32_t, double>> links;
    double rest = 0;
  };
  struct Face {
    Polygon corners;
    Polygon links = {-1, -1, -1, -1};
  };
  struct Cluster {
    // The first keeps its ClusterState.
    std::vector<int32_t> members;
    // The square of its angular frequency, or zero for a rigid one.
    double stiffness;
  };
  struct Quad {
    // Its corners start here.
    int32_t first;
    int32_t first_rim = 0;
    // Rim particles on each of the first and third edges, and on each of the other two.
    int32_t rim_counts[2] = {};
  };
  // A held vertex. It follows a pin, or else stands at a height over the root of a strand of hair.
  struct Anchor {
    int32_t vertex;
    int32_t pin = -1;
    int32_t strand = 0;
    double height = 0;
  };
  struct Pin {
    Motion motion;
    // It lets go at this time.
    double end = kFar;
  };
  struct Tether {
    int32_t vertex, anchor;
    double length;
  };
  // A point of a body's own surface, which follows a few of its particles.
  struct SkinPoint {
    Vec3d rest;
    std::array<int32_t, 4> vertices;
    std::array<float, 4> weights;
  };

  std::vector<Vec3d> rest;
  // Their other fields are set for each piece. `cluster` counts within the structure.
  std::vector<Vertex> vertices;
  // The vertices from here on are quads' rims, which frames leave out.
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
  // What hair grows from, one for each copy, with `strands` on each.
  std::vector<Source> scalps;
  int32_t strands = 0;
  uint32_t seed = 0;
  // Of a strand, as it is drawn.
  double thickness = 0;
  std::vector<SkinPoint> skin;
  std::vector<Polygon> skin_faces;
  // An emitter makes the whole of it for each birth, and the scene starts with none.
  bool is_emitted = false;

  int32_t size() const { return static_cast<int32_t>(rest.size()); }
  double LengthOf(const Link& link) const { return Length(rest[link.b] - rest[link.a]); }
  // To the part that is being built. Returns its number.
  int32_t AddVertex(const Vec3d& place, double mass, double depth);
  // Fills in its `rest`.
  void AddBend(Bend bend);
  // Where the anchor is at `time`. `start` is when the simulation starts.
  Vec3d PlaceOf(const Anchor& anchor, double start, double time) const;
};

// Calls visit(a, b, c) on each of a polygon's triangles.
template <class Visit>
void ForEachTriangle(const Polygon& polygon, const Visit& visit) {
  visit(polygon[0], polygon[1], polygon[2]);
  if (polygon[3] >= 0) visit(polygon[0], polygon[2], polygon[3]);
}

// For each vertex, in 1/s², about the highest ω² that its links and its bends can shake it at.
struct Loads {
  std::vector<double> stretch, bend;
};
Loads LoadsOf(const Structure& structure);

// Ties each vertex to the anchor that is nearest along the links, at that distance times 1 +
// `slack`.
void AddTethers(Structure& structure, double slack, double longest);

}  // namespace spindrift

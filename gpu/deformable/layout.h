// Assigns the vertices of all structure instances to slots in a VertexView. A layout is valid until
// an instance is added, loses a particle or tears, or until a pin releases its vertices.
#pragma once

#include "gpu/deformable/structure_instances.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct Layout {
  struct Placed {
    StructureInstance& instance;
    int64_t first_id;
    int32_t first_slot;
  };
  struct Anchored {
    const Structure& structure;
    Structure::Anchor anchor;
  };

  // Only the pins that have not been released by `time` anchor their vertices.
  Layout(const Model& model, StructureInstances& instances, double time);

  int32_t size() const { return static_cast<int32_t>(vertices.size()); }
  int64_t IdOf(int32_t slot) const;

  std::vector<Placed> placed;
  // This is padded to a whole number of tiles. Dead particles keep their slots.
  std::vector<Vertex> vertices;
  // Vertex::anchor indexes this.
  std::vector<Anchored> anchored;
  // The time at which the next pin is released.
  double expiry = kFar;
  // The arrays of TriangleFans.
  std::vector<int32_t> fan_starts;
  std::vector<TriangleFans::OppositeEdge> opposite_edges;
};

}  // namespace spindrift

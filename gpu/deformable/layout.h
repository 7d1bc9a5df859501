// Where the pieces' particles are in a VertexView. It lasts until a piece comes, goes or tears, or
// a pin lets go.
#pragma once

#include "gpu/deformable/structure_instances.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct Layout {
  struct Placed {
    StructureInstance& piece;
    int64_t first_id;
    int32_t first_slot;
  };
  struct Held {
    const Structure& structure;
    Structure::Anchor anchor;
  };

  // The pins are those that still hold at `time`.
  Layout(const Model& model, StructureInstances& pieces, double time);

  int32_t size() const { return static_cast<int32_t>(vertices.size()); }
  int64_t IdOf(int32_t slot) const;

  std::vector<Placed> placed;
  // A whole number of tiles. The dead keep their slots.
  std::vector<Vertex> vertices;
  std::vector<Held> held;
  // When the next pin lets go.
  double expiry = kFar;
  std::vector<int32_t> fan_starts;
  std::vector<Fans::Wing> wings;
};

}  // namespace spindrift

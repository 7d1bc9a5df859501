#include "gpu/deformable/layout.h"

#include <numeric>

#include "gpu/contact/contact_law.h"

namespace spindrift {
namespace {

template <class Visit>
void ForEachOppositeEdge(const Layout& layout, const Visit& visit) {
  for (const Layout::Placed& each : layout.placed) {
    if (!each.instance.quads.empty()) continue;
    const int32_t first = each.first_slot;
    for (const Structure::Face& face : each.instance.structure->faces) {
      if (!each.instance.Has(face)) continue;
      ForEachTriangle(face.corners, [&](int32_t a, int32_t b, int32_t c) {
        visit(first + a, TriangleFans::OppositeEdge{first + b, first + c});
        visit(first + b, TriangleFans::OppositeEdge{first + c, first + a});
        visit(first + c, TriangleFans::OppositeEdge{first + a, first + b});
      });
    }
  }
}

}  // namespace

Layout::Layout(const Model& model, StructureInstances& instances, double time) {
  int32_t parts = 0;
  int32_t clusters = 0;
  for (auto& [first_id, instance] : instances) {
    const Structure& structure = *model.objects[instance.object].structure;
    const int32_t first = placed.emplace_back(Placed{instance, first_id, size()}).first_slot;
    for (int32_t i = 0; i < structure.size(); ++i) {
      Vertex& vertex = vertices.emplace_back(structure.vertices[i]);
      vertex.inverse_mass = 1 / vertex.mass;
      vertex.part += parts;
      vertex.cluster += vertex.cluster != Vertex::kNoCluster ? clusters : 0;
      vertex.object = instance.object;
      vertex.key = ContactKey(first_id + i);
    }
    for (const Structure::Anchor& anchor : structure.anchors) {
      const double end = anchor.pin != Structure::kNoPin ? structure.pins[anchor.pin].end : kFar;
      Vertex& vertex = vertices[first + anchor.vertex];
      if (time >= end || vertex.anchor != Vertex::kNoAnchor) continue;
      expiry = Min(expiry, end);
      vertex.inverse_mass = 0;
      vertex.anchor = static_cast<int32_t>(anchored.size());
      anchored.push_back({structure, anchor});
    }
    parts += structure.parts;
    clusters += static_cast<int32_t>(structure.clusters.size());
  }
  vertices.resize((vertices.size() + kTile - 1) / kTile * kTile);

  fan_starts.resize(vertices.size() + 1);
  ForEachOppositeEdge(
      *this, [&](int32_t vertex, const TriangleFans::OppositeEdge&) { ++fan_starts[vertex + 1]; });
  std::partial_sum(fan_starts.begin(), fan_starts.end(), fan_starts.begin());
  opposite_edges.resize(fan_starts.back());
  std::vector<int32_t> next = fan_starts;
  ForEachOppositeEdge(*this, [&](int32_t vertex, const TriangleFans::OppositeEdge& edge) {
    opposite_edges[next[vertex]++] = edge;
  });
}

int64_t Layout::IdOf(int32_t slot) const {
  const Placed& each = *(std::ranges::upper_bound(placed, slot, {}, &Placed::first_slot) - 1);
  return each.first_id + slot - each.first_slot;
}

}  // namespace spindrift

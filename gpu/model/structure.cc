#include "gpu/model/structure.h"

#include <queue>

namespace spindrift {

int32_t Structure::AddVertex(const Vec3d& place, double mass, double depth) {
  rest.push_back(place);
  vertices.push_back({.rest = Cast<float>(place - rest[0]),
                      .mass = static_cast<float>(mass),
                      .depth = static_cast<float>(depth),
                      .part = parts});
  return size() - 1;
}

void Structure::AddBend(Bend bend) {
  Vec3d sum = {};
  for (const auto& [link, weight] : bend.links)
    sum += (rest[links[link].a + links[link].b - bend.centre] - rest[bend.centre]) * weight;
  bend.rest = Length(sum);
  if (bend.stiffness > 0) bends.push_back(std::move(bend));
}

Vec3d Structure::PlaceOf(const Anchor& anchor, double start, double time) const {
  if (anchor.pin >= 0) {
    const Motion& motion = pins[anchor.pin].motion;
    if (!motion.Changes(start, time)) return rest[anchor.vertex];
    return motion.At(time)(motion.At(start).Inverse()(rest[anchor.vertex]));
  }
  const Source& scalp = scalps[anchor.strand / strands];
  const Pose pose = scalp.shape().PoseAt(time);
  RandomStream random(seed, anchor.strand);
  const Spot root = scalp.Pick(anchor.strand, {pose, time, time, time}, random).value_or(Spot{});
  return pose.to_world(root.point) + root.direction * anchor.height;
}

Loads LoadsOf(const Structure& structure) {
  Loads loads{std::vector<double>(structure.size()), std::vector<double>(structure.size())};
  // A strand's links lie in line, and a cloth's share out between two directions. Quads leave room
  // for their contacts, which are projected in the same pass.
  const double factor = !structure.quads.empty() ? 6 : structure.faces.empty() ? 2 : 1.2;
  for (const Structure::Link& link : structure.links) {
    for (const int32_t end : {link.a, link.b})
      loads.stretch[end] += factor * link.stiffness / structure.vertices[end].mass;
  }
  for (const Structure::Bend& bend : structure.bends) {
    double total = 0;
    for (const auto& [link, weight] : bend.links) total += Abs(weight);
    const auto add = [&](int32_t vertex, double weight) {
      loads.bend[vertex] += bend.stiffness * 2 * total * weight / structure.vertices[vertex].mass;
    };
    add(bend.centre, total);
    for (const auto& [link, weight] : bend.links)
      add(structure.links[link].a + structure.links[link].b - bend.centre, Abs(weight));
  }
  return loads;
}

void AddTethers(Structure& structure, double slack, double longest) {
  std::vector<std::vector<int32_t>> links_at(structure.size());
  for (int32_t i = 0; i < std::ssize(structure.links); ++i) {
    links_at[structure.links[i].a].push_back(i);
    links_at[structure.links[i].b].push_back(i);
  }
  // Dijkstra's search: the distance, the vertex and its anchor.
  using Step = std::tuple<double, int32_t, int32_t>;
  std::priority_queue<Step, std::vector<Step>, std::greater<>> pending;
  for (const Structure::Anchor& anchor : structure.anchors)
    pending.emplace(0, anchor.vertex, anchor.vertex);
  std::vector<bool> is_reached(structure.size());
  while (!pending.empty()) {
    const auto [distance, vertex, anchor] = pending.top();
    pending.pop();
    if (is_reached[vertex] || distance > longest) continue;
    is_reached[vertex] = true;
    if (vertex != anchor) structure.tethers.push_back({vertex, anchor, distance * (1 + slack)});
    for (const int32_t i : links_at[vertex]) {
      const Structure::Link& link = structure.links[i];
      pending.emplace(distance + structure.LengthOf(link), link.a + link.b - vertex, anchor);
    }
  }
}

}  // namespace spindrift

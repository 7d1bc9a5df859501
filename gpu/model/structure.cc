#include "gpu/model/structure.h"

#include <queue>

#include "gpu/model/tuning/deformable.h"

namespace spindrift {

int32_t Structure::AddVertex(const Vec3d& position, double mass, double depth) {
  rest.push_back(position);
  vertices.push_back({.rest = Cast<float>(position - rest[0]),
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

Vec3d Structure::AnchorPosition(const Anchor& anchor, double start, double time) const {
  if (anchor.pin != kNoPin) {
    const Motion& motion = pins[anchor.pin].motion;
    if (!motion.Changes(start, time)) return rest[anchor.vertex];
    return motion.At(time)(motion.At(start).Inverse()(rest[anchor.vertex]));
  }
  const Source& scalp = scalps[anchor.strand / strands];
  const Pose pose = scalp.shape().PoseAt(time);
  RandomStream random(seed, anchor.strand);
  const SourceSample root =
      scalp.Pick(anchor.strand, {pose, time, time, time}, random).value_or(SourceSample{});
  return pose.to_world(root.point) + root.direction * anchor.height;
}

SquaredFrequencies SquaredFrequenciesOf(const Structure& structure) {
  SquaredFrequencies frequencies{std::vector<double>(structure.size()),
                                 std::vector<double>(structure.size())};
  const double factor = !structure.quads.empty()  ? kQuadLinkFactor
                        : structure.faces.empty() ? kStrandLinkFactor
                                                  : kClothLinkFactor;
  for (const Structure::Link& link : structure.links) {
    for (const int32_t end : {link.a, link.b})
      frequencies.stretch[end] += factor * link.stiffness / structure.vertices[end].mass;
  }
  for (const Structure::Bend& bend : structure.bends) {
    double total = 0;
    for (const auto& [link, weight] : bend.links) total += Abs(weight);
    const auto add = [&](int32_t vertex, double weight) {
      frequencies.bend[vertex] +=
          bend.stiffness * 2 * total * weight / structure.vertices[vertex].mass;
    };
    add(bend.centre, total);
    for (const auto& [link, weight] : bend.links)
      add(structure.links[link].a + structure.links[link].b - bend.centre, Abs(weight));
  }
  return frequencies;
}

void AddTethers(Structure& structure, double slack, double max_distance) {
  std::vector<std::vector<int32_t>> links_at(structure.size());
  for (int32_t i = 0; i < std::ssize(structure.links); ++i) {
    links_at[structure.links[i].a].push_back(i);
    links_at[structure.links[i].b].push_back(i);
  }
  // Dijkstra's algorithm from all anchors at once. An entry is a distance, a vertex and its anchor.
  using Entry = std::tuple<double, int32_t, int32_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> pending;
  for (const Structure::Anchor& anchor : structure.anchors)
    pending.emplace(0, anchor.vertex, anchor.vertex);
  std::vector<bool> is_reached(structure.size());
  while (!pending.empty()) {
    const auto [distance, vertex, anchor] = pending.top();
    pending.pop();
    if (is_reached[vertex] || distance > max_distance) continue;
    is_reached[vertex] = true;
    if (vertex != anchor) structure.tethers.push_back({vertex, anchor, distance * (1 + slack)});
    for (const int32_t i : links_at[vertex]) {
      const Structure::Link& link = structure.links[i];
      pending.emplace(distance + structure.LengthOf(link), link.a + link.b - vertex, anchor);
    }
  }
}

}  // namespace spindrift

#include "gpu/rigid/graph.h"

#include <bit>
#include <numeric>

namespace spindrift {

void BodyGraph::Build(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
                      std::span<const IslandEdge> joints) {
  sleep_states_ = sleep_states;
  parents_.resize(sleep_states.size());
  std::iota(parents_.begin(), parents_.end(), 0);
  activity_.assign(sleep_states.size(), kUnconstrained);
  is_grounded_.assign(sleep_states.size(), 0);
  cannot_sleep_.assign(sleep_states.size(), 0);
  for (const std::span<const IslandEdge> edges : {pairs, joints}) {
    for (const IslandEdge& edge : edges) AddEdge(edge);
  }
  WakeIslands();
  Colour(pairs, kTile, contacts_);
  Colour(joints, 1, joints_);
}

int32_t BodyGraph::IslandOf(int32_t body) {
  while (parents_[body] != body) body = parents_[body] = parents_[parents_[body]];
  return body;
}

void BodyGraph::AddEdge(const IslandEdge& edge) {
  if ((edge.flags & IslandEdge::kKills) != 0) activity_[edge.a] |= kDies;
  if (edge.flags == 0) return;
  const bool is_active = (edge.flags & IslandEdge::kActive) != 0;
  const bool joins = IsDynamic(edge.a) && IsDynamic(edge.b);
  for (const int32_t body : {edge.a, edge.b}) {
    if (!IsDynamic(body)) continue;
    if ((edge.flags & IslandEdge::kDisturbs) != 0) activity_[body] |= kDisturbed;
    if (is_active) activity_[body] &= ~kUnconstrained;
    if (is_active && !joins) is_grounded_[body] = 1;
  }
  if (!is_active || !joins) return;
  const int32_t a = IslandOf(edge.a);
  const int32_t b = IslandOf(edge.b);
  parents_[Max(a, b)] = Min(a, b);
}

// An island sleeps only if it rests on something that is not dynamic. A slow island in the air may
// just be at the top of its flight.
void BodyGraph::WakeIslands() {
  const auto count = static_cast<int32_t>(sleep_states_.size());
  for (int32_t body = 0; body < count; ++body) {
    const int32_t island = IslandOf(body);
    is_grounded_[island] |= is_grounded_[body];
    if (sleep_states_[body] != kCanSleep || (activity_[body] & kDisturbed) != 0)
      cannot_sleep_[island] = 1;
  }
  for (int32_t body = 0; body < count; ++body) {
    const int32_t island = IslandOf(body);
    if (cannot_sleep_[island] != 0 || is_grounded_[island] == 0) activity_[body] |= kAwake;
  }
}

void BodyGraph::Colour(std::span<const IslandEdge> edges, int32_t tile, Colouring& colouring) {
  constexpr int kColours = Colouring::kColours;
  used_colours_.assign(sleep_states_.size(), 0);
  coloured_.clear();
  std::array<int32_t, kColours + 1> next = {};
  for (const IslandEdge& edge : edges) {
    if ((edge.flags & IslandEdge::kActive) == 0) continue;
    const int32_t a = IsDynamic(edge.a) ? edge.a : edge.b;
    const int32_t b = IsDynamic(edge.b) ? edge.b : edge.a;
    if (!IsDynamic(a) || (activity_[a] & kAwake) == 0) continue;
    for (uint32_t bits = edge.flags & IslandEdge::kActive; bits != 0; bits &= bits - 1) {
      const int colour = Min(std::countr_one(used_colours_[a] | used_colours_[b]), kColours);
      used_colours_[a] |= 1U << colour;
      used_colours_[b] |= 1U << colour;
      coloured_.push_back({colour, {edge.a, edge.b, edge.first + std::countr_zero(bits)}});
      ++next[colour];
    }
  }
  for (int colour = 0; colour <= kColours; ++colour) {
    colouring.starts[colour + 1] =
        colouring.starts[colour] + (next[colour] + tile - 1) / tile * tile;
    next[colour] = colouring.starts[colour];
  }
  colouring.constraints.assign(colouring.starts.back(), {0, 0, Constraint::kPadding});
  for (const auto& [colour, constraint] : coloured_)
    colouring.constraints[next[colour]++] = constraint;
}

}  // namespace spindrift

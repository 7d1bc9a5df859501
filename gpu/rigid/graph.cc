#include "gpu/rigid/graph.h"

#include <bit>
#include <numeric>

namespace spindrift {

void BodyGraph::Build(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
                      std::span<const IslandEdge> joints) {
  sleep_states_ = sleep_states;
  parents_.resize(sleep_states.size());
  std::iota(parents_.begin(), parents_.end(), 0);
  activity_.assign(sleep_states.size(), kAlone);
  is_grounded_.assign(sleep_states.size(), 0);
  is_restless_.assign(sleep_states.size(), 0);
  for (const std::span<const IslandEdge> ties : {pairs, joints}) {
    for (const IslandEdge& tie : ties) Join(tie);
  }
  Wake();
  Colour(pairs, kTile, contacts_);
  Colour(joints, 1, joints_);
}

int32_t BodyGraph::IslandOf(int32_t body) {
  while (parents_[body] != body) body = parents_[body] = parents_[parents_[body]];
  return body;
}

void BodyGraph::Join(const IslandEdge& tie) {
  if ((tie.flags & IslandEdge::kKills) != 0) activity_[tie.a] |= kDies;
  if (tie.flags == 0) return;
  const bool is_active = (tie.flags & IslandEdge::kActive) != 0;
  const bool joins = IsFree(tie.a) && IsFree(tie.b);
  for (const int32_t body : {tie.a, tie.b}) {
    if (!IsFree(body)) continue;
    if ((tie.flags & IslandEdge::kNudges) != 0) activity_[body] |= kNudged;
    if (is_active) activity_[body] &= ~kAlone;
    if (is_active && !joins) is_grounded_[body] = 1;
  }
  if (!is_active || !joins) return;
  const int32_t a = IslandOf(tie.a);
  const int32_t b = IslandOf(tie.b);
  parents_[Max(a, b)] = Min(a, b);
}

// An island sleeps only on something that does not move. In the air it may just be at the top of
// its flight.
void BodyGraph::Wake() {
  const auto count = static_cast<int32_t>(sleep_states_.size());
  for (int32_t body = 0; body < count; ++body) {
    const int32_t island = IslandOf(body);
    is_grounded_[island] |= is_grounded_[body];
    if (sleep_states_[body] != kRestful || (activity_[body] & kNudged) != 0)
      is_restless_[island] = 1;
  }
  for (int32_t body = 0; body < count; ++body) {
    const int32_t island = IslandOf(body);
    if (is_restless_[island] != 0 || is_grounded_[island] == 0) activity_[body] |= kAwake;
  }
}

void BodyGraph::Colour(std::span<const IslandEdge> ties, int32_t tile, Colouring& colouring) {
  constexpr int kColours = Colouring::kColours;
  taken_.assign(sleep_states_.size(), 0);
  coloured_.clear();
  std::array<int32_t, kColours + 1> next = {};
  for (const IslandEdge& tie : ties) {
    if ((tie.flags & IslandEdge::kActive) == 0) continue;
    const int32_t a = IsFree(tie.a) ? tie.a : tie.b;
    const int32_t b = IsFree(tie.b) ? tie.b : tie.a;
    if (!IsFree(a) || (activity_[a] & kAwake) == 0) continue;
    for (uint32_t bits = tie.flags & IslandEdge::kActive; bits != 0; bits &= bits - 1) {
      const int colour = Min(std::countr_one(taken_[a] | taken_[b]), kColours);
      taken_[a] |= 1U << colour;
      taken_[b] |= 1U << colour;
      coloured_.push_back({colour, {tie.a, tie.b, tie.first + std::countr_zero(bits)}});
      ++next[colour];
    }
  }
  for (int colour = 0; colour <= kColours; ++colour) {
    colouring.starts[colour + 1] =
        colouring.starts[colour] + (next[colour] + tile - 1) / tile * tile;
    next[colour] = colouring.starts[colour];
  }
  colouring.constraints.assign(colouring.starts.back(), {0, 0, -1});
  for (const auto& [colour, constraint] : coloured_)
    colouring.constraints[next[colour]++] = constraint;
}

}  // namespace spindrift

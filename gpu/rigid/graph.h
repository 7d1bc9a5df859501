// The constraint graph. It finds the islands by union-find and decides which are awake. It then
// colours their constraints greedily, so that no two of a colour move the same body. Host code,
// whose result depends only on its arguments.
#pragma once

#include <span>
#include <vector>

#include "gpu/rigid/contact_rows.h"

namespace spindrift {

struct Colouring {
  // A constraint that gets none of these colours goes to the overflow, which is solved in sequence.
  static constexpr int kColours = 24;

  std::vector<Constraint> constraints;
  // The index at which each colour starts, then that of the overflow, and then the end.
  std::array<int32_t, kColours + 2> starts = {};
};

class BodyGraph {
 public:
  // `sleep_states` has a SleepState for each body.
  void Build(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
             std::span<const IslandEdge> joints);

  // The Activity bits of each body.
  const std::vector<int32_t>& activity() const { return activity_; }
  // Each colour of the contacts is padded to whole tiles.
  const Colouring& contacts() const { return contacts_; }
  const Colouring& joints() const { return joints_; }

 private:
  bool IsDynamic(int32_t body) const {
    return body < std::ssize(sleep_states_) && sleep_states_[body] != kKinematic;
  }
  int32_t IslandOf(int32_t body);
  void AddEdge(const IslandEdge& edge);
  void WakeIslands();
  void Colour(std::span<const IslandEdge> edges, int32_t tile, Colouring& colouring);

  std::span<const int32_t> sleep_states_;
  std::vector<int32_t> parents_, activity_;
  // Each entry describes one body at first. WakeIslands makes a root's entry describe its island.
  std::vector<uint8_t> is_grounded_, cannot_sleep_;
  // For each body, a bit for each colour that one of its constraints has.
  std::vector<uint32_t> used_colours_;
  std::vector<std::pair<int, Constraint>> coloured_;
  Colouring contacts_, joints_;
};

}  // namespace spindrift

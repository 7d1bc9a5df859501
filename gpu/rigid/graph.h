// Finds the islands that are awake, and colours their constraints so that no two of a colour move
// the same body. Host code, whose result follows from its arguments alone.
#pragma once

#include <span>
#include <vector>

#include "gpu/rigid/contact_rows.h"

namespace spindrift {

struct Colouring {
  // Those that find none are solved one by one.
  static constexpr int kColours = 24;

  std::vector<Constraint> constraints;
  // Where each colour starts, where the rest start, and the end.
  std::array<int32_t, kColours + 2> starts = {};
};

class BodyGraph {
 public:
  // A SleepState for each body.
  void Build(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
             std::span<const IslandEdge> joints);

  // Activity bits for each body.
  const std::vector<int32_t>& activity() const { return activity_; }
  // Each colour starts a tile.
  const Colouring& contacts() const { return contacts_; }
  const Colouring& joints() const { return joints_; }

 private:
  bool IsFree(int32_t body) const {
    return body < std::ssize(sleep_states_) && sleep_states_[body] != kKeyed;
  }
  int32_t IslandOf(int32_t body);
  void Join(const IslandEdge& tie);
  void Wake();
  void Colour(std::span<const IslandEdge> ties, int32_t tile, Colouring& colouring);

  std::span<const int32_t> sleep_states_;
  std::vector<int32_t> parents_, activity_;
  // Of a body, and then of the island that it is the root of.
  std::vector<uint8_t> is_grounded_, is_restless_;
  // The colours that each body has.
  std::vector<uint32_t> taken_;
  std::vector<std::pair<int, Constraint>> coloured_;
  Colouring contacts_, joints_;
};

}  // namespace spindrift

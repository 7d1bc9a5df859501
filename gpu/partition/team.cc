#include "gpu/partition/team.h"

#include <bit>

namespace spindrift {

absl::Status Combine(Team& team, std::string& value,
                     absl::FunctionRef<void(std::string&, const std::string&)> merge) {
  const int rank = team.rank();
  // The ranks beyond a power of two each have one below it act for them.
  const auto inner = static_cast<int>(std::bit_floor(static_cast<unsigned>(team.size())));
  if (rank >= inner) {
    team.Post(rank - inner, std::move(value));
    ASSIGN_OR_RETURN(value, team.Take(rank - inner));
    return absl::OkStatus();
  }
  const bool acts_for_another = rank + inner < team.size();
  if (acts_for_another) {
    ASSIGN_OR_RETURN(const std::string other, team.Take(rank + inner));
    merge(value, other);
  }
  for (int bit = 1; bit < inner; bit *= 2) {
    team.Post(rank ^ bit, value);
    ASSIGN_OR_RETURN(std::string other, team.Take(rank ^ bit));
    if ((rank & bit) != 0) value.swap(other);
    merge(value, other);
  }
  if (acts_for_another) team.Post(rank + inner, value);
  // A long letter moves only while its sender attends to it.
  return team.AwaitSent();
}

}  // namespace spindrift

#include "gpu/partition/communicator.h"

#include <bit>

namespace spindrift {

absl::Status AllReduce(Communicator& communicator, std::string& value,
                       absl::FunctionRef<void(std::string&, const std::string&)> merge) {
  const int rank = communicator.rank();
  // Recursive doubling needs a power of two of ranks. Each rank beyond the largest such power sends
  // its value to a lower rank, which takes part on its behalf and returns the result.
  const auto power_of_two =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(communicator.size())));
  if (rank >= power_of_two) {
    communicator.Post(rank - power_of_two, std::move(value));
    ASSIGN_OR_RETURN(value, communicator.Take(rank - power_of_two));
    return absl::OkStatus();
  }
  const bool has_extra_rank = rank + power_of_two < communicator.size();
  if (has_extra_rank) {
    ASSIGN_OR_RETURN(const std::string other, communicator.Take(rank + power_of_two));
    merge(value, other);
  }
  for (int bit = 1; bit < power_of_two; bit *= 2) {
    communicator.Post(rank ^ bit, value);
    ASSIGN_OR_RETURN(std::string other, communicator.Take(rank ^ bit));
    if ((rank & bit) != 0) value.swap(other);
    merge(value, other);
  }
  if (has_extra_rank) communicator.Post(rank + power_of_two, value);
  // A large message makes progress only while its sender is waiting on it.
  return communicator.AwaitSent();
}

}  // namespace spindrift

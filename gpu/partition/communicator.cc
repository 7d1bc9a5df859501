#include "gpu/partition/communicator.h"

#include <bit>

namespace spindrift {

absl::Status AllReduce(Communicator& communicator, std::string& value,
                       absl::FunctionRef<void(std::string&, const std::string&)> merge) {
  const int rank = communicator.rank();
  // The ranks beyond a power of two each have one below it act for them.
  const auto inner = static_cast<int>(std::bit_floor(static_cast<unsigned>(communicator.size())));
  if (rank >= inner) {
    communicator.Post(rank - inner, std::move(value));
    ASSIGN_OR_RETURN(value, communicator.Take(rank - inner));
    return absl::OkStatus();
  }
  const bool acts_for_another = rank + inner < communicator.size();
  if (acts_for_another) {
    ASSIGN_OR_RETURN(const std::string other, communicator.Take(rank + inner));
    merge(value, other);
  }
  for (int bit = 1; bit < inner; bit *= 2) {
    communicator.Post(rank ^ bit, value);
    ASSIGN_OR_RETURN(std::string other, communicator.Take(rank ^ bit));
    if ((rank & bit) != 0) value.swap(other);
    merge(value, other);
  }
  if (acts_for_another) communicator.Post(rank + inner, value);
  // A long letter moves only while its sender attends to it.
  return communicator.AwaitSent();
}

}  // namespace spindrift

// The processes that step one simulation together, as one of them sees the rest. One thread at a
// time may call it.
//
// Messages between two ranks arrive in the order in which they were sent. No call waits for ever on
// a rank that has given up: it returns an error, and no message is in flight after that.
#pragma once

#include <string>

#include <absl/functional/function_ref.h>

#include "gpu/device/device.h"

namespace spindrift {

class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Whether Send and Receive take the device's own memory. They always take the host's.
  virtual bool Reaches(const Device& device) const = 0;
  // These return at once. Both ends know the size, which is not zero.
  virtual void Send(int to, const void* memory, size_t bytes) = 0;
  virtual void Receive(int from, void* memory, size_t bytes) = 0;
  virtual absl::Status AwaitReceived() = 0;
  // The memory that was sent may then be used again.
  virtual absl::Status AwaitSent() = 0;

  // For messages whose size only the sender knows. The first returns at once.
  virtual void Post(int to, std::string letter) = 0;
  virtual absl::StatusOr<std::string> Take(int from) = 0;
};

// Every rank brings `value`, and leaves with the same merger of them all, in log₂ rounds. `merge`
// adds its second argument to its first.
absl::Status AllReduce(Communicator& communicator, std::string& value,
                       absl::FunctionRef<void(std::string&, const std::string&)> merge);

}  // namespace spindrift

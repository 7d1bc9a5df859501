// The interface through which one rank exchanges messages with the other ranks that step the same
// simulation. One thread at a time may call it.
//
// Messages between two ranks arrive in the order in which they were sent. No call blocks forever on
// a rank that has failed. It returns an error instead, and no message is in flight after that.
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

  // Whether Send and Receive accept pointers to this device's memory. They always accept host
  // memory.
  virtual bool CanAccess(const Device& device) const = 0;
  // Send and Receive are non-blocking. Both ranks must know the size, which may not be zero.
  virtual void Send(int to, const void* memory, size_t bytes) = 0;
  virtual void Receive(int from, void* memory, size_t bytes) = 0;
  virtual absl::Status AwaitReceived() = 0;
  // Once this returns, the send buffers may be reused.
  virtual absl::Status AwaitSent() = 0;

  // Post and Take are for messages whose size only the sender knows. Post is non-blocking, and Take
  // waits for the message.
  virtual void Post(int to, std::string message) = 0;
  virtual absl::StatusOr<std::string> Take(int from) = 0;
};

// An allreduce by recursive doubling, in log₂(ranks) rounds. Every rank passes in its own `value`,
// and ends with the same combination of them all. `merge` adds its second argument to its first.
absl::Status AllReduce(Communicator& communicator, std::string& value,
                       absl::FunctionRef<void(std::string&, const std::string&)> merge);

}  // namespace spindrift

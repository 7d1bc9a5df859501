// A spindrift-server that belongs to this process and listens on a Unix socket. It exits when this
// object is destroyed, or when this process ends in any way.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/process/child_process.h"

namespace spindrift::client {

class PrivateServer {
 public:
  // The program is looked for beside this one, then on PATH.
  static absl::StatusOr<std::unique_ptr<PrivateServer>> Start(
      std::vector<std::string> flags, int ranks = 1,
      const std::function<bool()>& should_stop = [] { return false; });
  ~PrivateServer();

  const std::string& address() const { return address_; }

 private:
  PrivateServer() = default;

  std::unique_ptr<ChildProcess> process_;
  std::string address_;
};

}  // namespace spindrift::client

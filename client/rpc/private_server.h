// A spindrift-server of this process's own, on a Unix socket. It ends with this object, or with
// this process however that ends.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "proto/files/file.h"

namespace spindrift::client {

class PrivateServer {
 public:
  // The program is looked for beside this one, then on PATH.
  static absl::StatusOr<std::unique_ptr<PrivateServer>> Start(std::vector<std::string> flags);
  ~PrivateServer();

  const std::string& address() const { return address_; }

 private:
  PrivateServer() = default;
  // Closes the lifeline and returns the wait status.
  int Stop();

  pid_t process_ = -1;
  // The server's standard input.
  wire::Descriptor lifeline_;
  std::string address_;
};

}  // namespace spindrift::client

// Plain HTTP on loopback, with every header under the caller's control.
#pragma once

#include <string>

#include <google/protobuf/message_lite.h>

#include "proto/files/file.h"

namespace spindrift::test {

class HttpConnection {
 public:
  // A small `window` of bytes makes a client that does not read stall its sender soon.
  explicit HttpConnection(int port, int window = 0);

  // Each of `headers` ends in \r\n. The server is asked to close after its reply.
  void Send(const std::string& method_and_path, const std::string& headers,
            const std::string& body = "") const;
  void SendBytes(const std::string& bytes) const;
  // Sends a gRPC-Web call.
  void Call(const std::string& method, const google::protobuf::MessageLite& request,
            const std::string& headers = "Host: localhost\r\n") const;
  // Reads until the server closes, and returns the whole response.
  std::string ReadAll() const;

 private:
  wire::Descriptor socket_;
};

}  // namespace spindrift::test

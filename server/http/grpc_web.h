// gRPC-Web, with binary or JSON messages. They pass to the gRPC server in this process, so every
// call works in a browser, or in a Python without gRPC, with no code of its own. Thread-safe.
#pragma once

#include <atomic>
#include <memory>

#include "server/access/tokens.h"
#include "server/http/exchange.h"

namespace grpc {
class Channel;
}

namespace spindrift::server {

class GrpcWeb {
 public:
  // Calls beyond `max_calls` at once are told to try again. `tokens` must outlive it. Unless
  // `port_token` is empty, no call passes without it.
  GrpcWeb(std::shared_ptr<grpc::Channel> channel, const Tokens& tokens, std::string port_token,
          int max_calls)
      : channel_(std::move(channel)),
        tokens_(tokens),
        port_token_(std::move(port_token)),
        max_calls_(max_calls) {}

  static bool Serves(std::string_view path) { return path.starts_with("/spindrift.v1."); }
  // Returns when the call ends. It holds one message at a time.
  void Serve(Exchange& exchange);
  // Cancels the calls in hand, and any to come.
  void Stop() { stopping_ = true; }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const Tokens& tokens_;
  const std::string port_token_;
  const int max_calls_;
  std::atomic<int> calls_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace spindrift::server

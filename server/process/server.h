// The whole server. It serves from Start until Stop.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/cluster/cluster.h"
#include "server/process/settings.h"

namespace spindrift::server {

class Server {
 public:
  // `cluster` is null for a server of one rank, and must outlive it.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Settings& settings, Cluster* cluster);
  ~Server();

  // As bound, with real port numbers. The second is a URL, or empty where there is no HTTP.
  const std::string& address() const { return address_; }
  const std::string& http_url() const { return http_url_; }
  std::vector<std::string> devices() const;

  // Ends the calls that the file no longer allows. A fault in it is logged, and the tokens stay as
  // they were.
  void ReloadTokens();
  // Whether to Stop, because its GPUs have broken down and no session would be lost. It has been
  // unready since they did.
  bool MustRestart();
  // Drains and saves the sessions. False where a thread has stalled, so that the server must not be
  // destroyed.
  bool Stop();

 private:
  struct Parts;

  Server();
  absl::Status OpenState(const Settings& settings);
  absl::Status OpenHttp(const Settings& settings, const Endpoint& endpoint);
  absl::Status OpenGrpc(const Settings& settings);

  std::unique_ptr<Parts> parts_;
  std::string address_, http_url_;
  bool has_broken_down_ = false;
};

}  // namespace spindrift::server

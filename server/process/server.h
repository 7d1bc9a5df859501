// The whole server. It serves from Start until it is destroyed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/process/settings.h"

namespace spindrift::server {

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Settings& settings);
  ~Server();

  // As bound, with real port numbers. The second is empty where there is no HTTP.
  const std::string& address() const { return address_; }
  const std::string& http_address() const { return http_address_; }
  const std::vector<std::string>& devices() const;
  const std::vector<std::string>& device_faults() const;

 private:
  struct Parts;

  Server();
  absl::Status Listen(const Settings& settings);

  std::unique_ptr<Parts> parts_;
  std::string address_, http_address_;
};

}  // namespace spindrift::server

// The devices that this server has in service. Immutable, so thread-safe.
#pragma once

#include <string>
#include <vector>

#include "gpu/device/hardware.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class DeviceRoster {
 public:
  // `auto` among the names stands for every GPU and then the cpu. A GPU that does not give the
  // cpu's bits on a small scene is taken out of service; it is an error if none is left.
  static absl::StatusOr<DeviceRoster> Create(const std::vector<std::string>& names, int threads);

  const Hardware& hardware() const { return hardware_; }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::string>& faults() const { return faults_; }

  // Checks a client's options and fills in the defaults.
  absl::StatusOr<v1::SessionOptions> Resolve(v1::SessionOptions options) const;

 private:
  explicit DeviceRoster(int threads) : hardware_(threads) {}
  absl::Status Enlist(const std::string& name);

  Hardware hardware_;
  std::vector<std::string> names_, faults_;
};

}  // namespace spindrift::server

// The devices that this server has in service. Thread-safe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "gpu/device/hardware.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class DeviceRoster {
 public:
  // `memory_bytes` is for each device but the cpu. Zero leaves a GPU nine tenths of its own.
  DeviceRoster(int threads, int64_t memory_bytes)
      : hardware_(threads), memory_bytes_(memory_bytes) {}

  // Once. `auto` among the names stands for every GPU and then the cpu. A GPU that does not give
  // the cpu's bits on a small scene is taken out of service; it is an error if none is left.
  absl::Status Enlist(const std::vector<std::string>& wanted);
  // Runs that scene again, after a device has reported a fault. Returns whether it is in service.
  bool Recheck(const std::string& name);

  const Hardware& hardware() const { return hardware_; }
  std::vector<std::string> names() const;
  // Those that a session gets unless it names its own: the first, and the others of its kind.
  std::vector<std::string> Pool() const;
  int64_t MemoryOf(const std::string& name) const { return memories_.at(name); }
  // Why each of the others is out of service.
  std::map<std::string, std::string> Faults() const;

  // Checks a client's options and fills in the defaults.
  absl::StatusOr<v1::SessionOptions> Resolve(v1::SessionOptions options) const;

 private:
  absl::Status EnlistOne(const std::string& name);
  void Retire(const std::string& name, const absl::Status& cause);
  std::string FaultText() const;

  const Hardware hardware_;
  const int64_t memory_bytes_;
  std::map<std::string, int64_t> memories_;
  mutable absl::Mutex mutex_;
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> faults_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server

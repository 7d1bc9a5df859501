// The devices that this rank has in service. Thread-safe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "gpu/device/hardware.h"
#include "server/cluster/mpi.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

inline std::string KindOf(const std::string& device) { return device.substr(0, device.find(':')); }

class DeviceRoster {
 public:
  // `memory_bytes` is for each device. Zero leaves a GPU nine tenths of its own, and the cpu no
  // limit. Ranks on one machine share out its GPUs, and with zero threads its processors.
  DeviceRoster(int threads, int64_t memory_bytes, const Mpi::Place& place);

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
  // The same for a session, whose own limit may be zero for none.
  int64_t LimitOn(const std::string& name, int64_t own_limit) const;
  int ranks() const { return place_.ranks; }
  // Whether this is one of several ranks, and has fewer threads than its share of the machine.
  bool IsConfined() const;
  // Why each of the others is out of service.
  std::map<std::string, std::string> Faults() const;

  // Checks a client's options and fills in the defaults.
  absl::StatusOr<v1::SessionOptions> Resolve(v1::SessionOptions options) const;
  // For resolved options. Where they name another rank's device, one of this rank's stands in.
  absl::StatusOr<std::vector<std::unique_ptr<Device>>> Open(
      const v1::SessionOptions& options) const;

 private:
  absl::Status EnlistOne(const std::string& name);
  void Retire(const std::string& name, const absl::Status& cause);
  std::string FaultText() const;
  absl::Status ResolveRanks(v1::SessionOptions& options) const;

  const Hardware hardware_;
  const int64_t memory_bytes_;
  const Mpi::Place place_;
  std::map<std::string, int64_t> memories_;
  mutable absl::Mutex mutex_;
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> faults_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server

// The devices that this rank has in service. Thread-safe.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "gpu/device/hardware.h"
#include "server/cluster/mpi.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

inline std::string KindOf(const std::string& device) { return device.substr(0, device.find(':')); }
inline bool IsGpu(const std::string& device) { return KindOf(device) == "cuda"; }

class DeviceRegistry {
 public:
  // A rank whose GPUs need a restart appends this to its error message, to tell the first rank.
  static constexpr std::string_view kFatalGpuErrorSuffix =
      "; its GPUs are of no use until a restart";

  // `memory_bytes` is the limit for each device. Zero gives a GPU nine tenths of its free memory,
  // and the cpu no limit. Ranks on one machine divide its GPUs among them, and also its processors
  // if `threads` is zero.
  DeviceRegistry(int threads, int64_t memory_bytes, const Mpi::Topology& topology);

  // Call it once. The name `cuda` stands for every GPU, and `auto` for any GPUs followed by the
  // cpu. A GPU that fails CheckDeviceAgainstCpu is an error, except that `auto` only records a
  // fault.
  absl::Status Register(const std::vector<std::string>& wanted);
  // The faults as text to append to a message, each preceded by a full stop.
  std::string FaultText() const;
  // Checks a device again, after it has reported a fault. Returns whether it is in service.
  bool Recheck(const std::string& name);

  // Returns the error, if there is one, from which only a restart can recover the GPUs. Any call to
  // CUDA may have met a sticky error, and if one has, this takes every GPU out of service.
  std::optional<std::string> FatalGpuError();
  // Returns whether this is the first such error.
  bool RecordFatalGpuError(const std::string& cause);

  const Hardware& hardware() const { return hardware_; }
  std::vector<std::string> names() const;
  // The devices that a session gets unless it names its own: the first one and those of its kind.
  std::vector<std::string> Pool() const;
  int64_t MemoryOf(const std::string& name) const { return memories_.at(name); }
  // The memory that a session may use on a device. An `own_limit` of zero means none.
  int64_t LimitOn(const std::string& name, int64_t own_limit) const;
  // The memory that a session with these resolved options may use on one rank's GPUs. Zero if it
  // runs on other devices.
  int64_t GpuLimitOf(const v1::SessionOptions& options) const;
  int ranks() const { return topology_.ranks; }
  // Whether this is one of several ranks, and has fewer threads than its part of the machine.
  bool IsBoundToFewProcessors() const;
  // Why each failed device is out of service. `cuda` stands for GPUs that cannot even be counted.
  std::map<std::string, std::string> Faults() const;

  // Checks a client's options and fills in the defaults.
  absl::StatusOr<v1::SessionOptions> Resolve(v1::SessionOptions options) const;
  // Opens the devices of resolved options. A device of this rank replaces any that it does not
  // have.
  absl::StatusOr<std::vector<std::unique_ptr<Device>>> Open(
      const v1::SessionOptions& options) const;

 private:
  absl::Status RegisterGpus(bool are_required);
  absl::Status RegisterAll(const std::vector<std::string>& names, bool are_required);
  // Checks a device, and returns the bytes of memory that sessions may use on it.
  absl::StatusOr<int64_t> Probe(const std::string& name) const;
  // Returns the sticky error, if there has been one.
  std::optional<std::string> FailGpusOnStickyError();
  void MarkFailed(const std::string& name, const absl::Status& cause);
  absl::Status ResolveRanks(v1::SessionOptions& options) const;

  const Hardware hardware_;
  const int64_t memory_bytes_;
  const Mpi::Topology topology_;
  std::map<std::string, int64_t> memories_;
  // How many ranks use each of this rank's GPUs.
  int ranks_per_gpu_ = 1;
  bool had_sticky_error_at_start_ = false;
  mutable absl::Mutex mutex_;
  std::optional<std::string> fatal_gpu_error_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> faults_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server

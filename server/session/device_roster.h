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

class DeviceRoster {
 public:
  // Ends a failure's message on a rank whose GPUs have broken down, so that the first rank knows.
  static constexpr std::string_view kBrokenDown = "; its GPUs are of no use until a restart";

  // `memory_bytes` is for each device. Zero leaves a GPU nine tenths of what it has free, and the
  // cpu no limit. Ranks on one machine share out its GPUs, and with zero threads its processors.
  DeviceRoster(int threads, int64_t memory_bytes, const Mpi::Place& place);

  // Once. Among the names, `cuda` stands for every GPU, and `auto` for any that there are and then
  // the cpu. A GPU that fails CheckDeviceAgainstCpu is an error, or under `auto` a fault.
  absl::Status Enlist(const std::vector<std::string>& wanted);
  // The faults, each after a full stop, to follow a message.
  std::string FaultText() const;
  // Checks a device again, after it has reported a fault. Returns whether it is in service.
  bool Recheck(const std::string& name);

  // Why only a restart can bring the GPUs back, if that is so. After a sticky error, which any call
  // to CUDA may have met, this takes them all out of service.
  std::optional<std::string> Breakdown();
  // Returns whether it is the first.
  bool NoteBreakdown(const std::string& cause);

  const Hardware& hardware() const { return hardware_; }
  std::vector<std::string> names() const;
  // Those that a session gets unless it names its own: the first, and the others of its kind.
  std::vector<std::string> Pool() const;
  int64_t MemoryOf(const std::string& name) const { return memories_.at(name); }
  // The same for a session, whose own limit may be zero for none.
  int64_t LimitOn(const std::string& name, int64_t own_limit) const;
  // What a session with these resolved options may hold on one rank's GPUs. Zero on other devices.
  int64_t GpuLimitOf(const v1::SessionOptions& options) const;
  int ranks() const { return place_.ranks; }
  // Whether this is one of several ranks, and has fewer threads than its share of the machine.
  bool IsConfined() const;
  // Why each of the others is out of service. `cuda` stands for GPUs that cannot even be counted.
  std::map<std::string, std::string> Faults() const;

  // Checks a client's options and fills in the defaults.
  absl::StatusOr<v1::SessionOptions> Resolve(v1::SessionOptions options) const;
  // For resolved options. Where they name another rank's device, one of this rank's stands in.
  absl::StatusOr<std::vector<std::unique_ptr<Device>>> Open(
      const v1::SessionOptions& options) const;

 private:
  absl::Status EnlistGpus(bool are_required);
  absl::Status EnlistAll(const std::vector<std::string>& names, bool are_required);
  // Of memory, if it is sound.
  absl::StatusOr<int64_t> Examine(const std::string& name) const;
  // Returns the error, if there has been one.
  std::optional<std::string> RetireAfterStickyError();
  void Retire(const std::string& name, const absl::Status& cause);
  absl::Status ResolveRanks(v1::SessionOptions& options) const;

  const Hardware hardware_;
  const int64_t memory_bytes_;
  const Mpi::Place place_;
  std::map<std::string, int64_t> memories_;
  // How many ranks use each of this one's GPUs.
  int gpu_sharers_ = 1;
  bool starts_broken_ = false;
  mutable absl::Mutex mutex_;
  std::optional<std::string> breakdown_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> faults_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server

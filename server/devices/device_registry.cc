#include "server/devices/device_registry.h"

#include <sched.h>

#include <future>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/device/interrupt.h"
#include "proto/rpc/protocol.h"
#include "server/devices/device_check.h"
#include "status_macros.h"

namespace spindrift::server {
namespace {

// Divides the machine's processors among its ranks, within any affinity that the launcher has set.
// Zero means all of them.
int ProcessorsPerRank(const Mpi::Topology& topology) {
  cpu_set_t allowed;
  if (topology.local_ranks == 1 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 0;
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / topology.local_ranks, 1,
                    CPU_COUNT(&allowed));
}

}  // namespace

DeviceRegistry::DeviceRegistry(int threads, int64_t memory_bytes, const Mpi::Topology& topology)
    : hardware_(threads > 0 ? threads : ProcessorsPerRank(topology)),
      memory_bytes_(memory_bytes),
      topology_(topology) {}

absl::Status DeviceRegistry::Register(const std::vector<std::string>& wanted) {
  for (const std::string& name : wanted) {
    if (name == "auto" || name == "cuda") RETURN_IF_ERROR(RegisterGpus(name == "cuda"));
    if (name != "cuda") RETURN_IF_ERROR(RegisterAll({name == "auto" ? "cpu" : name}, true));
  }
  return absl::OkStatus();
}

absl::Status DeviceRegistry::RegisterGpus(bool are_required) {
  const absl::StatusOr<int> count = CountCudaDevices();
  if (!count.ok()) {
    if (are_required) return Hardware::Unavailable("cuda", count.status());
    if (!absl::IsNotFound(count.status())) MarkFailed("cuda", count.status());
    return absl::OkStatus();
  }
  const int groups = std::min(*count, topology_.local_ranks);
  ranks_per_gpu_ = (topology_.local_ranks + groups - 1) / groups;
  std::vector<std::string> own;
  for (int gpu = topology_.local_rank % groups; gpu < *count; gpu += groups)
    own.push_back(absl::StrCat("cuda:", gpu));
  return RegisterAll(own, are_required);
}

absl::Status DeviceRegistry::RegisterAll(const std::vector<std::string>& names, bool are_required) {
  std::map<std::string, std::future<absl::StatusOr<int64_t>>> probes;
  for (const std::string& name : names) {
    if (!memories_.contains(name))
      probes[name] = std::async(std::launch::async, &DeviceRegistry::Probe, this, name);
  }
  for (auto& [name, probe] : probes) probe.wait();
  for (const std::string& name : names) {
    if (probes.contains(name)) {
      const absl::StatusOr<int64_t> memory = probes[name].get();
      if (absl::IsInvalidArgument(memory.status())) return memory.status();
      memories_[name] = std::min(memory.value_or(0), memory_bytes_ > 0 ? memory_bytes_ : INT64_MAX);
      if (!memory.ok()) MarkFailed(name, memory.status());
      const absl::MutexLock lock(&mutex_);
      if (memory.ok()) names_.push_back(name);
    }
  }
  // A restart would meet a sticky error from startup again, so it only takes the GPUs out of
  // service.
  if (!probes.empty()) had_sticky_error_at_start_ = FailGpusOnStickyError().has_value();
  const std::map<std::string, std::string> faults = Faults();
  for (const std::string& name : names) {
    if (are_required && faults.contains(name))
      return absl::FailedPreconditionError(faults.at(name));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> DeviceRegistry::Probe(const std::string& name) const {
  RETURN_IF_ERROR(hardware_.Open(name).status());
  if (!IsGpu(name)) return INT64_MAX;
  RETURN_IF_ERROR(CheckDeviceAgainstCpu(hardware_, name));
  // Measured after the check, by which time the kernels' code and stacks have been allocated.
  ASSIGN_OR_RETURN(const int64_t free, FreeCudaBytes(std::stoi(name.substr(5))));
  return free / 10 * 9 / ranks_per_gpu_;
}

bool DeviceRegistry::Recheck(const std::string& name) {
  if (name == "cpu") return true;
  FatalGpuError();
  if (Faults().contains(name)) return false;
  // An interrupted check would look like a failed one.
  const InterruptScope shield(nullptr);
  const absl::Status health = CheckDeviceAgainstCpu(hardware_, name);
  // A device that is merely out of memory is healthy.
  if (health.ok() || absl::IsResourceExhausted(health)) return true;
  MarkFailed(name, health);
  if (IsGpu(name)) RecordFatalGpuError(Faults().at(name));
  return false;
}

std::optional<std::string> DeviceRegistry::FailGpusOnStickyError() {
  std::optional<std::string> sticky = StickyCudaError();
  if (!sticky) return sticky;
  for (const std::string& name : names()) {
    if (IsGpu(name)) MarkFailed(name, absl::InternalError(*sticky));
  }
  return sticky;
}

std::optional<std::string> DeviceRegistry::FatalGpuError() {
  if (const auto sticky = FailGpusOnStickyError(); sticky && !had_sticky_error_at_start_)
    RecordFatalGpuError(*sticky);
  const absl::MutexLock lock(&mutex_);
  return fatal_gpu_error_;
}

bool DeviceRegistry::RecordFatalGpuError(const std::string& cause) {
  const absl::MutexLock lock(&mutex_);
  if (fatal_gpu_error_) return false;
  fatal_gpu_error_ = cause;
  return true;
}

void DeviceRegistry::MarkFailed(const std::string& name, const absl::Status& cause) {
  const absl::MutexLock lock(&mutex_);
  std::erase(names_, name);
  faults_.emplace(name, absl::StrCat(name, " is out of service: ", cause.message()));
}

std::vector<std::string> DeviceRegistry::names() const {
  const absl::MutexLock lock(&mutex_);
  return names_;
}

std::vector<std::string> DeviceRegistry::Pool() const {
  std::vector<std::string> pool = names();
  const std::string kind = pool.empty() ? "" : KindOf(pool.front());
  std::erase_if(pool, [&](const std::string& name) { return KindOf(name) != kind; });
  return pool;
}

std::map<std::string, std::string> DeviceRegistry::Faults() const {
  const absl::MutexLock lock(&mutex_);
  return faults_;
}

std::string DeviceRegistry::FaultText() const {
  std::string text;
  for (const auto& [name, fault] : Faults()) absl::StrAppend(&text, ". ", fault);
  return text;
}

bool DeviceRegistry::IsBoundToFewProcessors() const {
  return ranks() > 1 &&
         hardware_.threads() <
             static_cast<int>(std::thread::hardware_concurrency()) / topology_.local_ranks;
}

int64_t DeviceRegistry::LimitOn(const std::string& name, int64_t own_limit) const {
  return own_limit > 0 ? std::min(own_limit, MemoryOf(name)) : MemoryOf(name);
}

int64_t DeviceRegistry::GpuLimitOf(const v1::SessionOptions& options) const {
  int64_t limit = 0;
  for (const std::string& name : options.devices()) {
    if (!IsGpu(name)) return 0;
    limit += LimitOn(name, options.device_memory_bytes());
  }
  return limit;
}

absl::StatusOr<std::vector<std::unique_ptr<Device>>> DeviceRegistry::Open(
    const v1::SessionOptions& options) const {
  // The options may have been resolved on a machine with other SIMD widths.
  const int width =
      std::ranges::count(SimdWidths(), options.simd_width()) > 0 ? options.simd_width() : 0;
  const std::vector<std::string> pool = Pool();
  std::vector<std::unique_ptr<Device>> devices;
  for (std::string name : options.devices()) {
    if (std::ranges::count(names(), name) == 0 && !pool.empty())
      name = pool[devices.size() % pool.size()];
    ASSIGN_OR_RETURN(devices.emplace_back(), hardware_.Open(name, width));
    devices.back()->LimitMemory(LimitOn(name, options.device_memory_bytes()));
    if (options.inspect()) devices.back()->ClearNewMemory();
  }
  return devices;
}

absl::Status DeviceRegistry::ResolveRanks(v1::SessionOptions& options) const {
  if (options.ranks() < 0 || options.ranks() > ranks()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the server has ", ranks(), ranks() == 1 ? " rank" : " ranks", ", not ", options.ranks()));
  }
  // An inspection sees only the first rank's particles.
  if (options.inspect()) options.set_ranks(1);
  if (options.ranks() == 0)
    options.set_ranks(options.partitions() > 0 ? std::min(options.partitions(), ranks()) : ranks());
  const int limit = wire::kMaxPartitions * options.ranks();
  if (options.partitions() != 0 &&
      (options.partitions() < options.ranks() || options.partitions() > limit)) {
    return absl::InvalidArgumentError(absl::StrCat("partitions must be from ", options.ranks(),
                                                   " to ", limit, ", not ", options.partitions()));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::SessionOptions> DeviceRegistry::Resolve(v1::SessionOptions options) const {
  RETURN_IF_ERROR(ResolveRanks(options));
  if (options.device_memory_bytes() < 0)
    return absl::InvalidArgumentError("device_memory_bytes must not be negative");
  if (memory_bytes_ > 0 &&
      (options.device_memory_bytes() == 0 || options.device_memory_bytes() > memory_bytes_))
    options.set_device_memory_bytes(memory_bytes_);
  if (options.checkpoint_every_frames() < 0) {
    return absl::InvalidArgumentError("checkpoint_every_frames must not be negative");
  }
  RETURN_IF_ERROR(hardware_.Open("cpu", options.simd_width()).status());
  if (options.simd_width() == 0) options.set_simd_width(SimdWidths().back());

  if (!v1::SessionOptions::Tenure_IsValid(options.tenure()))
    return absl::InvalidArgumentError("the server does not know that tenure");

  const std::vector<std::string> serving = names();
  if (serving.empty()) return absl::UnavailableError("no device is in service" + FaultText());
  std::vector<std::string> named;
  for (const std::string& name : options.devices()) {
    if (name == "cuda" && std::ranges::any_of(serving, IsGpu)) {
      std::ranges::copy_if(serving, std::back_inserter(named), IsGpu);
    } else {
      named.push_back(name);
    }
  }
  std::vector<std::string> chosen;
  for (const std::string& device : named) {
    if (std::ranges::count(serving, device) == 0) {
      return absl::InvalidArgumentError(absl::StrCat("the server has no device \"", device,
                                                     "\" in service; it has ",
                                                     absl::StrJoin(serving, ", "), FaultText()));
    }
    if (std::ranges::find(chosen, device) == chosen.end()) chosen.push_back(device);
  }
  if (options.partitions() == 0) {
    options.set_partitions(std::max(static_cast<int>(chosen.size()), 1) * options.ranks());
  }
  if (chosen.empty()) chosen = Pool();
  chosen.resize(std::min<size_t>(chosen.size(), options.partitions() / options.ranks()));
  options.mutable_devices()->Assign(chosen.begin(), chosen.end());
  return options;
}

}  // namespace spindrift::server

#include "server/session/device_roster.h"

#include <sched.h>

#include <future>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/device/interrupt.h"
#include "proto/rpc/protocol.h"
#include "server/session/device_check.h"
#include "status_macros.h"

namespace spindrift::server {
namespace {

// A launcher may have bound the rank to some of them already.
int ShareOfProcessors(const Mpi::Place& place) {
  cpu_set_t allowed;
  if (place.local_ranks == 1 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 0;
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / place.local_ranks, 1,
                    CPU_COUNT(&allowed));
}

}  // namespace

DeviceRoster::DeviceRoster(int threads, int64_t memory_bytes, const Mpi::Place& place)
    : hardware_(threads > 0 ? threads : ShareOfProcessors(place)),
      memory_bytes_(memory_bytes),
      place_(place) {}

absl::Status DeviceRoster::Enlist(const std::vector<std::string>& wanted) {
  for (const std::string& name : wanted) {
    if (name == "auto" || name == "cuda") RETURN_IF_ERROR(EnlistGpus(name == "cuda"));
    if (name != "cuda") RETURN_IF_ERROR(EnlistAll({name == "auto" ? "cpu" : name}, true));
  }
  return absl::OkStatus();
}

absl::Status DeviceRoster::EnlistGpus(bool are_required) {
  const absl::StatusOr<int> count = CountCudaDevices();
  if (!count.ok()) {
    if (are_required) return Hardware::Unavailable("cuda", count.status());
    if (!absl::IsNotFound(count.status())) Retire("cuda", count.status());
    return absl::OkStatus();
  }
  const int turns = std::min(*count, place_.local_ranks);
  gpu_sharers_ = (place_.local_ranks + turns - 1) / turns;
  std::vector<std::string> own;
  for (int gpu = place_.local_rank % turns; gpu < *count; gpu += turns)
    own.push_back(absl::StrCat("cuda:", gpu));
  return EnlistAll(own, are_required);
}

absl::Status DeviceRoster::EnlistAll(const std::vector<std::string>& names, bool are_required) {
  std::map<std::string, std::future<absl::StatusOr<int64_t>>> exams;
  for (const std::string& name : names) {
    if (!memories_.contains(name))
      exams[name] = std::async(std::launch::async, &DeviceRoster::Examine, this, name);
  }
  for (auto& [name, exam] : exams) exam.wait();
  for (const std::string& name : names) {
    if (exams.contains(name)) {
      const absl::StatusOr<int64_t> memory = exams[name].get();
      if (absl::IsInvalidArgument(memory.status())) return memory.status();
      memories_[name] = std::min(memory.value_or(0), memory_bytes_ > 0 ? memory_bytes_ : INT64_MAX);
      if (!memory.ok()) Retire(name, memory.status());
      const absl::MutexLock lock(&mutex_);
      if (memory.ok()) names_.push_back(name);
    }
  }
  // A restart would meet such an error again, so it only puts the GPUs out of service.
  if (!exams.empty()) starts_broken_ = RetireAfterStickyError().has_value();
  const std::map<std::string, std::string> faults = Faults();
  for (const std::string& name : names) {
    if (are_required && faults.contains(name))
      return absl::FailedPreconditionError(faults.at(name));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> DeviceRoster::Examine(const std::string& name) const {
  RETURN_IF_ERROR(hardware_.Open(name).status());
  if (!IsGpu(name)) return INT64_MAX;
  RETURN_IF_ERROR(CheckDeviceAgainstCpu(hardware_, name));
  // After the check, so that the kernels' code and their stacks have taken their share.
  ASSIGN_OR_RETURN(const int64_t free, FreeCudaBytes(std::stoi(name.substr(5))));
  return free / 10 * 9 / gpu_sharers_;
}

bool DeviceRoster::Recheck(const std::string& name) {
  if (name == "cpu") return true;
  Breakdown();
  if (Faults().contains(name)) return false;
  // An interrupted check would look like a failed one.
  const InterruptScope shield(nullptr);
  const absl::Status health = CheckDeviceAgainstCpu(hardware_, name);
  // A device that is only full is sound.
  if (health.ok() || absl::IsResourceExhausted(health)) return true;
  Retire(name, health);
  if (IsGpu(name)) NoteBreakdown(Faults().at(name));
  return false;
}

std::optional<std::string> DeviceRoster::RetireAfterStickyError() {
  std::optional<std::string> sticky = StickyCudaError();
  if (!sticky) return sticky;
  for (const std::string& name : names()) {
    if (IsGpu(name)) Retire(name, absl::InternalError(*sticky));
  }
  return sticky;
}

std::optional<std::string> DeviceRoster::Breakdown() {
  if (const auto sticky = RetireAfterStickyError(); sticky && !starts_broken_)
    NoteBreakdown(*sticky);
  const absl::MutexLock lock(&mutex_);
  return breakdown_;
}

bool DeviceRoster::NoteBreakdown(const std::string& cause) {
  const absl::MutexLock lock(&mutex_);
  if (breakdown_) return false;
  breakdown_ = cause;
  return true;
}

void DeviceRoster::Retire(const std::string& name, const absl::Status& cause) {
  const absl::MutexLock lock(&mutex_);
  std::erase(names_, name);
  faults_.emplace(name, absl::StrCat(name, " is out of service: ", cause.message()));
}

std::vector<std::string> DeviceRoster::names() const {
  const absl::MutexLock lock(&mutex_);
  return names_;
}

std::vector<std::string> DeviceRoster::Pool() const {
  std::vector<std::string> pool = names();
  const std::string kind = pool.empty() ? "" : KindOf(pool.front());
  std::erase_if(pool, [&](const std::string& name) { return KindOf(name) != kind; });
  return pool;
}

std::map<std::string, std::string> DeviceRoster::Faults() const {
  const absl::MutexLock lock(&mutex_);
  return faults_;
}

std::string DeviceRoster::FaultText() const {
  std::string text;
  for (const auto& [name, fault] : Faults()) absl::StrAppend(&text, ". ", fault);
  return text;
}

bool DeviceRoster::IsConfined() const {
  return ranks() > 1 &&
         hardware_.threads() <
             static_cast<int>(std::thread::hardware_concurrency()) / place_.local_ranks;
}

int64_t DeviceRoster::LimitOn(const std::string& name, int64_t own_limit) const {
  return own_limit > 0 ? std::min(own_limit, MemoryOf(name)) : MemoryOf(name);
}

int64_t DeviceRoster::GpuLimitOf(const v1::SessionOptions& options) const {
  int64_t limit = 0;
  for (const std::string& name : options.devices()) {
    if (!IsGpu(name)) return 0;
    limit += LimitOn(name, options.device_memory_bytes());
  }
  return limit;
}

absl::StatusOr<std::vector<std::unique_ptr<Device>>> DeviceRoster::Open(
    const v1::SessionOptions& options) const {
  // The options may have come from another processor.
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

absl::Status DeviceRoster::ResolveRanks(v1::SessionOptions& options) const {
  if (options.ranks() < 0 || options.ranks() > ranks()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the server has ", ranks(), ranks() == 1 ? " rank" : " ranks", ", not ", options.ranks()));
  }
  // An inspection sees only the first rank's particles.
  if (options.inspect()) options.set_ranks(1);
  if (options.ranks() == 0)
    options.set_ranks(options.partitions() > 0 ? std::min(options.partitions(), ranks()) : ranks());
  const int most = wire::kMaxPartitions * options.ranks();
  if (options.partitions() != 0 &&
      (options.partitions() < options.ranks() || options.partitions() > most)) {
    return absl::InvalidArgumentError(absl::StrCat("partitions must be from ", options.ranks(),
                                                   " to ", most, ", not ", options.partitions()));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::SessionOptions> DeviceRoster::Resolve(v1::SessionOptions options) const {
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

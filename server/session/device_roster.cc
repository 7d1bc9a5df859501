#include "server/session/device_roster.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/simulation/device_check.h"
#include "proto/rpc/protocol.h"
#include "proto/rpc/status_macros.h"

namespace spindrift::server {
namespace {

std::string KindOf(const std::string& device) { return device.substr(0, device.find(':')); }

}  // namespace

absl::Status DeviceRoster::Enlist(const std::vector<std::string>& wanted) {
  for (const std::string& name : wanted) {
    if (name != "auto") {
      RETURN_IF_ERROR(EnlistOne(name));
      continue;
    }
    for (int gpu = 0, count = CountCudaDevices().value_or(0); gpu < count; ++gpu) {
      RETURN_IF_ERROR(EnlistOne(absl::StrCat("cuda:", gpu)));
    }
    RETURN_IF_ERROR(EnlistOne("cpu"));
  }
  if (names().empty())
    return absl::FailedPreconditionError("no device is in service" + FaultText());
  return absl::OkStatus();
}

absl::Status DeviceRoster::EnlistOne(const std::string& name) {
  if (memories_.contains(name)) return absl::OkStatus();
  absl::Status health = hardware_.Open(name).status();
  if (absl::IsInvalidArgument(health)) return health;
  int64_t& memory = memories_[name] =
      name != "cpu" && memory_bytes_ > 0 ? memory_bytes_ : INT64_MAX;
  if (health.ok() && KindOf(name) == "cuda") {
    health = CheckDeviceAgainstCpu(hardware_, name);
    memory = std::min(memory, CudaMemoryBytes(std::stoi(name.substr(5))) / 10 * 9);
  }
  if (!health.ok()) {
    Retire(name, health);
    return absl::OkStatus();
  }
  const absl::MutexLock lock(&mutex_);
  names_.push_back(name);
  return absl::OkStatus();
}

bool DeviceRoster::Recheck(const std::string& name) {
  if (name == "cpu") return true;
  if (Faults().contains(name)) return false;
  const absl::Status health = CheckDeviceAgainstCpu(hardware_, name);
  // A device that is only full is sound.
  if (health.ok() || absl::IsResourceExhausted(health)) return true;
  Retire(name, health);
  return false;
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

absl::StatusOr<v1::SessionOptions> DeviceRoster::Resolve(v1::SessionOptions options) const {
  if (options.partitions() < 0 || options.partitions() > wire::kMostPartitions) {
    return absl::InvalidArgumentError(absl::StrCat(
        "partitions must be from 1 to ", wire::kMostPartitions, ", not ", options.partitions()));
  }
  if (options.checkpoint_every_frames() < 0) {
    return absl::InvalidArgumentError("checkpoint_every_frames must not be negative");
  }
  RETURN_IF_ERROR(hardware_.Open("cpu", options.simd_width()).status());
  if (options.simd_width() == 0) options.set_simd_width(SimdWidths().back());

  if (!v1::SessionOptions::Tenure_IsValid(options.tenure()))
    return absl::InvalidArgumentError("the server does not know that tenure");

  const std::vector<std::string> serving = names();
  if (serving.empty()) return absl::UnavailableError("no device is in service" + FaultText());
  std::vector<std::string> chosen;
  for (const std::string& device : options.devices()) {
    if (std::ranges::count(serving, device) == 0) {
      return absl::InvalidArgumentError(absl::StrCat("the server has no device \"", device,
                                                     "\" in service; it has ",
                                                     absl::StrJoin(serving, ", "), FaultText()));
    }
    if (std::ranges::find(chosen, device) == chosen.end()) chosen.push_back(device);
  }
  if (options.partitions() == 0) {
    options.set_partitions(std::max(static_cast<int>(chosen.size()), 1));
  }
  if (chosen.empty()) chosen = Pool();
  chosen.resize(std::min<size_t>(chosen.size(), options.partitions()));
  options.mutable_devices()->Assign(chosen.begin(), chosen.end());
  return options;
}

}  // namespace spindrift::server

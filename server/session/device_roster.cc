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

absl::StatusOr<DeviceRoster> DeviceRoster::Create(const std::vector<std::string>& names,
                                                  int threads) {
  DeviceRoster roster(threads);
  for (const std::string& name : names) {
    if (name != "auto") {
      RETURN_IF_ERROR(roster.Enlist(name));
      continue;
    }
    for (int gpu = 0, count = CountCudaDevices().value_or(0); gpu < count; ++gpu) {
      RETURN_IF_ERROR(roster.Enlist(absl::StrCat("cuda:", gpu)));
    }
    RETURN_IF_ERROR(roster.Enlist("cpu"));
  }
  if (roster.names_.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("no device is in service. ", absl::StrJoin(roster.faults_, "; ")));
  }
  return roster;
}

absl::Status DeviceRoster::Enlist(const std::string& name) {
  if (std::ranges::find(names_, name) != names_.end()) return absl::OkStatus();
  absl::Status health = hardware_.Open(name).status();
  if (absl::IsInvalidArgument(health)) return health;
  if (health.ok() && KindOf(name) == "cuda") health = CheckDeviceAgainstCpu(hardware_, name);
  if (health.ok()) {
    names_.push_back(name);
  } else {
    faults_.push_back(absl::StrCat(name, " is out of service: ", health.message()));
  }
  return absl::OkStatus();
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

  std::vector<std::string> chosen;
  for (const std::string& device : options.devices()) {
    if (std::ranges::find(names_, device) == names_.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the server has no device \"", device, "\" in service; it has ",
          absl::StrJoin(names_, ", "), faults_.empty() ? "" : ". ", absl::StrJoin(faults_, "; ")));
    }
    if (std::ranges::find(chosen, device) == chosen.end()) chosen.push_back(device);
  }
  if (options.partitions() == 0) {
    options.set_partitions(std::max(static_cast<int>(chosen.size()), 1));
  }
  if (chosen.empty()) {
    std::ranges::copy_if(names_, std::back_inserter(chosen), [&](const std::string& name) {
      return KindOf(name) == KindOf(names_.front());
    });
  }
  chosen.resize(std::min<size_t>(chosen.size(), options.partitions()));
  options.mutable_devices()->Assign(chosen.begin(), chosen.end());
  return options;
}

}  // namespace spindrift::server

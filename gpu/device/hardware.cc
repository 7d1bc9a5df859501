#include "gpu/device/hardware.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/device/strict/strict_device.h"

namespace spindrift {

absl::StatusOr<std::unique_ptr<Device>> Hardware::Open(const std::string& name,
                                                       int simd_width) const {
  if (name == "cpu") return MakeCpuDevice(pool_, simd_width);
  if (name == "strict") return MakeStrictDevice(name);
  const std::pair<std::string, std::string> parts = absl::StrSplit(name, absl::MaxSplits(':', 1));
  constexpr int kMaxDevices = 64;
  int index = 0;
  // Only the canonical spelling of the number is accepted, because the name becomes a metric's
  // label.
  const bool numbered = absl::SimpleAtoi(parts.second, &index) && index >= 0 &&
                        index < kMaxDevices && absl::StrCat(index) == parts.second;
  if (numbered && parts.first == "strict") return MakeStrictDevice(name);
  if (numbered && parts.first == "cuda") {
    const absl::StatusOr<int> count = CountCudaDevices();
    if (count.ok() && index < *count) return MakeCudaDevice(index);
    return Unavailable(
        name, count.ok() ? absl::NotFoundError(absl::StrCat("the last GPU is cuda:", *count - 1))
                         : count.status());
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown device \"", name, "\"; devices are cpu, cuda, cuda:N, strict and strict:N"));
}

absl::Status Hardware::Unavailable(const std::string& name, const absl::Status& cause) {
  return {absl::IsNotFound(cause) ? absl::StatusCode::kInvalidArgument : cause.code(),
          absl::StrCat("device ", name, " is not available: ", cause.message())};
}

absl::StatusOr<std::vector<std::unique_ptr<Device>>> Hardware::OpenAll(
    const std::vector<std::string>& names, int simd_width) const {
  std::vector<std::unique_ptr<Device>> devices;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(std::unique_ptr<Device> device, Open(name, simd_width));
    devices.push_back(std::move(device));
  }
  return devices;
}

}  // namespace spindrift

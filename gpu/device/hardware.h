// Opens devices by the names that users give them. Thread-safe.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/device/cpu/cpu_device.h"

namespace spindrift {

class Hardware {
 public:
  // Zero threads means one for each processor.
  explicit Hardware(int threads) : pool_(MakeThreadPool(threads)) {}

  int threads() const { return ThreadCount(*pool_); }

  // `name` is cpu, strict, strict:N or cuda:N. The width applies to cpu; zero means the widest.
  absl::StatusOr<std::unique_ptr<Device>> Open(const std::string& name, int simd_width = 0) const;
  absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenAll(
      const std::vector<std::string>& names, int simd_width = 0) const;

  // Why a GPU cannot be had, from what CountCudaDevices said: INVALID_ARGUMENT where there is none,
  // and FAILED_PRECONDITION where another driver might mend it.
  static absl::Status Unavailable(const std::string& name, const absl::Status& cause);

 private:
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace spindrift

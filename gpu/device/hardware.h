// Opens devices by the names that users give them. Thread-safe.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/device/cpu/cpu_device.h"

namespace spindrift {

class Hardware {
 public:
  // If `threads` is zero, the pool has one thread for each processor.
  explicit Hardware(int threads) : pool_(MakeThreadPool(threads)) {}

  int threads() const { return ThreadCount(*pool_); }

  // `name` is cpu, strict, strict:N or cuda:N. `simd_width` applies only to cpu, where zero selects
  // the widest that is supported.
  absl::StatusOr<std::unique_ptr<Device>> Open(const std::string& name, int simd_width = 0) const;
  absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenAll(
      const std::vector<std::string>& names, int simd_width = 0) const;

  // Words the error for a GPU that cannot be opened, given the `cause` from CountCudaDevices. The
  // code is INVALID_ARGUMENT if there is no such GPU, and FAILED_PRECONDITION if another driver
  // might fix the problem.
  static absl::Status Unavailable(const std::string& name, const absl::Status& cause);

 private:
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace spindrift

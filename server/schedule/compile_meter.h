// Meters the memory that compiling a scene allocates against the limits of the server and the
// owner. It cannot be estimated, because a few lines of a scene can make millions of triangles.
#pragma once

#include "server/schedule/scheduler.h"

namespace spindrift::server {

class CompileMeter {
 public:
  // Runs `work` on this thread, and interrupts it if it would allocate too much: with
  // INVALID_ARGUMENT if that much is never free, and with RESOURCE_EXHAUSTED if it is not free now.
  // Returns the bytes that `work` left allocated.
  static absl::StatusOr<int64_t> Run(Scheduler& scheduler, const std::string& owner,
                                     absl::FunctionRef<absl::Status()> work);

  // Hooks for the program's operator new and delete. BeforeAllocating may throw Interrupted.
  static void BeforeAllocating(size_t bytes);
  static void RecordAllocation(void* memory);
  static void RecordFree(void* memory);

 private:
  CompileMeter(Scheduler& scheduler, const std::string& owner);
  ~CompileMeter();

  // Raises the claim on the scheduler to the bytes held plus `more`.
  absl::Status Claim(int64_t more);

  Scheduler& scheduler_;
  const std::string& owner_;
  int64_t held_ = 0, claimed_ = 0;
};

}  // namespace spindrift::server

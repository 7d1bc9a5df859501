// Counts the memory that compiling a scene takes, as it is taken, against the server's and the
// owner's limits. No estimate could: a few lines of a scene can make millions of triangles.
#pragma once

#include "server/schedule/scheduler.h"

namespace spindrift::server {

class CompileMeter {
 public:
  // Runs `work` on this thread, and interrupts it where it would take too much: with
  // INVALID_ARGUMENT if so much is never free, and RESOURCE_EXHAUSTED if it is not now. Returns the
  // bytes that it left allocated.
  static absl::StatusOr<int64_t> Run(Scheduler& scheduler, const std::string& owner,
                                     absl::FunctionRef<absl::Status()> work);

  // For the program's operator new and delete. The first may throw Interrupted.
  static void BeforeAllocating(size_t bytes);
  static void NoteAllocated(void* memory);
  static void NoteFreed(void* memory);

 private:
  CompileMeter(Scheduler& scheduler, const std::string& owner);
  ~CompileMeter();

  // Makes its claim as large as what it holds and `more`.
  absl::Status Claim(int64_t more);

  Scheduler& scheduler_;
  const std::string& owner_;
  int64_t held_ = 0, claimed_ = 0;
};

}  // namespace spindrift::server

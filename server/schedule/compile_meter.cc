#include "server/schedule/compile_meter.h"

#include <malloc.h>

#include "gpu/device/interrupt.h"
#include "status_macros.h"

namespace spindrift::server {
namespace {

// Smaller allocations are only counted, and claimed at the next poll. They are made under locks and
// in libraries, where neither a throw nor a call of the scheduler is safe.
constexpr size_t kLargeBytes = 1 << 20;

thread_local CompileMeter* current = nullptr;

}  // namespace

CompileMeter::CompileMeter(Scheduler& scheduler, const std::string& owner)
    : scheduler_(scheduler), owner_(owner) {
  current = this;
}

CompileMeter::~CompileMeter() {
  current = nullptr;
  scheduler_.EndCompiling(claimed_);
}

absl::Status CompileMeter::Claim(int64_t more) {
  const int64_t wanted = held_ + more;
  if (wanted <= claimed_) return absl::OkStatus();
  RETURN_IF_ERROR(scheduler_.GrowCompiling(owner_, claimed_, wanted));
  claimed_ = wanted;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CompileMeter::Run(Scheduler& scheduler, const std::string& owner,
                                          absl::FunctionRef<absl::Status()> work) {
  CompileMeter meter(scheduler, owner);
  RETURN_IF_ERROR(InterruptScope([&] { return meter.Claim(0); }).Run(work));
  return meter.held_;
}

void CompileMeter::BeforeAllocating(size_t bytes) {
  if (current == nullptr || bytes < kLargeBytes) return;
  const absl::Status claimed =
      current->Claim(static_cast<int64_t>(std::min<size_t>(bytes, Quota::kUnlimited)));
  if (!claimed.ok()) throw Interrupted(claimed);
}

void CompileMeter::RecordAllocation(void* memory) {
  if (current != nullptr) current->held_ += static_cast<int64_t>(malloc_usable_size(memory));
}

void CompileMeter::RecordFree(void* memory) {
  if (current != nullptr) current->held_ -= static_cast<int64_t>(malloc_usable_size(memory));
}

}  // namespace spindrift::server

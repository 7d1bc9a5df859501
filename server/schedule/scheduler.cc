#include "server/schedule/scheduler.h"

#include <absl/strings/str_cat.h>

#include "server/telemetry/trace.h"
#include "server/units/units.h"

namespace spindrift::server {
namespace {

// Each session in memory has two threads, and a third while it is previewed.
constexpr int64_t kMaxInMemory = 256;
// A batch session that has waited this long gets the priority of an interactive one.
constexpr double kAgingSeconds = 60;
// A move between devices costs about as much as copying a frame.
constexpr double kMinSecondsBetweenMoves = 1;
// Kernels of different sessions overlap on a GPU, each on its own stream.
constexpr int kStreamsAtOnce = 8;
// Compilations may together exceed the memory limit by this much, so that a full server can still
// check and queue ordinary scenes.
constexpr int64_t kCompilingMargin = 64 << 20;

constexpr const char* kOwnQuota = "memory within its owner's quota";

}  // namespace

Scheduler::Scheduler(const DeviceRegistry& devices, const Tokens& tokens, Metrics& metrics,
                     int64_t memory_bytes)
    : devices_(devices), tokens_(tokens), metrics_(metrics), memory_bytes_(memory_bytes) {
  for (const std::string& name : devices.names())
    slicers_.try_emplace(name, IsGpu(name) ? kStreamsAtOnce : devices.hardware().threads());
}

int64_t Scheduler::BytesOn(const std::string& device, const Demand& demand, size_t devices) const {
  const int64_t bytes = IsGpu(device) && demand.gpu_bytes > 0 ? demand.gpu_bytes : demand.bytes;
  return std::min(bytes / static_cast<int64_t>(devices),
                  devices_.LimitOn(device, demand.device_limit));
}

int64_t Scheduler::HostBytesOn(const std::vector<std::string>& devices,
                               const Demand& demand) const {
  int64_t bytes = demand.bytes;
  for (const std::string& device : devices)
    bytes -= IsGpu(device) && demand.gpu_bytes > 0 ? BytesOn(device, demand, devices.size()) : 0;
  return bytes;
}

Scheduler::Usage Scheduler::UsageWithout(const Claim* claim) const {
  Usage usage{.bytes = std::max<int64_t>(compiling_bytes_ - kCompilingMargin, 0)};
  for (const Claim& other : granted_) {
    if (&other == claim) continue;
    usage.bytes += HostBytesOn(other.devices, other.demand);
    ++usage.sessions;
    usage.bytes_by_owner[other.demand.owner] += other.demand.bytes;
    for (const std::string& device : other.devices) {
      Metrics::ServerStats::DeviceStats& own = usage.by_device[device];
      ++own.sessions;
      own.reserved_bytes += BytesOn(device, other.demand, other.devices.size());
      own.load += other.load / std::ssize(other.devices);
    }
  }
  return usage;
}

std::vector<std::string> Scheduler::Place(const Demand& demand, Usage& usage) const {
  const std::vector<std::string> serving = devices_.names();
  const auto serves = [&](const std::string& name) {
    return std::ranges::count(serving, name) > 0;
  };
  const bool is_pinned = demand.is_pinned && std::ranges::all_of(demand.devices, serves);
  std::vector<std::string> chosen = is_pinned ? demand.devices : devices_.Pool();
  const size_t count = std::min(demand.devices.size(), chosen.size());
  std::erase_if(chosen, [&](const std::string& name) {
    return usage.by_device[name].reserved_bytes + BytesOn(name, demand, count) >
           devices_.MemoryOf(name);
  });
  if (chosen.size() < count) return {};
  if (is_pinned) return chosen;
  std::ranges::stable_sort(chosen, {}, [&](const std::string& name) {
    const Metrics::ServerStats::DeviceStats& own = usage.by_device[name];
    return std::pair(own.load, own.reserved_bytes - devices_.MemoryOf(name));
  });
  chosen.resize(count);
  std::ranges::sort(chosen);
  return chosen;
}

const char* Scheduler::MissingResource(const Demand& demand, Usage& usage) const {
  if (usage.bytes_by_owner[demand.owner] + demand.bytes >
      tokens_.QuotaOf(demand.owner).memory_bytes)
    return kOwnQuota;
  const std::vector<std::string> devices = Place(demand, usage);
  const int64_t host_bytes =
      devices.empty() ? demand.bytes - demand.gpu_bytes : HostBytesOn(devices, demand);
  if (usage.bytes + host_bytes > memory_bytes_) return "memory";
  if (usage.sessions >= kMaxInMemory) return "a place among the sessions in memory";
  return devices.empty() ? "memory on a device" : nullptr;
}

absl::Status Scheduler::CheckFits(const Demand& demand) const {
  Usage none;
  const char* missing = MissingResource(demand, none);
  if (missing == nullptr) return absl::OkStatus();
  if (devices_.names().empty())
    return absl::InvalidArgumentError("no device is in service" + devices_.FaultText());
  const int64_t bytes =
      missing == kOwnQuota ? demand.bytes : HostBytesOn(Place(demand, none), demand);
  const std::string limit = missing == kOwnQuota
                                ? absl::StrCat("the quota of ", demand.owner, " is ",
                                               SizeText(tokens_.QuotaOf(demand.owner).memory_bytes))
                                : "the server has " + SizeText(memory_bytes_);
  return absl::InvalidArgumentError(
      absl::StrCat("the session needs ", SizeText(bytes), " of memory, and ", limit));
}

void Scheduler::Admit() {
  const double now = Trace::Now();
  while (!waiting_.empty()) {
    Usage usage = UsageWithout(nullptr);
    auto next = waiting_.end();
    const auto priority = [&](const Claim& claim) {
      return std::pair(!claim.demand.is_interactive && now - claim.since < kAgingSeconds,
                       usage.bytes_by_owner[claim.demand.owner]);
    };
    for (auto claim = waiting_.begin(); claim != waiting_.end(); ++claim) {
      const bool is_over = usage.bytes_by_owner[claim->demand.owner] + claim->demand.bytes >
                           tokens_.QuotaOf(claim->demand.owner).memory_bytes;
      claim->waiting_for = is_over ? kOwnQuota : "memory";
      if (!is_over && (next == waiting_.end() || priority(*claim) < priority(*next))) next = claim;
    }
    if (next == waiting_.end()) return;
    next->waiting_for = MissingResource(next->demand, usage);
    if (next->waiting_for != nullptr) return;
    next->devices = Place(next->demand, usage);
    metrics_.CountAdmission(now - std::exchange(next->since, now));
    granted_.splice(granted_.end(), waiting_, next);
  }
}

std::shared_ptr<Scheduler::Reservation> Scheduler::Enqueue(Demand demand) {
  const absl::MutexLock lock(&mutex_);
  const auto claim = waiting_.insert(waiting_.end(), {std::move(demand), Trace::Now()});
  Admit();
  return std::make_shared<Reservation>(*this, claim);
}

absl::Status Scheduler::GrowCompiling(const std::string& owner, int64_t before, int64_t bytes) {
  const int64_t quota = tokens_.QuotaOf(owner).memory_bytes;
  if (bytes > std::min(quota, memory_bytes_)) {
    return absl::InvalidArgumentError(
        absl::StrCat("compiling takes more memory than ",
                     quota < memory_bytes_ ? "the quota of " + owner : "the server has", ", ",
                     SizeText(std::min(quota, memory_bytes_)),
                     "; use fewer triangles or copies, less detail, or a larger spacing"));
  }
  const absl::MutexLock lock(&mutex_);
  compiling_bytes_ += bytes - before;
  if (compiling_bytes_ <= kCompilingMargin || UsageWithout(nullptr).bytes <= memory_bytes_)
    return absl::OkStatus();
  compiling_bytes_ -= bytes - before;
  return absl::ResourceExhaustedError(absl::StrCat("the server is full: compiling takes over ",
                                                   SizeText(bytes), "; try again later"));
}

void Scheduler::EndCompiling(int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  compiling_bytes_ -= bytes;
}

bool Scheduler::has_waiters() const {
  const absl::MutexLock lock(&mutex_);
  return !waiting_.empty();
}

void Scheduler::Review() {
  const absl::MutexLock lock(&mutex_);
  Admit();
}

void Scheduler::Describe(Metrics::ServerStats& stats) const {
  const absl::MutexLock lock(&mutex_);
  Usage usage = UsageWithout(nullptr);
  stats.reserved_bytes = usage.bytes;
  for (const Claim& claim : waiting_)
    stats.longest_wait = std::max(stats.longest_wait, Trace::Now() - claim.since);
  for (const auto& [name, fault] : devices_.Faults()) stats.devices[name].fault = fault;
  for (const std::string& name : devices_.names()) {
    stats.devices[name] = usage.by_device[name];
    stats.devices[name].budget_bytes = devices_.MemoryOf(name);
    stats.devices[name].waiting = static_cast<int64_t>(slicers_.at(name).waiting());
  }
}

Scheduler::Reservation::~Reservation() {
  const absl::MutexLock lock(&scheduler_.mutex_);
  const bool was_granted = claim_->waiting_for == nullptr;
  (was_granted ? scheduler_.granted_ : scheduler_.waiting_).erase(claim_);
  scheduler_.Admit();
}

const char* Scheduler::Reservation::waiting_for() const {
  const absl::MutexLock lock(&scheduler_.mutex_);
  return claim_->waiting_for;
}

std::vector<std::string> Scheduler::Reservation::devices() const {
  const absl::MutexLock lock(&scheduler_.mutex_);
  return claim_->devices;
}

void Scheduler::Reservation::SetLoad(int64_t particles) {
  const absl::MutexLock lock(&scheduler_.mutex_);
  claim_->load = particles;
}

absl::Status Scheduler::Reservation::Grow(int64_t bytes, int64_t gpu_bytes) {
  const absl::MutexLock lock(&scheduler_.mutex_);
  if (bytes <= claim_->demand.bytes) return absl::OkStatus();
  Demand demand = claim_->demand;
  demand.bytes = bytes;
  demand.gpu_bytes = gpu_bytes;
  if (absl::Status fits = scheduler_.CheckFits(demand); !fits.ok()) return fits;
  demand.devices = claim_->devices;
  demand.is_pinned = true;
  Usage usage = scheduler_.UsageWithout(&*claim_);
  if (const char* missing = scheduler_.MissingResource(demand, usage))
    return absl::ResourceExhaustedError(absl::StrCat("it must wait for ", missing));
  claim_->demand.bytes = bytes;
  claim_->demand.gpu_bytes = gpu_bytes;
  return absl::OkStatus();
}

bool Scheduler::Reservation::Rebalance() {
  if (scheduler_.slicers_.size() == 1) return false;
  const absl::MutexLock lock(&scheduler_.mutex_);
  if (Trace::Now() - claim_->since < kMinSecondsBetweenMoves) return false;
  Usage usage = scheduler_.UsageWithout(&*claim_);
  const auto load_on = [&](const std::vector<std::string>& devices) {
    int64_t load = 0;
    for (const std::string& device : devices) load += usage.by_device[device].load;
    return load;
  };
  std::vector<std::string> best = scheduler_.Place(claim_->demand, usage);
  // A move must cut the load by a fifth, because loads change from frame to frame.
  if (best.empty() || 5 * load_on(best) >= 4 * load_on(claim_->devices)) return false;
  claim_->devices = std::move(best);
  claim_->since = Trace::Now();
  scheduler_.Admit();
  return true;
}

}  // namespace spindrift::server

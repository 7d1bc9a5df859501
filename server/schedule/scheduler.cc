#include "server/schedule/scheduler.h"

#include <absl/strings/str_cat.h>

#include "server/metrics/trace.h"
#include "server/units/units.h"

namespace spindrift::server {
namespace {

// Each has two threads, and a third while it is previewed.
constexpr int64_t kMaxInMemory = 256;
// A batch session that has waited this long ranks as an interactive one.
constexpr double kPatienceSeconds = 60;
// A move costs about a frame's copying, so none follows another at once.
constexpr double kSettlingSeconds = 1;
// Kernels of different sessions overlap on a GPU, each on its own stream.
constexpr int kStreamsAtOnce = 8;
// Compilations may together go this far over the memory, so that a full server can still check and
// queue ordinary scenes.
constexpr int64_t kCompilingMargin = 64 << 20;

constexpr const char* kOwnQuota = "memory within its owner's quota";

}  // namespace

Scheduler::Scheduler(const DeviceRoster& devices, const Tokens& tokens, Metrics& metrics,
                     int64_t memory_bytes)
    : devices_(devices), tokens_(tokens), metrics_(metrics), memory_bytes_(memory_bytes) {
  for (const std::string& name : devices.names())
    turnstiles_.try_emplace(name, IsGpu(name) ? kStreamsAtOnce : devices.hardware().threads());
}

int64_t Scheduler::ShareOn(const std::string& device, const Need& need, size_t devices) const {
  const int64_t bytes = IsGpu(device) && need.gpu_bytes > 0 ? need.gpu_bytes : need.bytes;
  return std::min(bytes / static_cast<int64_t>(devices),
                  devices_.LimitOn(device, need.device_limit));
}

int64_t Scheduler::HostBytesOn(const std::vector<std::string>& devices, const Need& need) const {
  int64_t bytes = need.bytes;
  for (const std::string& device : devices)
    bytes -= IsGpu(device) && need.gpu_bytes > 0 ? ShareOn(device, need, devices.size()) : 0;
  return bytes;
}

Scheduler::Usage Scheduler::UsageWithout(const Claim* claim) const {
  Usage usage{.bytes = std::max<int64_t>(compiling_bytes_ - kCompilingMargin, 0)};
  for (const Claim& other : granted_) {
    if (&other == claim) continue;
    usage.bytes += HostBytesOn(other.devices, other.need);
    ++usage.sessions;
    usage.of_owners[other.need.owner] += other.need.bytes;
    for (const std::string& device : other.devices) {
      Metrics::Census::OfDevice& own = usage.of_devices[device];
      ++own.sessions;
      own.reserved_bytes += ShareOn(device, other.need, other.devices.size());
      own.load += other.load / std::ssize(other.devices);
    }
  }
  return usage;
}

std::vector<std::string> Scheduler::Place(const Need& need, Usage& usage) const {
  const std::vector<std::string> serving = devices_.names();
  const auto serves = [&](const std::string& name) {
    return std::ranges::count(serving, name) > 0;
  };
  const bool is_pinned = need.is_pinned && std::ranges::all_of(need.devices, serves);
  std::vector<std::string> chosen = is_pinned ? need.devices : devices_.Pool();
  const size_t count = std::min(need.devices.size(), chosen.size());
  std::erase_if(chosen, [&](const std::string& name) {
    return usage.of_devices[name].reserved_bytes + ShareOn(name, need, count) >
           devices_.MemoryOf(name);
  });
  if (chosen.size() < count) return {};
  if (is_pinned) return chosen;
  std::ranges::stable_sort(chosen, {}, [&](const std::string& name) {
    const Metrics::Census::OfDevice& own = usage.of_devices[name];
    return std::pair(own.load, own.reserved_bytes - devices_.MemoryOf(name));
  });
  chosen.resize(count);
  std::ranges::sort(chosen);
  return chosen;
}

const char* Scheduler::Obstacle(const Need& need, Usage& usage) const {
  if (usage.of_owners[need.owner] + need.bytes > tokens_.QuotaOf(need.owner).memory_bytes)
    return kOwnQuota;
  const std::vector<std::string> devices = Place(need, usage);
  const int64_t host_bytes =
      devices.empty() ? need.bytes - need.gpu_bytes : HostBytesOn(devices, need);
  if (usage.bytes + host_bytes > memory_bytes_) return "memory";
  if (usage.sessions >= kMaxInMemory) return "a place among the sessions in memory";
  return devices.empty() ? "memory on a device" : nullptr;
}

absl::Status Scheduler::CheckFits(const Need& need) const {
  Usage none;
  const char* obstacle = Obstacle(need, none);
  if (obstacle == nullptr) return absl::OkStatus();
  if (devices_.names().empty())
    return absl::InvalidArgumentError("no device is in service" + devices_.FaultText());
  const int64_t bytes = obstacle == kOwnQuota ? need.bytes : HostBytesOn(Place(need, none), need);
  const std::string limit = obstacle == kOwnQuota
                                ? absl::StrCat("the quota of ", need.owner, " is ",
                                               SizeText(tokens_.QuotaOf(need.owner).memory_bytes))
                                : "the server has " + SizeText(memory_bytes_);
  return absl::InvalidArgumentError(
      absl::StrCat("the session needs ", SizeText(bytes), " of memory, and ", limit));
}

void Scheduler::Admit() {
  const double now = Trace::Now();
  while (!waiting_.empty()) {
    Usage usage = UsageWithout(nullptr);
    auto next = waiting_.end();
    const auto rank = [&](const Claim& claim) {
      return std::pair(!claim.need.is_interactive && now - claim.since < kPatienceSeconds,
                       usage.of_owners[claim.need.owner]);
    };
    for (auto claim = waiting_.begin(); claim != waiting_.end(); ++claim) {
      const bool is_over = usage.of_owners[claim->need.owner] + claim->need.bytes >
                           tokens_.QuotaOf(claim->need.owner).memory_bytes;
      claim->waiting_for = is_over ? kOwnQuota : "memory";
      if (!is_over && (next == waiting_.end() || rank(*claim) < rank(*next))) next = claim;
    }
    if (next == waiting_.end()) return;
    next->waiting_for = Obstacle(next->need, usage);
    if (next->waiting_for != nullptr) return;
    next->devices = Place(next->need, usage);
    metrics_.CountAdmission(now - std::exchange(next->since, now));
    granted_.splice(granted_.end(), waiting_, next);
  }
}

std::shared_ptr<Scheduler::Ticket> Scheduler::Enqueue(Need need) {
  const absl::MutexLock lock(&mutex_);
  const auto claim = waiting_.insert(waiting_.end(), {std::move(need), Trace::Now()});
  Admit();
  return std::make_shared<Ticket>(*this, claim);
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

bool Scheduler::is_pressed() const {
  const absl::MutexLock lock(&mutex_);
  return !waiting_.empty();
}

void Scheduler::Review() {
  const absl::MutexLock lock(&mutex_);
  Admit();
}

void Scheduler::Describe(Metrics::Census& census) const {
  const absl::MutexLock lock(&mutex_);
  Usage usage = UsageWithout(nullptr);
  census.reserved_bytes = usage.bytes;
  for (const Claim& claim : waiting_)
    census.longest_wait = std::max(census.longest_wait, Trace::Now() - claim.since);
  for (const auto& [name, fault] : devices_.Faults()) census.devices[name].fault = fault;
  for (const std::string& name : devices_.names()) {
    census.devices[name] = usage.of_devices[name];
    census.devices[name].budget_bytes = devices_.MemoryOf(name);
    census.devices[name].waiting = static_cast<int64_t>(turnstiles_.at(name).waiting());
  }
}

Scheduler::Ticket::~Ticket() {
  const absl::MutexLock lock(&scheduler_.mutex_);
  const bool was_granted = claim_->waiting_for == nullptr;
  (was_granted ? scheduler_.granted_ : scheduler_.waiting_).erase(claim_);
  scheduler_.Admit();
}

const char* Scheduler::Ticket::waiting_for() const {
  const absl::MutexLock lock(&scheduler_.mutex_);
  return claim_->waiting_for;
}

std::vector<std::string> Scheduler::Ticket::devices() const {
  const absl::MutexLock lock(&scheduler_.mutex_);
  return claim_->devices;
}

void Scheduler::Ticket::SetLoad(int64_t particles) {
  const absl::MutexLock lock(&scheduler_.mutex_);
  claim_->load = particles;
}

absl::Status Scheduler::Ticket::Grow(int64_t bytes, int64_t gpu_bytes) {
  const absl::MutexLock lock(&scheduler_.mutex_);
  if (bytes <= claim_->need.bytes) return absl::OkStatus();
  Need need = claim_->need;
  need.bytes = bytes;
  need.gpu_bytes = gpu_bytes;
  if (absl::Status fits = scheduler_.CheckFits(need); !fits.ok()) return fits;
  need.devices = claim_->devices;
  need.is_pinned = true;
  Usage usage = scheduler_.UsageWithout(&*claim_);
  if (const char* obstacle = scheduler_.Obstacle(need, usage))
    return absl::ResourceExhaustedError(absl::StrCat("it must wait for ", obstacle));
  claim_->need.bytes = bytes;
  claim_->need.gpu_bytes = gpu_bytes;
  return absl::OkStatus();
}

bool Scheduler::Ticket::Reconsider() {
  if (scheduler_.turnstiles_.size() == 1) return false;
  const absl::MutexLock lock(&scheduler_.mutex_);
  if (Trace::Now() - claim_->since < kSettlingSeconds) return false;
  Usage usage = scheduler_.UsageWithout(&*claim_);
  const auto load_on = [&](const std::vector<std::string>& devices) {
    int64_t load = 0;
    for (const std::string& device : devices) load += usage.of_devices[device].load;
    return load;
  };
  std::vector<std::string> best = scheduler_.Place(claim_->need, usage);
  // The gain must be clear, since loads change from frame to frame.
  if (best.empty() || 5 * load_on(best) >= 4 * load_on(claim_->devices)) return false;
  claim_->devices = std::move(best);
  claim_->since = Trace::Now();
  scheduler_.Admit();
  return true;
}

}  // namespace spindrift::server

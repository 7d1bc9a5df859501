#include "server/session/session_table.h"

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "gpu/device/interrupt.h"
#include "proto/rpc/utf8.h"

namespace spindrift::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSessions = 10'000;
constexpr absl::Duration kTick = absl::Milliseconds(50);
// The time for a stalled kernel to be halted, and for the sessions behind it to move again.
constexpr double kStallCooldownSeconds = 2;

absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

// Stands in for a record that cannot be read. The session's files are left alone, in case they can
// be repaired.
v1::SessionRecord PlaceholderRecord(const fs::path& folder, const absl::Status& fault) {
  v1::SessionRecord record;
  record.mutable_scene()->set_frames(1);
  record.set_first_frame(record.scene().start_frame());
  record.set_error(wire::ReplaceInvalidUtf8(absl::StrFormat(
      "its record in sessions/%s of the server's state directory cannot be read: %s",
      folder.filename(), fault.message())));
  return record;
}

// Only the first session to stall is failed, because on a GPU one long kernel can block the kernels
// of other sessions. Returns whether any had stalled.
bool FailFirstStalled(const std::vector<std::shared_ptr<Session>>& sessions) {
  Session* first = nullptr;
  double earliest = INFINITY;
  for (const std::shared_ptr<Session>& session : sessions) {
    const double since = session->StalledSince().value_or(INFINITY);
    if (since >= earliest) continue;
    earliest = since;
    first = session.get();
  }
  if (first != nullptr) first->FailAsStalled();
  return first != nullptr;
}

}  // namespace

absl::Status NoSuchSession(const std::string& id) {
  return absl::NotFoundError("there is no session \"" + id.substr(0, 64) + "\"");
}

SessionTable::SessionTable(fs::path folder, const ServerResources& resources)
    : folder_(std::move(folder)), resources_(resources) {
  Recover();
  housekeeper_ = std::thread(&SessionTable::RunHousekeeping, this);
}

void SessionTable::Recover() {
  std::vector<std::pair<fs::path, v1::SessionRecord>> found;
  std::error_code error;
  for (auto entry = fs::directory_iterator(folder_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.size() != 16 || name.find_first_not_of("0123456789abcdef") != std::string::npos)
      continue;
    absl::StatusOr<v1::SessionRecord> record = SessionFolder::ReadRecord(entry->path());
    if (absl::IsNotFound(record.status())) {
      fs::remove_all(entry->path(), error);
      continue;
    }
    if (!record.ok())
      resources_.log.Write(Log::Level::kError, "session_unreadable",
                           {{"session", name}, {"detail", record.status().message()}});
    found.emplace_back(entry->path(), record.ok()
                                          ? *std::move(record)
                                          : PlaceholderRecord(entry->path(), record.status()));
  }
  std::ranges::sort(found, {}, [](const auto& each) { return each.second.created(); });
  for (auto& [path, record] : found) {
    const std::string owner = record.owner();
    const auto source = Find(record.shares().session());
    const auto session = std::make_shared<Session>(
        path.filename(), std::move(record), nullptr,
        std::make_shared<SessionFolder>(path, owner, true, resources_.disk), resources_);
    session->SetSource(source.value_or(nullptr));
    session->Recover();
    const absl::MutexLock lock(&mutex_);
    entries_[session->id()] = {owner, session, made_++};
  }
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Create(
    const std::string& owner, const v1::CreateSessionRequest& request,
    std::optional<int32_t> last_wanted) {
  const std::string id = IdFor(owner, request.request_id());
  ASSIGN_OR_RETURN(std::shared_ptr<Session> known, Reserve(id, owner));
  if (known) return known;
  absl::StatusOr<std::shared_ptr<Session>> session = Start(id, owner, request, last_wanted);
  const absl::MutexLock lock(&mutex_);
  session.ok() ? void(entries_[id].session = *session) : void(entries_.erase(id));
  return session;
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Reserve(const std::string& id,
                                                               const std::string& owner) {
  const int64_t quota = resources_.tokens.QuotaOf(owner).sessions;
  // A repeated request waits until the first one has succeeded or failed.
  const auto is_settled = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !entries_.contains(id) || entries_.at(id).session != nullptr;
  };
  const absl::MutexLock lock(&mutex_, absl::Condition(&is_settled));
  if (closed_) return ShuttingDown();
  if (entries_.contains(id)) return entries_[id].session;
  if (std::ranges::count(entries_, owner, [](const auto& each) { return each.second.owner; }) >=
      quota) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("%s may have %d sessions; remove one, or try again later", owner, quota));
  }
  if (entries_.size() >= kMaxSessions)
    return absl::ResourceExhaustedError(
        "the server has as many sessions as it can keep; try again later");
  entries_[id] = {owner, nullptr, made_++};
  return nullptr;
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Start(
    const std::string& id, const std::string& owner, const v1::CreateSessionRequest& request,
    std::optional<int32_t> last_wanted) {
  ASSIGN_OR_RETURN(SessionPlan plan, Plan(owner, request));
  RETURN_IF_ERROR(resources_.disk.CheckRoom(owner));
  if (std::ranges::any_of(List(), &Session::WaitsForDiskReserve))
    return resources_.disk.FullDiskError();
  if (last_wanted) plan.record.set_target_frame(*last_wanted);
  auto session = std::make_shared<Session>(
      id, std::move(plan.record), std::move(plan.take),
      std::make_shared<SessionFolder>(folder_ / id, owner, resources_.is_durable, resources_.disk),
      resources_);
  session->SetSource(Find(request.shares().session()).value_or(nullptr));
  // An interrupt is turned into a status here, so that it does not skip the cleanup below.
  const auto start = [&] {
    return InterruptScope([this] { return CheckOpen(); }).Run([&] { return session->Start(); });
  };
  absl::Status started = start();
  if (absl::IsResourceExhausted(started) && ParkIdle()) started = start();
  if (started.ok()) return session;
  session->Stop(started, /*erases=*/true);
  return started;
}

absl::StatusOr<SessionPlan> SessionTable::Plan(const std::string& owner,
                                               const v1::CreateSessionRequest& request) const {
  absl::StatusOr<SessionPlan> plan = SessionPlan::Make(owner, request, resources_);
  if (!absl::IsResourceExhausted(plan.status()) || !ParkIdle()) return plan;
  return SessionPlan::Make(owner, request, resources_);
}

absl::Status SessionTable::CheckOpen() const {
  const absl::MutexLock lock(&mutex_);
  return closed_ ? ShuttingDown() : absl::OkStatus();
}

bool SessionTable::ParkIdle() const {
  std::vector<std::shared_ptr<Session>> parking = List();
  std::erase_if(parking, [](const auto& session) { return !session->ParkIfIdle(); });
  const absl::Time deadline = absl::Now() + absl::Seconds(5);
  while (!std::ranges::all_of(parking, &Session::is_parked) && absl::Now() < deadline)
    absl::SleepFor(absl::Milliseconds(2));
  return !parking.empty();
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Fork(const std::string& owner,
                                                            const v1::ForkSessionRequest& request) {
  if (auto known = Find(IdFor(owner, request.request_id())); known.ok()) return known;
  ASSIGN_OR_RETURN(const std::shared_ptr<Session> source, Find(request.session()));
  ASSIGN_OR_RETURN(const v1::CreateSessionRequest fork,
                   RequestForFork(*source, request, resources_.scheduler, owner));
  return Create(owner, fork,
                request.paused() ? std::optional(fork.shares().through_frame()) : std::nullopt);
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Find(const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  if (has_drained_) return ShuttingDown();
  const auto entry = entries_.find(id);
  if (entry != entries_.end() && entry->second.session) return entry->second.session;
  return NoSuchSession(id);
}

std::vector<std::shared_ptr<Session>> SessionTable::List() const {
  const absl::MutexLock lock(&mutex_);
  std::vector<const Entry*> entries;
  for (const auto& [id, entry] : entries_) {
    if (entry.session) entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, &Entry::order);
  std::vector<std::shared_ptr<Session>> sessions(entries.size());
  std::ranges::transform(entries, sessions.begin(), &Entry::session);
  return sessions;
}

absl::Status SessionTable::Delete(const std::string& id) {
  std::shared_ptr<Session> session;
  {
    const absl::MutexLock lock(&mutex_);
    if (closed_) return ShuttingDown();
    if (const auto entry = entries_.find(id); entry != entries_.end())
      session.swap(entry->second.session);
  }
  if (!session) return NoSuchSession(id);
  session->Stop(absl::NotFoundError("the session was deleted"), /*erases=*/true);
  resources_.metrics.CountEvent("deleted");
  const bool has_stalled = !session->is_parked();
  const absl::MutexLock lock(&mutex_);
  if (has_stalled) stalled_.push_back(session);
  entries_.erase(id);
  return absl::OkStatus();
}

Metrics::ServerStats SessionTable::CollectStats() const {
  Metrics::ServerStats stats;
  for (const std::shared_ptr<Session>& session : List()) {
    const v1::Session described = session->Describe(/*with_kernels=*/false);
    ++stats.states[described.state()];
    stats.parked += described.parked() ? 1 : 0;
  }
  resources_.scheduler.Describe(stats);
  stats.disk_bytes = resources_.disk.used();
  stats.disk_limit = resources_.disk.limit();
  stats.disk_free = resources_.disk.free();
  stats.disk_reserve = resources_.disk.reserve();
  return stats;
}

void SessionTable::RunHousekeeping() {
  const absl::Duration sweep_every = std::min(resources_.timeouts.for_assets(), absl::Minutes(1));
  absl::Time swept = absl::Now();
  double last_stall = -kStallCooldownSeconds;
  for (double last = Trace::Now(); !stop_housekeeping_.WaitForNotificationWithTimeout(kTick);) {
    // The elapsed time is capped, so that a suspended process does not look stalled.
    const double now = Trace::Now();
    const double seconds =
        std::min(now - std::exchange(last, now), 4 * absl::ToDoubleSeconds(kTick));
    resources_.scheduler.Review();
    const std::vector<std::shared_ptr<Session>> sessions = List();
    for (const std::shared_ptr<Session>& session : sessions) {
      if (session->Tick(seconds)) Delete(session->id()).IgnoreError();
    }
    if (now > last_stall + kStallCooldownSeconds && FailFirstStalled(sessions)) last_stall = now;
    if (absl::Now() - swept < sweep_every) continue;
    SweepAssets();
    swept = absl::Now();
  }
}

void SessionTable::SweepAssets() const {
  std::set<std::string> in_use;
  for (const std::shared_ptr<Session>& session : List()) {
    // An unreadable session might use any asset, so none can be removed.
    if (session->Describe(/*with_kernels=*/false).created() == 0) return;
    in_use.merge(session->Assets());
  }
  resources_.assets.Sweep(in_use, resources_.timeouts.for_assets());
}

bool SessionTable::Close() {
  {
    const auto is_settled = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return std::ranges::all_of(entries_,
                                 [](const auto& each) { return each.second.session != nullptr; });
    };
    const absl::MutexLock lock(&mutex_);
    if (std::exchange(closed_, true)) return true;
    mutex_.Await(absl::Condition(&is_settled));
  }
  std::vector<std::shared_ptr<Session>> sessions = List();
  const absl::Time deadline =
      absl::Now() + (resources_.is_durable ? resources_.timeouts.drain : absl::ZeroDuration());
  for (const std::shared_ptr<Session>& session : sessions) session->Drain(deadline);
  while (!std::ranges::all_of(sessions, &Session::is_parked) && absl::Now() < deadline)
    absl::SleepFor(absl::Milliseconds(5));
  {
    const absl::MutexLock lock(&mutex_);
    has_drained_ = true;
  }
  for (const std::shared_ptr<Session>& session : sessions)
    session->Stop(ShuttingDown(), /*erases=*/false);
  stop_housekeeping_.Notify();
  housekeeper_.join();
  {
    const absl::MutexLock lock(&mutex_);
    sessions.insert(sessions.end(), stalled_.begin(), stalled_.end());
  }
  return std::ranges::all_of(sessions, &Session::is_parked);
}

}  // namespace spindrift::server

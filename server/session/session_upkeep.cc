// What happens to a session with time: it is let in, parked, watched, expired and stopped.
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "proto/rpc/protocol.h"
#include "proto/scene/scene_change.h"
#include "server/session/session.h"

namespace spindrift::server {
namespace {

// While others wait for memory, a session that has done nothing for this long gives up its own.
constexpr absl::Duration kIdleUnderPressure = absl::Seconds(2);
// Before a session can wait, it may write two frames and a state, which is as large as two more.
// Each of the frames may have a checkpoint.
constexpr int64_t kFramesUnderWay = 4;
constexpr int64_t kFramesUnderWayWithCheckpoints = 8;
// Until the first frame has been written.
constexpr int64_t kFrameBytesPerParticle = 48;
constexpr const char* kWaitingForDisk = "disk space";

}  // namespace

Scheduler::Need NeedOf(const v1::SessionRecord& record) {
  const auto& devices = record.options().devices();
  return {record.owner(),
          record.options().interactive(),
          record.memory_bytes() / record.options().ranks(),
          record.gpu_bytes() / record.options().ranks(),
          {devices.begin(), devices.end()},
          record.pins_devices(),
          record.options().device_memory_bytes()};
}

absl::Status Session::Start() {
  std::shared_ptr<const Take> take;
  {
    const absl::MutexLock lock(&mutex_);
    if (!Is(v1::SessionOptions::SUBMITTED)) {
      ticket_ = facilities_.scheduler.Enqueue(NeedOf(record_));
      if (const char* missing = ticket_->waiting_for()) {
        ticket_.reset();
        return absl::ResourceExhaustedError(absl::StrCat(
            "the server is full: the scene needs ", record_.memory_bytes() >> 20,
            " MiB, and would have to wait for ", missing, "; try again later, or submit it"));
      }
      take = take_;
    }
  }
  if (take) {
    maker_ = NewMaker(take);
    RETURN_IF_ERROR(maker_->Start());
  }
  RETURN_IF_ERROR(Save());
  Note(Log::Level::kInfo, "created", Describe(/*with_kernels=*/false).name());
  TakeSharedFrames();
  const absl::MutexLock lock(&mutex_);
  hold_ends_ = absl::Now() + facilities_.timeouts.to_reconnect();
  if (maker_) {
    load_.set_particles(maker_->simulation()->particle_count());
    load_.set_steps(maker_->simulation()->steps());
    has_threads_ = true;
    stepper_ = std::thread(&Session::RunStepper, shared_from_this());
  }
  Reassess();
  return absl::OkStatus();
}

void Session::SetSource(std::weak_ptr<Session> source) {
  const absl::MutexLock lock(&mutex_);
  source_ = std::move(source);
}

void Session::Recover() {
  const absl::StatusOr<std::string> crash = wire::ReadFile(log_->CrashPath(), 1 << 10);
  {
    const absl::MutexLock lock(&mutex_);
    if (record_.version() > 0) log_->Load(record_);
    if (const std::optional<v1::FrameHeader> newest = log_->Newest()) {
      position_ = computed_ = logged_ = newest->frame();
      load_.set_particles(newest->particles());
    }
    // A lease starts again, since nobody could renew it meanwhile.
    if (!IsLeased()) last_used_ = absl::UnixEpoch() + absl::Seconds(record_.last_used());
    hold_ends_ = absl::Now() + facilities_.timeouts.after_restart();
    // A restart is a new try for what was not the scene's fault.
    if (!record_.error().empty() && !record_.may_resume())
      log_->Fail(failure_ = absl::AbortedError(record_.error()));
    record_.set_may_resume(false);
    Note(Log::Level::kInfo, "recovered",
         absl::StrCat(logged_ + 1 - log_->first_frame(), " frames"));
    if (!crash.ok()) return;
    Fail(logged_ + 1,
         absl::OutOfRangeError("the server crashed while it made this frame" +
                               (crash->empty() ? "" : ", in or after the kernel " + *crash)));
  }
  AnnounceFailure();
  log_->folder().Remove(log_->CrashPath());
}

int64_t Session::DiskBytesUnderWay() const {
  const int64_t newest = log_->newest_bytes();
  return (newest > 0 ? newest : record_.size().particles() * kFrameBytesPerParticle) *
         (record_.options().checkpoint_every_frames() > 0 ? kFramesUnderWayWithCheckpoints
                                                          : kFramesUnderWay);
}

bool Session::KeepsDiskReserve() const {
  return facilities_.disk.KeepsReserve(DiskBytesUnderWay() - disk_claim_.bytes());
}

const char* Session::FindHindrance() const {
  if (record_.has_shares()) return "the frames that it shares";
  if (facilities_.is_durable && facilities_.AwaitsRestart()) return "the server's restart";
  const bool is_held = Is(v1::SessionOptions::HELD);
  if (is_held && holders_ == 0) return "its client";
  if (BacklogLimit() > 0 && computed_ + 1 - log_->first_kept_frame() >= BacklogLimit())
    return wire::kWaitingForReader;
  // A run that has taken away all its frames may have one more, so it is never stuck behind others.
  if (is_held && log_->first_kept_frame() > computed_) return nullptr;
  return facilities_.disk.CheckRoom(owner_).ok() && KeepsDiskReserve() ? nullptr : kWaitingForDisk;
}

void Session::Reassess() {
  hindrance_ = WantsFrame() ? FindHindrance() : nullptr;
  disk_claim_.Set(has_threads_ ? DiskBytesUnderWay() : 0);
  if (has_threads_) return;
  if (!HasFrameToMake()) return ticket_.reset();
  if (!ticket_) ticket_ = facilities_.scheduler.Enqueue(NeedOf(record_));
  if (ticket_->waiting_for() != nullptr) return;
  if (stepper_.joinable()) stepper_.join();
  has_threads_ = true;
  disk_claim_.Set(DiskBytesUnderWay());
  saved_at_ = absl::Now();
  stepper_ = std::thread(&Session::RunStepper, shared_from_this());
}

bool Session::IsOnItsWayTo(int32_t frame) const {
  const absl::MutexLock lock(&mutex_);
  return !Ended() && logged_ < frame && std::max(target_, computed_) >= frame;
}

void Session::TakeSharedFrames() {
  mutex_.Lock();
  const bool shares = record_.has_shares() && !stopping_;
  const int32_t through = std::min(record_.shares().through_frame(), last_frame_);
  const std::shared_ptr<Session> source = shares ? source_.lock() : nullptr;
  mutex_.Unlock();
  if (!shares || (source && source->IsOnItsWayTo(through))) return;
  const absl::MutexLock take_lock(&take_mutex_);
  if (source) {
    const v1::SessionRecord own = Record();
    const v1::SessionRecord other = source->Record();
    const auto [take, headers] = source->TakeSoFar();
    const bool is_alike = other.release() == own.release() &&
                          other.first_frame() == own.first_frame() &&
                          std::ranges::equal(other.checkpoint_assets(), own.checkpoint_assets()) &&
                          !wire::FindChange(take.scene(), own.scene(), through);
    for (const v1::FrameHeader& header : headers) {
      const absl::MutexLock lock(&mutex_);
      if (!is_alike || stopping_ || header.frame() > through) break;
      if (header.frame() <= logged_) continue;
      if (!log_->Share(*source->log(), header, own.revision()).ok()) break;
      position_ = computed_ = logged_ = header.frame();
      load_.set_particles(header.particles());
    }
    const std::optional<v1::FrameHeader> last = log_->Newest();
    const std::shared_ptr<const Snapshot> newest = source->latest();
    if (last && newest && newest->header.frame() == last->frame()) {
      SaveState(*newest);
    } else if (last) {
      // It is checked before it is used.
      log_->folder().Link(source->log()->NewestStatePath(), log_->NewestStatePath()).IgnoreError();
    }
  }
  {
    const absl::MutexLock lock(&mutex_);
    record_.clear_shares();
  }
  Save().IgnoreError();
  log_->Notify();
}

std::shared_ptr<void> Session::Use() {
  const absl::MutexLock lock(&mutex_);
  ++users_;
  return {this, [self = shared_from_this()](void*) {
            const absl::MutexLock lock(&self->mutex_);
            --self->users_;
            self->last_used_ = absl::Now();
          }};
}

absl::StatusOr<std::shared_ptr<void>> Session::Hold() {
  bool was_held = false;
  {
    const absl::MutexLock lock(&mutex_);
    was_held = Is(v1::SessionOptions::HELD);
    record_.mutable_options()->set_tenure(v1::SessionOptions::HELD);
    ++holders_;
    Reassess();
  }
  std::shared_ptr<void> hold(this, [self = shared_from_this()](void*) {
    const absl::MutexLock lock(&self->mutex_);
    --self->holders_;
    self->hold_ends_ = absl::Now() + self->facilities_.timeouts.to_reconnect();
    self->Reassess();
  });
  if (!was_held) RETURN_IF_ERROR(Save());
  return hold;
}

absl::Time Session::Expiry() const {
  if (Is(v1::SessionOptions::HELD)) return holders_ > 0 ? absl::InfiniteFuture() : hold_ends_;
  if (users_ > 0 || record_.version() == 0) return absl::InfiniteFuture();
  const Timeouts& timeouts = facilities_.timeouts;
  const bool is_retained = timeouts.retains_edited_previews && record_.revision() > 0;
  if (IsLeased())
    return last_used_ + std::max(timeouts.lease, is_retained ? timeouts.retention : timeouts.lease);
  return WantsFrame() ? absl::InfiniteFuture() : last_used_ + timeouts.retention;
}

std::optional<double> Session::StalledSince() const {
  const absl::MutexLock lock(&mutex_);
  const bool has_stalled = absl::Seconds(silent_seconds_) > facilities_.timeouts.watchdog &&
                           stepping_ && failure_.ok() && WriterIsFree();
  return has_stalled ? std::optional(watch_.last_launch_time()) : std::nullopt;
}

void Session::FailAsStalled() {
  {
    const absl::MutexLock lock(&mutex_);
    if (!stepping_) return;
    is_stalled_ = true;
    silent_seconds_ = 0;
    ticket_->SetLoad(0);
    Fail(computed_ + 1, absl::DeadlineExceededError(absl::StrCat(
                            "the session has stalled: no kernel has started for ",
                            absl::FormatDuration(facilities_.timeouts.watchdog), ". The last were ",
                            watch_.LastKernels(),
                            record_.options().ranks() > 1
                                ? ". Those are the first rank's, which may be waiting for another"
                                : "")));
  }
  watch_.Waive();
  AnnounceFailure();
}

bool Session::Tend(double seconds) {
  TakeSharedFrames();
  const absl::Time now = absl::Now();
  const Timeouts& timeouts = facilities_.timeouts;
  if (facilities_.scheduler.is_pressed()) ParkIfIdle();
  const bool may_drop_take = take_mutex_.TryLock();
  mutex_.Lock();
  Reassess();
  const bool was_sound = failure_.ok();
  // The time that it waits for a turn is not its own.
  if (const int64_t launches = watch_.launches();
      std::exchange(last_launches_, launches) != launches)
    silent_seconds_ = 0;
  if (watch_.is_due()) silent_seconds_ += seconds;
  if (hindrance_ == kWaitingForDisk && !facilities_.is_restarted && BacklogLimit() == 0 &&
      !stepping_ && WriterIsFree()) {
    // A private server has no operator who would make room, so its client would wait for ever.
    Fail(computed_ + 1, facilities_.disk.FullDiskError());
  } else if (ticket_ && !has_threads_) {
    if (const absl::Status fits = facilities_.scheduler.CheckFits(NeedOf(record_));
        !fits.ok() && FindHindrance() == nullptr)
      Fail(computed_ + 1, fits);
  }
  const bool has_failed = was_sound && !failure_.ok();
  const absl::Duration idle = now - last_worked_;
  if (has_threads_ && !stepping_ && idle > timeouts.park_after) parking_ = true;
  if (!has_threads_ && may_drop_take && idle > kIdleUnderPressure) {
    take_.reset();
    read_back_.reset();
  }
  if (!has_threads_ && stepper_.joinable()) stepper_.join();
  const bool has_expired = now > Expiry();
  // The retention counts from a time that is stored only now and then.
  const bool is_stale =
      absl::ToUnixSeconds(last_used_) > static_cast<int64_t>(record_.last_used()) + 3600;
  mutex_.Unlock();
  if (may_drop_take) take_mutex_.Unlock();
  if (has_failed) AnnounceFailure();
  if (is_stale) Save().IgnoreError();
  if (has_expired) Note(Log::Level::kInfo, "expired");
  return has_expired;
}

bool Session::ParkIfIdle() {
  const absl::MutexLock lock(&mutex_);
  const bool is_abandoned =
      Is(v1::SessionOptions::HELD) && holders_ == 0 && logged_ >= log_->first_frame();
  const bool is_idle =
      Ended() || computed_ == last_frame_ || absl::Now() - last_worked_ > kIdleUnderPressure;
  if (!has_threads_ || is_stalled_ || HasFrameToMake() || !(is_abandoned || is_idle)) return false;
  return parking_ = true;
}

bool Session::WaitsForDiskReserve() const {
  const absl::MutexLock lock(&mutex_);
  return hindrance_ == kWaitingForDisk && !KeepsDiskReserve();
}

bool Session::is_parked() const {
  const absl::MutexLock lock(&mutex_);
  return !has_threads_;
}

void Session::Drain(absl::Time deadline) {
  const absl::MutexLock lock(&mutex_);
  draining_ = deadline;
}

void Session::Stop(const absl::Status& reason, bool erases) {
  {
    const absl::MutexLock save_lock(&save_mutex_);
    const absl::MutexLock lock(&mutex_);
    is_erased_ = is_erased_ || erases;
    stopping_ = true;
  }
  watch_.Waive();
  {
    const absl::MutexLock lock(&mutex_, absl::Condition(this, &Session::StopIsOver));
    // A thread that has stalled cannot be ended. It keeps the session's memory until it returns.
    if (stepper_.joinable()) has_threads_ ? stepper_.detach() : stepper_.join();
    if (!has_threads_) {
      maker_.reset();
      ticket_.reset();
    }
    disk_claim_.Set(0);
  }
  previews_.Stop();
  // In this order, so that no reader takes a missing file for damage.
  log_->Close(reason);
  if (erases) log_->folder().Erase();
  log_->Notify();
  facilities_.metrics.ForgetSession(id_);
}

}  // namespace spindrift::server

// A session's stepping and writing threads.
#include <pthread.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "gpu/device/interrupt.h"
#include "server/process/crash_note.h"
#include "server/session/first_state.h"
#include "server/session/session.h"

namespace spindrift::server {
namespace {

// A preview that nobody has asked for in this time runs on as batch work.
constexpr absl::Duration kWatchedFor = absl::Seconds(30);
// A step that is no longer wanted has this long to end, which keeps the work on its frame.
constexpr absl::Duration kStepGrace = absl::Milliseconds(500);

// As when the host is out of memory, which must not end the other sessions.
absl::Status StatusOf(const std::exception& error) {
  return absl::UnknownError(absl::StrCat("the server could not go on: ", error.what()));
}

absl::Status WriteFiles(Snapshot& snapshot, const v1::Extent& action,
                        const v1::SessionOptions& options, const FrameLog& log) {
  try {
    RETURN_IF_ERROR(snapshot.CompleteHeader(action, options));
    const int32_t frame = snapshot.header.frame();
    RETURN_IF_ERROR(snapshot.WriteParticles(log.ParticlesPath(frame)));
    return snapshot.header.has_checkpoint() ? snapshot.WriteCheckpoint(log.CheckpointPath(frame))
                                            : absl::OkStatus();
  } catch (const std::exception& error) {
    return StatusOf(error);
  }
}

}  // namespace

std::unique_ptr<FrameMaker> Session::NewMaker(std::shared_ptr<const Take> take) {
  const v1::SessionRecord record = Record();
  FrameMaker::Supplies supplies;
  if (!record.checkpoint_assets().empty()) {
    supplies.resumed_state = [this, take, record](const Sift* sift) {
      return ResumedState(record, *take, facilities_.assets, sift);
    };
  }
  supplies.options = [this, take] {
    const absl::MutexLock lock(&mutex_);
    const std::vector<std::string> names = ticket_->devices();
    record_.mutable_options()->mutable_devices()->Assign(names.begin(), names.end());
    memory_.emplace(take->base(), record_.options());
    return record_.options();
  };
  supplies.open_devices = [this](const v1::SessionOptions& options) {
    auto devices = facilities_.devices.Open(options);
    for (size_t i = 0; devices.ok() && i < devices->size(); ++i) {
      (*devices)[i]->set_observer(&watch_);
      (*devices)[i]->set_memory_check([this, count = std::ssize(*devices)](int64_t bytes) {
        return GrowToHold(bytes * count);
      });
    }
    return devices;
  };
  supplies.make_room = [this](int64_t particles) { return Grow(particles); };
  if (const int ranks = record.options().ranks(); ranks > 1) {
    supplies.hire_crew = [this, ranks] {
      return std::make_unique<Crew>(*facilities_.cluster, ranks, facilities_.assets);
    };
  }
  return std::make_unique<FrameMaker>(std::move(take), std::move(supplies), log_);
}

absl::Status Session::Grow(int64_t particles) {
  const absl::MutexLock lock(&mutex_);
  const std::string cause = absl::StrCat(particles, " particles do not fit: ");
  if (particles > kMaxParticles)
    return absl::ResourceExhaustedError(cause + "a session holds a thousand million");
  return GrowTicket(memory_.value().GrownBytes(record_.size(), particles),
                    memory_.value().GpuBytes(particles), cause);
}

// The estimate is for particles at about their spacing. Crowded ones have far more pairs.
absl::Status Session::GrowToHold(int64_t device_bytes) {
  const absl::MutexLock lock(&mutex_);
  const int64_t bytes = device_bytes * record_.options().ranks();
  if (bytes <= record_.memory_bytes()) return absl::OkStatus();
  return GrowTicket(bytes, record_.gpu_bytes() > 0 ? bytes : 0,
                    "the lists of neighbours and contacts do not fit, as when an emitter crowds "
                    "too many into its volume: ");
}

absl::Status Session::GrowTicket(int64_t bytes, int64_t gpu_bytes, const std::string& cause) {
  gpu_bytes = std::max(gpu_bytes, record_.gpu_bytes());
  const int ranks = record_.options().ranks();
  absl::Status grown = ticket_->Grow(bytes / ranks, gpu_bytes / ranks);
  if (absl::IsInvalidArgument(grown))
    return absl::ResourceExhaustedError(absl::StrCat(cause, grown.message()));
  record_.set_memory_bytes(std::max(record_.memory_bytes(), bytes));
  record_.set_gpu_bytes(gpu_bytes);
  requeues_ = requeues_ || !grown.ok();
  return grown;
}

void Session::RunStepper() {
  pthread_setname_np(pthread_self(), ("step-" + id_.substr(0, 10)).c_str());
  const CrashNote crash_note(log_->CrashPath());
  std::thread writer(&Session::RunWriter, this);
  while (true) {
    mutex_.LockWhen(absl::Condition(this, &Session::StepperHasWork));
    const bool has_work = stepping_ = holds_devices_ = HasFrameToMake() && !requeues_;
    // Nobody is watching a submitted session that has ended.
    const bool parks =
        !has_work && (MustPark() || (Is(v1::SessionOptions::SUBMITTED) && !interactive_));
    parking_ = false;
    const int32_t frame = computed_ + 1;
    const std::shared_ptr<const Take> take = take_;
    const std::optional<int32_t> edited_from = std::exchange(edited_from_, std::nullopt);
    mutex_.Unlock();
    if (maker_) maker_->Retake(take, edited_from);
    if (has_work) {
      MakeFrame(frame);
      continue;
    }
    // A session that can go no further holds no device memory.
    if (maker_) maker_->Stop();
    Report(frame);
    if (parks && Park()) break;
  }
  writer.join();
  const absl::MutexLock lock(&mutex_);
  has_threads_ = writer_ends_ = requeues_ = false;
  ticket_.reset();
}

bool Session::Park() {
  AwaitWriter();
  mutex_.Lock();
  const bool saves = !is_erased_ && (facilities_.is_durable || !stopping_);
  const std::shared_ptr<const Snapshot> newest = latest_;
  mutex_.Unlock();
  if (saves) {
    if (newest) SaveState(*newest);
    const std::string trace = watch_.trace().empty() ? "" : TraceJson();
    if (!trace.empty() && facilities_.disk.CheckRoom(owner_, std::ssize(trace)).ok() &&
        wire::WriteFile(log_->TracePath(), trace).ok())
      log_->folder().Count(log_->TracePath());
    Save().IgnoreError();
  }
  maker_.reset();
  const absl::MutexLock lock(&mutex_);
  if (HasFrameToMake() && !requeues_) return false;
  watch_.trace().Clear();
  latest_.reset();
  position_ = computed_;
  writer_ends_ = true;
  facilities_.metrics.ForgetSession(id_);
  if (!stopping_) Note(Log::Level::kDebug, "parked");
  return true;
}

void Session::MakeFrame(int32_t frame) {
  absl::StatusOr<std::unique_ptr<Snapshot>> snapshot = nullptr;
  {
    std::optional<absl::Time> unwanted_since;
    const InterruptScope scope([&] { return CheckStillWanted(frame, unwanted_since); });
    try {
      snapshot = ComputeFrame(frame);
    } catch (const std::exception& error) {
      snapshot = StatusOf(error);
    }
    const bool was_interrupted = scope.was_interrupted();
    if (was_interrupted) snapshot = absl::CancelledError();
    if (maker_ && !snapshot.ok()) snapshot = maker_->GiveUp(snapshot.status());
    if (was_interrupted) snapshot = nullptr;
  }
  // The frame before may still be on its way to the log, and must get there first.
  if (!snapshot.ok()) AwaitWriter();
  const bool blames_device = BlamesDevice(snapshot.status());
  {
    const absl::MutexLock lock(&mutex_);
    stepping_ = is_stalled_ = false;
    last_worked_ = absl::Now();
    requeues_ = requeues_ || blames_device;
    const bool is_wanted = !Ended() && !Outdates(frame);
    if (is_wanted && snapshot.ok() && *snapshot != nullptr) {
      handed_over_ = std::move(*snapshot);
      computed_ = frame;
    }
    Reassess();
    if (!HasFrameToMake()) ticket_->SetLoad(0);
    if (!is_wanted || requeues_ || snapshot.ok()) return;
    Fail(frame, snapshot.status());
  }
  AnnounceFailure();
}

absl::Status Session::CheckStillWanted(int32_t frame,
                                       std::optional<absl::Time>& unwanted_since) const {
  const absl::MutexLock lock(&mutex_);
  if (Ended()) return absl::CancelledError();
  const bool is_done = maker_ && maker_->HasReached(frame);
  if (is_done || MayStepTowards(frame)) {
    unwanted_since.reset();
    return absl::OkStatus();
  }
  unwanted_since = unwanted_since.value_or(absl::Now());
  return absl::Now() - *unwanted_since > kStepGrace ? absl::CancelledError() : absl::OkStatus();
}

bool Session::BlamesDevice(const absl::Status& cause) {
  if (!absl::IsInternal(cause)) return false;
  bool has_failed =
      std::string_view(cause.ToString()).ends_with(DeviceRoster::kBrokenDown) &&
      (facilities_.devices.NoteBreakdown(std::string(cause.message())) || facilities_.is_durable);
  const v1::Session described = Describe(/*with_kernels=*/false);
  for (const std::string& device : described.options().devices()) {
    if (facilities_.devices.Recheck(device)) continue;
    has_failed = true;
    facilities_.log.Write(Log::Level::kError, "device_failed",
                          {{"device", device}, {"session", id_}, {"detail", cause.message()}});
  }
  return has_failed;
}

absl::StatusOr<std::unique_ptr<Snapshot>> Session::ComputeFrame(int32_t frame) {
  const double start = Trace::Now();
  if (!maker_) {
    ASSIGN_OR_RETURN(auto loaded, take());
    maker_ = NewMaker(std::move(loaded));
  }
  mutex_.Lock();
  const std::shared_ptr<Scheduler::Ticket> ticket = ticket_;
  const bool inspects = record_.options().inspect();
  const bool is_watched = interactive_ && (users_ > 0 || absl::Now() - last_used_ < kWatchedFor);
  ticket->SetLoad(std::max<int64_t>(load_.particles(), 1));
  mutex_.Unlock();
  if (maker_->is_at_frame() && ticket->Reconsider()) {
    maker_->Stop();
    Note(Log::Level::kInfo, "moved", "to " + absl::StrJoin(ticket->devices(), ", "));
  }
  if (maker_->simulation() == nullptr) {
    AwaitWriter();
    RETURN_IF_ERROR(maker_->StartBefore(frame, latest().get()));
    const absl::MutexLock lock(&mutex_);
    load_.set_steps(maker_->simulation()->steps());
  }
  watch_.Begin(facilities_.scheduler.TurnstileOf(ticket->devices()[0]), owner_, is_watched,
               inspects ? maker_->simulation() : nullptr);
  const absl::Cleanup end_turn = [&] { watch_.End(); };
  const absl::StatusOr<bool> reached = maker_->Reach(frame, [&] {
    Report(frame);
    const absl::MutexLock lock(&mutex_);
    return MayStepTowards(frame);
  });
  if (!reached.ok()) {
    return absl::Status(
        reached.status().code(),
        absl::StrCat(reached.status().message(), inspects ? "\n" : "", watch_.Verdict()));
  }
  if (!*reached) return nullptr;
  watch_.End();
  // Waiting here keeps no more than two snapshots: the log's newest and this one.
  AwaitWriter();
  ASSIGN_OR_RETURN(std::unique_ptr<Snapshot> snapshot, maker_->TakeSnapshot());
  Report(frame);
  watch_.trace().AddFrame(frame, start);
  return snapshot;
}

void Session::Report(int32_t frame) {
  Simulation* simulation = maker_ ? maker_->simulation() : nullptr;
  const absl::MutexLock lock(&mutex_);
  if (simulation != nullptr && !Outdates(frame)) position_ = frame - 1 + maker_->ProgressTo(frame);
  const bool had_spilled = load_.has_spilled();
  load_.Update(simulation, id_, facilities_.metrics);
  if (load_.has_spilled() && !had_spilled)
    Note(Log::Level::kWarning, "spilled",
         "it has outgrown its devices' memory, and will be slower");
}

void Session::AwaitWriter() const {
  const absl::MutexLock lock(&mutex_, absl::Condition(this, &Session::WriterIsFree));
}

// A state that cannot be saved costs only time, since an earlier one gives the same frames.
void Session::SaveState(const Snapshot& snapshot) {
  const std::pair name(snapshot.header.frame(), snapshot.header.revision());
  {
    const absl::MutexLock lock(&mutex_);
    saved_at_ = absl::Now();
    if (std::exchange(saved_, name) == name) return;
  }
  if (const absl::Status saved = SaveNewestState(snapshot, *log_); !saved.ok())
    Note(Log::Level::kWarning, "not_saved", std::string(saved.message()));
}

// A client that is told to stop then has a checkpoint for the frame in its hands, and need not
// write the later ones first.
void Session::SaveBacklogState() {
  mutex_.Lock();
  const bool saves = BacklogLimit() > 0 && record_.options().checkpoint_every_frames() > 0;
  const std::shared_ptr<const Snapshot> newest = saves ? latest_ : nullptr;
  mutex_.Unlock();
  if (!newest || newest->header.has_checkpoint()) return;
  const int32_t frame = newest->header.frame();
  const std::filesystem::path path = log_->CheckpointPath(frame);
  if (frame < log_->first_kept_frame() || !newest->WriteCheckpoint(path).ok()) return;
  frame < log_->first_kept_frame() ? log_->folder().Remove(path) : void(log_->folder().Count(path));
}

void Session::RunWriter() {
  const CrashNote crash_note(log_->CrashPath());
  while (true) {
    mutex_.LockWhen(absl::Condition(this, &Session::WriterHasWork));
    std::shared_ptr<Snapshot> snapshot = std::move(handed_over_);
    const std::optional<v1::FrameHeader> before = log_->Newest();
    const v1::Extent action = before ? before->action() : record_.action();
    if (snapshot)
      snapshot->header.set_previous_hash(before ? before->hash() : record_.previous_hash());
    const v1::SessionOptions options = record_.options();
    writing_ = snapshot != nullptr;
    write_is_outdated_ = false;
    mutex_.Unlock();
    if (!snapshot) return;

    const double start = Trace::Now();
    absl::Status written = WriteFiles(*snapshot, action, options, *log_);
    SaveBacklogState();
    const int32_t frame = snapshot->header.frame();
    watch_.trace().AddWrite(frame, start);
    bool saves = false;
    {
      // Under one lock, so that the session and its log never disagree about the newest frame.
      const absl::MutexLock lock(&mutex_);
      writing_ = false;
      if (write_is_outdated_) continue;
      if (written.ok()) written = log_->Publish(snapshot->header);
      if (written.ok()) {
        latest_ = snapshot;
        read_back_.reset();
        is_restoring_ = false;
        logged_ = frame;
        if (!interactive_ || (!IsLeased() && frame == last_frame_)) last_used_ = absl::Now();
        saves = facilities_.is_durable && absl::Now() - saved_at_ > facilities_.timeouts.save_every;
        facilities_.metrics.CountFrame();
        if (frame == last_frame_) Note(Log::Level::kInfo, "finished");
      } else {
        Fail(frame, written);
      }
    }
    written.ok() ? log_->Notify() : AnnounceFailure();
    if (saves) SaveState(*snapshot);
  }
}

}  // namespace spindrift::server

#include "server/session/session.h"

#include <absl/strings/str_cat.h>

#include "proto/scene/timeline.h"

namespace spindrift::server {

Session::Session(Parts parts, Metrics& metrics)
    : id_(std::move(parts.id)),
      options_(std::move(parts.options)),
      log_(std::move(parts.log)),
      last_frame_(wire::LastFrame(parts.take->scene())),
      draft_(wire::DraftReason(parts.take->scene())),
      first_action_(std::move(parts.action)),
      metrics_(metrics),
      previews_(log_, parts.take->scene().spacing(), metrics),
      maker_(std::move(parts.maker)),
      take_(std::move(parts.take)),
      target_(log_->first_frame()),
      computed_(target_ - 1),
      logged_(computed_),
      position_(computed_),
      load_{.particles = maker_->simulation()->particle_count(),
            .steps = maker_->simulation()->steps()},
      stepper_(&Session::RunStepper, this),
      writer_(&Session::RunWriter, this) {}

absl::Status Session::Advance(int64_t frames) {
  const absl::MutexLock lock(&mutex_);
  target_ =
      static_cast<int32_t>(std::min<int64_t>(std::max(target_, computed_) + frames, last_frame_));
  return failure_;
}

void Session::Pause() {
  const absl::MutexLock lock(&mutex_);
  target_ = computed_;
  mutex_.Await(absl::Condition(this, &Session::PauseIsOver));
}

absl::StatusOr<std::shared_ptr<const Take>> Session::Edit(const v1::EditSessionRequest& request) {
  if (!interactive()) {
    return absl::FailedPreconditionError(
        "this is a batch session, and an edit would change what its job delivers");
  }
  std::shared_ptr<const Take> edited;
  {
    const absl::MutexLock lock(&mutex_);
    // A frame is started over once at most, so that a flood of edits cannot stop the session.
    int32_t now = std::max(computed_, log_->first_frame());
    if (HasFrameToMake() && now == computed_ && take_->HasEditsAt(now)) ++now;
    ASSIGN_OR_RETURN(edited, take_->Edited(request, now));
    const std::optional<int32_t> from = take_->FirstDifference(*edited);
    if (!from) return take_;
    if (*from < log_->first_frame()) {
      return absl::InvalidArgumentError(absl::StrCat("the session was resumed at frame ",
                                                     log_->first_frame(),
                                                     ", and cannot go back further"));
    }
    take_ = edited;
    RewindTo(*from);
  }
  log_->Notify();
  return edited;
}

void Session::RewindTo(int32_t frame) {
  edited_from_ = std::min(frame, edited_from_.value_or(frame));
  target_ = std::max(target_, computed_);
  computed_ = std::min(computed_, frame);
  position_ = std::min<double>(position_, frame);
  if (frame > logged_) return;
  // Whatever is on its way to the log comes after `frame`.
  handed_over_.reset();
  write_is_outdated_ = true;
  if (frame < logged_) latest_.reset();
  logged_ = frame;
  failure_ = absl::OkStatus();
  log_->Rewind(frame);
}

void Session::Stop(const absl::Status& reason) {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  std::call_once(joined_, [&] {
    stepper_.join();
    writer_.join();
    previews_.Stop();
    log_->Close(reason);
    log_->Notify();
    metrics_.ForgetSession(id_);
  });
}

v1::Session Session::Describe(bool with_kernels) const {
  const absl::MutexLock lock(&mutex_);
  v1::Session session;
  session.set_id(id_);
  session.set_name(take_->scene().name());
  session.set_draft(draft_);
  session.set_revision(take_->revision());
  session.set_first_kept_frame(log_->first_kept_frame());
  session.set_state(!failure_.ok()                           ? v1::Session::FAILED
                    : logged_ == last_frame_                 ? v1::Session::FINISHED
                    : logged_ < std::max(target_, computed_) ? v1::Session::RUNNING
                                                             : v1::Session::PAUSED);
  session.set_error(std::string(failure_.message()));
  session.set_first_frame(log_->first_frame());
  session.set_last_frame(last_frame_);
  if (logged_ >= log_->first_frame()) session.set_latest_frame(logged_);
  session.set_position(position_);
  session.set_particles(load_.particles);
  session.set_ghosts(load_.ghosts);
  session.set_steps(load_.steps);
  for (const auto& [device, bytes] : load_.device_bytes) {
    session.set_device_memory_bytes(session.device_memory_bytes() + bytes);
  }
  *session.mutable_options() = options_;
  if (!with_kernels) return session;
  for (const auto& [device, kernels] : kernels_by_device_) {
    for (const auto& [label, time] : kernels) {
      v1::KernelTime& kernel = *session.add_kernels();
      kernel.set_name(std::string(label));
      kernel.set_device(device);
      kernel.set_calls(time.calls);
      kernel.set_seconds(time.seconds);
    }
  }
  return session;
}

std::shared_ptr<const Snapshot> Session::latest() const {
  const absl::MutexLock lock(&mutex_);
  return latest_;
}

std::shared_ptr<const Take> Session::take() const {
  const absl::MutexLock lock(&mutex_);
  return take_;
}

std::pair<std::shared_ptr<const Take>, std::vector<v1::FrameHeader>> Session::TakeSoFar() const {
  const absl::MutexLock lock(&mutex_);
  return {take_, log_->Headers()};
}

void Session::RunStepper() {
  while (true) {
    mutex_.LockWhen(absl::Condition(this, &Session::StepperHasWork));
    const bool stopping = stopping_;
    const bool has_work = stepping_ = holds_devices_ = HasFrameToMake();
    const int32_t frame = computed_ + 1;
    const std::shared_ptr<const Take> take = take_;
    const std::optional<int32_t> edited_from = std::exchange(edited_from_, std::nullopt);
    mutex_.Unlock();
    maker_->Retake(take, edited_from);
    if (!has_work) {
      // A session that can go no further holds no device memory.
      maker_->Stop();
      Report(frame);
      if (stopping) return;
      continue;
    }
    absl::StatusOr<std::unique_ptr<Snapshot>> snapshot = ComputeFrame(frame);
    if (!snapshot.ok()) {
      maker_->Stop();
      // The frame before may still be on its way to the log, and must get there first.
      AwaitWriter();
    }
    {
      const absl::MutexLock lock(&mutex_);
      stepping_ = false;
      if (Ended() || Outdates(frame)) continue;
      if (snapshot.ok()) {
        if (*snapshot == nullptr) continue;
        handed_over_ = *std::move(snapshot);
        computed_ = frame;
        continue;
      }
      Fail(frame, snapshot.status());
    }
    log_->Notify();
  }
}

absl::StatusOr<std::unique_ptr<Snapshot>> Session::ComputeFrame(int32_t frame) {
  if (maker_->simulation() == nullptr) {
    AwaitWriter();
    RETURN_IF_ERROR(maker_->StartBefore(frame, latest().get()));
    const absl::MutexLock lock(&mutex_);
    load_.steps = maker_->simulation()->steps();
  }
  ASSIGN_OR_RETURN(const bool reached, maker_->Reach(frame, [&] {
    Report(frame);
    const absl::MutexLock lock(&mutex_);
    return !Ended() && frame <= target_ && !Outdates(frame);
  }));
  if (!reached) return nullptr;
  // Waiting here keeps no more than two snapshots in memory: the log's newest and this one.
  AwaitWriter();
  ASSIGN_OR_RETURN(std::unique_ptr<Snapshot> snapshot, maker_->TakeSnapshot());
  Report(frame);
  return snapshot;
}

void Session::Report(int32_t frame) {
  const absl::MutexLock lock(&mutex_);
  for (auto& [device, bytes] : load_.device_bytes) bytes = 0;
  if (const Simulation* simulation = maker_->simulation()) {
    metrics_.CountSteps(simulation->steps() - load_.steps);
    if (!Outdates(frame)) position_ = frame - 1 + maker_->ProgressTo(frame);
    load_.particles = simulation->particle_count();
    load_.ghosts = simulation->ghost_count();
    load_.steps = simulation->steps();
    for (Device* device : simulation->devices()) {
      load_.device_bytes[device->name()] = device->bytes_held();
      const KernelTimes times = device->TakeTimes();
      metrics_.AddKernelTimes(device->name(), times);
      KernelTimes& totals = kernels_by_device_[device->name()];
      for (const auto& [label, time] : times) {
        totals[label].calls += time.calls;
        totals[label].seconds += time.seconds;
      }
    }
  }
  metrics_.SetSessionLoad(id_, load_);
}

void Session::AwaitWriter() const {
  const absl::MutexLock lock(&mutex_, absl::Condition(this, &Session::WriterIsFree));
}

void Session::RunWriter() {
  while (true) {
    mutex_.LockWhen(absl::Condition(this, &Session::WriterHasWork));
    std::unique_ptr<Snapshot> snapshot = stopping_ ? nullptr : std::move(handed_over_);
    const std::optional<v1::FrameHeader> before = log_->Newest();
    writing_ = true;
    write_is_outdated_ = false;
    mutex_.Unlock();
    if (!snapshot) return;

    snapshot->CompleteHeader(before ? before->action() : first_action_,
                             options_.checkpoint_every_frames());
    const int32_t frame = snapshot->header.frame();
    absl::Status written = snapshot->WriteParticles(log_->ParticlesPath(frame));
    if (written.ok() && snapshot->header.has_checkpoint()) {
      written = snapshot->WriteCheckpoint(log_->CheckpointPath(frame));
    }
    {
      // Under one lock, so that the session and its log never disagree about the newest frame.
      const absl::MutexLock lock(&mutex_);
      writing_ = false;
      if (write_is_outdated_) continue;
      if (written.ok()) {
        log_->Publish(snapshot->header);
        latest_ = std::move(snapshot);
        logged_ = frame;
        metrics_.CountFrame();
      } else {
        Fail(frame, written);
      }
    }
    log_->Notify();
  }
}

// The failure is the session's, whatever its cause: a client must not take it for a bad request or
// for a server that is only busy.
void Session::Fail(int32_t frame, const absl::Status& cause) {
  failure_.Update(absl::AbortedError(absl::StrCat("frame ", frame, ": ", cause.message())));
  log_->Fail(failure_);
}

}  // namespace spindrift::server

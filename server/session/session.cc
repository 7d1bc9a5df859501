#include "server/session/session.h"

#include <absl/strings/str_cat.h>

#include "gpu/device/stopwatch.h"
#include "server/scene/timeline.h"
#include "server/session/particle_chunks.h"

namespace spindrift::server {
namespace {

// The failure is the session's, whatever its cause: a client must not take it for a bad request or
// for a server that is only busy.
absl::Status SessionFailure(int32_t frame, const absl::Status& cause) {
  return absl::AbortedError(absl::StrCat("frame ", frame, ": ", cause.message()));
}

}  // namespace

Session::Session(Parts parts, Metrics& metrics)
    : id_(std::move(parts.id)),
      scene_(std::move(parts.scene)),
      model_(std::move(parts.model)),
      options_(std::move(parts.options)),
      log_(std::move(parts.log)),
      last_frame_(LastFrame(*scene_)),
      resumed_(parts.resumed),
      metrics_(metrics),
      simulation_(std::move(parts.simulation)),
      target_(log_->first_frame()),
      computed_(target_ - 1),
      logged_(computed_),
      position_(computed_),
      load_{.particles = simulation_->particle_count(), .steps = simulation_->steps()},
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

void Session::Stop(const absl::Status& reason) {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  std::call_once(joined_, [&] {
    stepper_.join();
    writer_.join();
    log_->Close(reason);
    metrics_.ForgetSession(id_);
  });
}

v1::Session Session::Describe(bool with_kernels) const {
  const absl::MutexLock lock(&mutex_);
  v1::Session session;
  session.set_id(id_);
  session.set_name(scene_->name());
  session.set_state(!failure_.ok()                           ? v1::Session::FAILED
                    : logged_ == last_frame_                 ? v1::Session::FINISHED
                    : logged_ < std::max(target_, computed_) ? v1::Session::RUNNING
                                                             : v1::Session::PAUSED);
  session.set_error(std::string(failure_.message()));
  session.set_first_frame(log_->first_frame());
  session.set_last_frame(last_frame_);
  if (latest_) session.set_latest_frame(logged_);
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

void Session::RunStepper() {
  for (int32_t frame = log_->first_frame(); frame <= last_frame_;) {
    {
      const absl::MutexLock lock(&mutex_);
      stepping_ = false;
      mutex_.Await(absl::Condition(this, &Session::StepperHasWork));
      if (Ended()) break;
      stepping_ = true;
    }
    absl::StatusOr<std::unique_ptr<Snapshot>> snapshot = ComputeFrame(frame);
    if (!snapshot.ok()) {
      // The frame before may still be on its way to the log, and must get there first.
      mutex_.LockWhen(absl::Condition(this, &Session::WriterIsFree));
      mutex_.Unlock();
      Fail(SessionFailure(frame, snapshot.status()));
    } else if (*snapshot != nullptr) {
      const absl::MutexLock lock(&mutex_);
      handed_over_ = *std::move(snapshot);
      computed_ = frame++;
    }
  }
  // A session that can go no further holds no device memory.
  simulation_.reset();
  const absl::MutexLock lock(&mutex_);
  stepping_ = false;
  for (auto& [device, bytes] : load_.device_bytes) bytes = 0;
  metrics_.SetSessionLoad(id_, load_);
}

absl::StatusOr<std::unique_ptr<Snapshot>> Session::ComputeFrame(int32_t frame) {
  const Stopwatch stopwatch;
  const int64_t steps_before = simulation_->steps();
  const int64_t iterations_before = simulation_->pressure_iterations();
  bool reached = resumed_ && frame == log_->first_frame();
  if (!reached) {
    ASSIGN_OR_RETURN(reached, simulation_->AdvanceFrame([&] {
      Report(frame);
      const absl::MutexLock lock(&mutex_);
      return !Ended() && frame <= target_;
    }));
  }
  effort_.set_seconds(effort_.seconds() + stopwatch.Seconds());
  effort_.set_steps(effort_.steps() + simulation_->steps() - steps_before);
  effort_.set_pressure_iterations(effort_.pressure_iterations() +
                                  simulation_->pressure_iterations() - iterations_before);
  if (!reached) return nullptr;

  // Waiting here keeps no more than two snapshots in memory: the log's newest and this one.
  mutex_.LockWhen(absl::Condition(this, &Session::WriterIsFree));
  mutex_.Unlock();
  ASSIGN_OR_RETURN(State state, simulation_->Snapshot());
  Report(frame + 1);
  auto snapshot = std::make_unique<Snapshot>(
      Snapshot{scene_, model_, std::move(state), std::exchange(effort_, {})});
  snapshot->header.set_frame(frame);
  snapshot->header.set_compression(simulation_->compression());
  return snapshot;
}

void Session::Report(int32_t frame) {
  const absl::MutexLock lock(&mutex_);
  metrics_.CountSteps(simulation_->steps() - load_.steps);
  position_ = frame - 1 + simulation_->frame_progress();
  load_.particles = simulation_->particle_count();
  load_.ghosts = simulation_->ghost_count();
  load_.steps = simulation_->steps();
  for (Device* device : simulation_->devices()) {
    load_.device_bytes[device->name()] = device->bytes_held();
    const KernelTimes times = device->TakeTimes();
    metrics_.AddKernelTimes(device->name(), times);
    KernelTimes& totals = kernels_by_device_[device->name()];
    for (const auto& [label, time] : times) {
      totals[label].calls += time.calls;
      totals[label].seconds += time.seconds;
    }
  }
  metrics_.SetSessionLoad(id_, load_);
}

void Session::RunWriter() {
  while (true) {
    std::unique_ptr<Snapshot> snapshot;
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(this, &Session::WriterHasWork));
      if (Ended()) return;
      snapshot = std::move(handed_over_);
    }
    if (const absl::Status written = Write(*snapshot); !written.ok()) {
      Fail(SessionFailure(snapshot->header.frame(), written));
      return;
    }
    // Under one lock, so that the session and its log never disagree about the newest frame.
    const v1::FrameHeader header = snapshot->header;
    {
      const absl::MutexLock lock(&mutex_);
      latest_ = std::move(snapshot);
      logged_ = header.frame();
      log_->Publish(header);
    }
    log_->Notify();
    metrics_.CountFrame();
  }
}

absl::Status Session::Write(Snapshot& snapshot) {
  v1::FrameHeader& header = snapshot.header;
  const HostParticles& particles = snapshot.state.particles;
  const int32_t every = options_.checkpoint_every_frames();
  header.set_time(TimeOfFrame(*scene_, header.frame()));
  header.set_particles(particles.count);
  header.set_hash(HashParticles(model_->schema, particles));
  header.set_chunks(CountChunks(*model_, particles));
  header.set_has_checkpoint(every > 0 && (snapshot.state.frame_index + 1) % every == 0);
  RETURN_IF_ERROR(snapshot.WriteParticles(log_->ParticlesPath(header.frame())));
  if (!header.has_checkpoint()) return absl::OkStatus();
  return snapshot.WriteCheckpoint(log_->CheckpointPath(header.frame()));
}

void Session::Fail(const absl::Status& error) {
  {
    const absl::MutexLock lock(&mutex_);
    failure_.Update(error);
  }
  log_->Close(error);
}

}  // namespace spindrift::server

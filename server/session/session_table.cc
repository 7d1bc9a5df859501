#include "server/session/session_table.h"

#include <random>

#include <absl/strings/str_format.h>

#include "gpu/model/seeding.h"
#include "proto/scene/timeline.h"
#include "server/preview/action.h"
#include "server/scene/compile_scene.h"
#include "server/scene/scene_size.h"

namespace spindrift::server {
namespace {

// Each has two threads, and a third once it is previewed.
constexpr size_t kMostSessions = 256;

absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

// Random, so that a client of an earlier server at this address cannot reach a stranger's session.
std::string NewId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

absl::Status Unusable(const absl::Status& cause) {
  return absl::InvalidArgumentError("the checkpoint cannot be used: " +
                                    std::string(cause.message()));
}

bool IsBox(const v1::Extent& extent) {
  const auto is_sane = [](double value) { return std::abs(value) < 1e13; };
  return extent.min_size() == 3 && extent.max_size() == 3 &&
         std::ranges::all_of(extent.min(), is_sane) && std::ranges::all_of(extent.max(), is_sane);
}

}  // namespace

absl::StatusOr<SessionTable::Plan> SessionTable::MakePlan(const v1::Scene& scene,
                                                          const v1::SessionOptions& options) const {
  Plan plan;
  ASSIGN_OR_RETURN(plan.options, devices_.Resolve(options));
  ASSIGN_OR_RETURN(auto model, CompileScene(scene, assets_));
  ASSIGN_OR_RETURN(plan.take, Take::Create(scene, std::move(model), assets_));
  ASSIGN_OR_RETURN(plan.size, MeasureScene(plan.take->base(), plan.options, memory_bytes_));
  plan.size.set_emitted_particles(plan.take->added_particles());
  if (const std::optional<EffectsModel>& effects = plan.take->base().effects) {
    for (const Emitter& emitter : effects->emitters) {
      const Structure* structure = plan.take->base().objects[emitter.object].structure.get();
      const int64_t each = structure == nullptr ? 1 : structure->size();
      const int64_t births =
          std::min(emitter.BornBy(wire::TimeOfFrame(scene, wire::LastFrame(scene))),
                   (int64_t{1} << 61) / each);
      plan.size.set_emitted_particles(
          std::min(int64_t{1} << 62, plan.size.emitted_particles() + births * each));
    }
  }
  return plan;
}

absl::StatusOr<v1::SceneSize> SessionTable::Check(const v1::Scene& scene,
                                                  const v1::SessionOptions& options) const {
  ASSIGN_OR_RETURN(Plan plan, MakePlan(scene, options));
  return std::move(plan.size);
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Create(
    const v1::CreateSessionRequest& request) {
  ASSIGN_OR_RETURN(const Plan plan, MakePlan(request.scene(), request.options()));
  ASSIGN_OR_RETURN(const std::string id, Reserve(plan.size.memory_bytes()));
  absl::StatusOr<std::shared_ptr<Session>> session = Start(id, plan, request);
  if (session.ok()) {
    const absl::MutexLock lock(&mutex_);
    if (closed_) {
      session = ShuttingDown();
    } else {
      std::ranges::find(entries_, id, &Entry::id)->session = *session;
    }
  }
  if (!session.ok()) Unreserve(id);
  return session;
}

absl::StatusOr<std::string> SessionTable::Reserve(int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  if (closed_) return ShuttingDown();
  int64_t free = memory_bytes_;
  for (const Entry& entry : entries_) free -= entry.memory_bytes;
  if (bytes > free || entries_.size() >= kMostSessions) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the server is full: the scene needs %d MiB, and its %d sessions leave %d MiB; try again "
        "later",
        bytes >> 20, entries_.size(), free >> 20));
  }
  entries_.push_back({NewId(), bytes});
  metrics_.SetAdmitted(std::ssize(entries_), memory_bytes_ - free + bytes);
  return entries_.back().id;
}

absl::Status SessionTable::Grow(const std::string& id, const Plan& plan, int64_t particles) {
  const int64_t more = std::min(particles, kMostParticles) - plan.size.particles();
  const int64_t bytes =
      plan.size.memory_bytes() + more * BytesPerParticle(plan.take->base(), plan.options);
  const absl::MutexLock lock(&mutex_);
  int64_t others = 0;
  for (const Entry& entry : entries_) others += entry.id == id ? 0 : entry.memory_bytes;
  if (particles > kMostParticles || others + bytes > memory_bytes_) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%d particles do not fit in the %d MiB that the server has for this session", particles,
        (memory_bytes_ - others) >> 20));
  }
  const auto own = std::ranges::find(entries_, id, &Entry::id);
  if (own != entries_.end() && bytes > own->memory_bytes) {
    own->memory_bytes = bytes;
    metrics_.SetAdmitted(std::ssize(entries_), others + bytes);
  }
  return absl::OkStatus();
}

void SessionTable::Unreserve(const std::string& id) {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.id == id; });
  int64_t reserved = 0;
  for (const Entry& entry : entries_) reserved += entry.memory_bytes;
  metrics_.SetAdmitted(std::ssize(entries_), reserved);
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Start(
    const std::string& id, const Plan& plan, const v1::CreateSessionRequest& request) {
  Session::Parts parts{.id = id,
                       .take = plan.take,
                       .options = plan.options,
                       .action = ToExtent(OpeningAction(plan.take->base()))};
  FrameMaker::Supplies supplies{
      .first_state = [take = plan.take] { return Seed(take->base()); },
      .open_devices =
          [&hardware = devices_.hardware(), options = plan.options] {
            return hardware.OpenAll({options.devices().begin(), options.devices().end()},
                                    options.simd_width());
          },
      .partitions = plan.options.partitions(),
      .make_room = [this, id, plan](int64_t particles) { return Grow(id, plan, particles); }};
  int32_t first_frame = request.scene().start_frame();
  if (!request.checkpoint_assets().empty()) {
    const absl::StatusOr<wire::CheckpointReader> saved = OpenCheckpoint(request);
    if (!saved.ok()) return Unusable(saved.status());
    first_frame = saved->header().frame();
    if (IsBox(saved->header().action())) parts.action = saved->header().action();
    if (plan.size.emitted_particles() > 0 || !request.scene().whitewater().empty()) {
      RETURN_IF_ERROR(Grow(id, plan, saved->header().particles()));
    }
    supplies.first_state = [this, plan, request] { return Resume(plan, request); };
  }
  parts.log = std::make_shared<FrameLog>(folder_ / id, first_frame);
  parts.maker = std::make_unique<FrameMaker>(plan.take, std::move(supplies), parts.log);
  RETURN_IF_ERROR(parts.maker->Start());
  return std::make_shared<Session>(std::move(parts), metrics_);
}

absl::StatusOr<wire::CheckpointReader> SessionTable::OpenCheckpoint(
    const v1::CreateSessionRequest& request) const {
  std::vector<std::filesystem::path> pieces;
  for (const std::string& asset : request.checkpoint_assets()) {
    ASSIGN_OR_RETURN(pieces.emplace_back(), assets_.Find(asset));
  }
  return wire::CheckpointReader::Open(std::move(pieces));
}

absl::StatusOr<State> SessionTable::Resume(const Plan& plan,
                                           const v1::CreateSessionRequest& request) const {
  ASSIGN_OR_RETURN(auto checkpoint, OpenCheckpoint(request));
  // Another release may have seeded the same scene a little differently.
  const int64_t foreseen = (plan.size.particles() + plan.size.emitted_particles()) / 4 * 5 + 4;
  absl::StatusOr<State> state =
      RestoreState(request.scene(), plan.take->base(), checkpoint,
                   request.scene().whitewater().empty() ? foreseen : kMostParticles);
  if (!state.ok()) return Unusable(state.status());
  return state;
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Find(const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  const auto entry = std::ranges::find(entries_, id, &Entry::id);
  if (entry != entries_.end() && entry->session) return entry->session;
  return absl::NotFoundError("there is no session \"" + id.substr(0, 64) + "\"");
}

std::vector<std::shared_ptr<Session>> SessionTable::List() const {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::shared_ptr<Session>> sessions;
  for (const Entry& entry : entries_) {
    if (entry.session) sessions.push_back(entry.session);
  }
  return sessions;
}

absl::Status SessionTable::Delete(const std::string& id) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Session> session, Find(id));
  session->Stop(absl::NotFoundError("the session was deleted"));
  Unreserve(id);
  return absl::OkStatus();
}

void SessionTable::Close() {
  {
    const absl::MutexLock lock(&mutex_);
    closed_ = true;
  }
  for (const std::shared_ptr<Session>& session : List()) session->Stop(ShuttingDown());
}

}  // namespace spindrift::server

#include "server/session/snapshot.h"

#include <cmath>

#include <absl/strings/str_cat.h>

#include "gpu/rigid/body_set.h"
#include "gpu/solid/pieces.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_rules.h"
#include "proto/scene/timeline.h"
#include "server/preview/action.h"
#include "server/preview/stage.h"
#include "server/session/contact_chunks.h"
#include "server/session/particle_chunks.h"
#include "server/session/rigid_shards.h"
#include "server/session/surface_chunks.h"

namespace spindrift::server {
namespace {

// A checksum guards against accidents only, and kernels trust these values.
bool IsSafeToStep(const Model& model, const State& state) {
  const HostParticles& particles = state.particles;
  std::vector<int64_t> ids(particles.count);
  for (int64_t i = 0; i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    const Vec3d position = model.scale.ToMetres(particles.Get(model.core.position, i));
    if (particles.Get(model.core.id, i) >= state.next_id || object < 0 ||
        object >= std::ssize(model.objects) ||
        Largest(Abs(position)) > model.scale.world_radius()) {
      return false;
    }
    ids[i] = particles.Get(model.core.id, i);
  }
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) == ids.end() && Pieces::AreSound(model, particles) &&
         BodySet::AreSound(model, particles, state.rigid.get()) && state.steps >= 0 &&
         state.next_id < int64_t{1} << 62 &&
         std::isfinite(state.density_control.unforeseen_rate + state.density_control.crowded_limit);
}

}  // namespace

void Snapshot::CompleteHeader(const v1::Extent& action, const v1::SessionOptions& options) {
  header.set_time(wire::TimeOfFrame(take->scene(), header.frame()));
  header.set_particles(state.particles.count - state.hidden);
  header.set_hash(HashParticles(model->schema, state.particles));
  header.set_chunks(CountChunks(*model, state, ChunkUse::kFrame));
  surfaces = EncodeSurfaces(*model, state.particles, header.time());
  header.set_surface_chunks(static_cast<int32_t>(surfaces.size()));
  if (state.contacts) {
    header.set_contacts(std::ssize(*state.contacts));
    if (model->ReportsContacts()) header.set_contact_chunks(CountContactChunks(*state.contacts));
  }
  const int32_t every = options.checkpoint_every_frames();
  header.set_has_checkpoint(
      (every > 0 && (state.frame_index + 1) % every == 0) ||
      (options.has_checkpoint_at_frame() && options.checkpoint_at_frame() == header.frame()));
  *header.mutable_action() = GrowAction(action, *model, state.particles);
  AddPoses(take->base(), *model, header);
}

absl::Status Snapshot::WriteParticles(const std::filesystem::path& path) const {
  ASSIGN_OR_RETURN(wire::RecordWriter file, wire::RecordWriter::Create(path));
  v1::FramePart part;
  for (int32_t chunk = 0; chunk < header.chunks(); ++chunk) {
    EncodeChunk(*model, state, ChunkUse::kFrame, chunk, *part.mutable_chunk());
    RETURN_IF_ERROR(file.Append(part));
  }
  for (int32_t chunk = 0; chunk < header.contact_chunks(); ++chunk) {
    EncodeContacts(state.contacts.value(), model->rigid != nullptr, chunk,
                   *part.mutable_contacts());
    RETURN_IF_ERROR(file.Append(part));
  }
  for (const v1::SurfaceChunk& surface : surfaces) {
    *part.mutable_surface() = surface;
    RETURN_IF_ERROR(file.Append(part));
  }
  return file.Commit(/*durable=*/false);
}

absl::Status Snapshot::WriteCheckpoint(const std::filesystem::path& path) const {
  ASSIGN_OR_RETURN(wire::RecordWriter file, wire::RecordWriter::Create(path));
  v1::CheckpointPart part;
  for (int32_t number = 0; GetCheckpointPart(number, part); ++number) {
    RETURN_IF_ERROR(file.Append(part));
  }
  return file.Commit(/*durable=*/false);
}

bool Snapshot::GetCheckpointPart(int32_t number, v1::CheckpointPart& part) const {
  const int32_t of_particles = CountChunks(*model, state, ChunkUse::kCheckpoint);
  const int32_t shards = of_particles + CountRigidShards(state.rigid.get());
  if (number > shards) return false;
  if (number > of_particles) {
    EncodeRigidShard(*state.rigid, number - of_particles - 1, *part.mutable_shard());
    return true;
  }
  if (number > 0) {
    EncodeChunk(*model, state, ChunkUse::kCheckpoint, number - 1, *part.mutable_shard());
    return true;
  }
  v1::CheckpointHeader& head = *part.mutable_header();
  head.set_version(wire::kCheckpointVersion);
  head.set_release(wire::kRelease);
  *head.mutable_scene() = take->scene();
  head.set_frame(header.frame());
  head.set_steps(state.steps);
  head.set_particles(state.particles.count);
  head.set_hash(header.hash());
  *head.mutable_action() = header.action();
  head.set_next_id(state.next_id);
  head.set_shards(shards);
  head.mutable_density_control()->set_unforeseen_rate(state.density_control.unforeseen_rate);
  head.mutable_density_control()->set_crowded_limit(state.density_control.crowded_limit);
  return true;
}

absl::Status CheckHeader(const v1::Scene& scene, const v1::CheckpointHeader& head) {
  if (const auto change = wire::FindChange(head.scene(), scene, head.frame())) {
    return absl::InvalidArgumentError("it is of another scene: " + *change);
  }
  if (head.frame() < scene.start_frame() || head.frame() > wire::LastFrame(scene)) {
    return absl::InvalidArgumentError(absl::StrCat("the scene has no frame ", head.frame()));
  }
  return absl::OkStatus();
}

absl::StatusOr<State> RestoreState(const v1::Scene& scene, const Model& model,
                                   wire::CheckpointReader& checkpoint, int64_t most_particles) {
  const v1::CheckpointHeader& head = checkpoint.header();
  RETURN_IF_ERROR(CheckHeader(scene, head));
  if (head.particles() < 0 || head.particles() > most_particles) {
    return absl::InvalidArgumentError("it has more particles than the scene");
  }
  State state{.frame_index = head.frame() - scene.start_frame(),
              .steps = head.steps(),
              .density_control = {head.density_control().unforeseen_rate(),
                                  head.density_control().crowded_limit()},
              .next_id = std::max(head.next_id(), head.particles())};
  state.particles.Resize(model.schema, head.particles());
  int64_t next = 0;
  std::shared_ptr<RigidMemory> memory;
  RETURN_IF_ERROR(checkpoint.ReadShards([&](const v1::ParticleChunk& shard) {
    if (IsRigidShard(shard)) {
      if (!memory) state.rigid = memory = std::make_shared<RigidMemory>();
      return DecodeRigidShard(shard, *memory);
    }
    return DecodeShard(model, shard, std::exchange(next, next + shard.particles()),
                       state.particles);
  }));
  if (HashParticles(model.schema, state.particles) != head.hash() || !IsSafeToStep(model, state)) {
    return absl::DataLossError("its particles are not those that were saved");
  }
  return state;
}

}  // namespace spindrift::server

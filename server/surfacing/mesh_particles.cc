#include "server/surfacing/mesh_particles.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gpu/device/interrupt.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/timeline.h"
#include "server/scene/compile_scene.h"
#include "server/scene/load_asset.h"
#include "server/schedule/compile_meter.h"
#include "server/surfacing/collider_walls.h"
#include "server/surfacing/surfacing_input.h"
#include "server/units/units.h"

namespace spindrift::server {
namespace {

// Idle sessions give up their memory to a waiting job, but a running one may hold it for hours.
constexpr absl::Duration kMaxWait = absl::Seconds(30);

absl::StatusOr<SurfacingInput> ReadOwnParticles(const v1::MeshParticlesRequest& request,
                                                const MeshCall& call) {
  if (request.has_particles()) return InputFromParticles(request.options(), request.particles());
  if (!request.has_asset())
    return absl::InvalidArgumentError("give a frame, particles or an asset");
  v1::ParticleChunk particles;
  RETURN_IF_ERROR(ParseAsset(request.asset(), call.resources.assets, {}, particles));
  ASSIGN_OR_RETURN(SurfacingInput input, InputFromParticles(request.options(), particles));
  call.resources.assets.Drop(call.owner, request.asset());
  return input;
}

absl::Status AddStageWalls(const v1::MeshParticlesRequest& request, const MeshCall& call,
                           SurfacingJob& job) {
  if (!request.has_stage())
    return absl::InvalidArgumentError("a surface's colliders need the scene that they are in");
  const v1::Scene& scene = request.stage().scene();
  const int32_t frame = request.stage().frame();
  const AssetStore& assets = call.resources.assets;
  const auto compile = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(auto model, CompileScene(scene, assets));
    if (frame < scene.start_frame() || frame > wire::LastFrame(scene)) {
      return absl::InvalidArgumentError(absl::StrCat("the scene has frames ", scene.start_frame(),
                                                     " to ", wire::LastFrame(scene), ", not ",
                                                     frame));
    }
    ASSIGN_OR_RETURN(const auto take, Take::Create(scene, std::move(model), assets));
    return AddColliderWalls(*take, frame, request.options().colliders(), job);
  };
  return CompileMeter::Run(call.resources.scheduler, call.owner, compile).status();
}

absl::StatusOr<SurfacingInput> ReadInput(const v1::MeshParticlesRequest& request,
                                         const MeshCall& call) {
  if (request.has_frame()) return InputFromFrame(request, *call.session);
  ASSIGN_OR_RETURN(SurfacingInput input, ReadOwnParticles(request, call));
  if (!request.options().colliders().empty())
    RETURN_IF_ERROR(AddStageWalls(request, call, input.job));
  return input;
}

// Repeats `attempt` while the server is full.
absl::Status WhenFree(absl::FunctionRef<absl::Status()> attempt) {
  for (const absl::Time end = absl::Now() + kMaxWait;; absl::SleepFor(absl::Milliseconds(20))) {
    PollInterrupt();
    absl::Status outcome = attempt();
    if (!absl::IsResourceExhausted(outcome) || absl::Now() > end) return outcome;
  }
}

// Sets `name` to the device that the scheduler chose.
absl::StatusOr<ParticleSurface> Attempt(const SurfacingJob& job, const MeshCall& call,
                                        std::string& name) {
  const ServerResources& resources = call.resources;
  const bool is_interactive = call.session != nullptr && call.session->interactive();
  ASSIGN_OR_RETURN(const v1::SessionOptions options, resources.devices.Resolve({}));
  const auto reservation = resources.scheduler.Enqueue(
      {call.owner, is_interactive, 0, 0, {options.devices(0)}, false, 0});
  RETURN_IF_ERROR(WhenFree([&] {
    const char* missing = reservation->waiting_for();
    return missing == nullptr
               ? absl::OkStatus()
               : absl::ResourceExhaustedError(absl::StrCat("the surface must wait for ", missing));
  }));
  name = reservation->devices()[0];
  KernelObserver observer;
  ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, resources.devices.hardware().Open(name));
  device->LimitMemory(resources.devices.MemoryOf(name));
  device->set_observer(&observer);
  absl::StatusOr<ParticleSurface> surface = MakeSurface(*device, job, [&](int64_t bytes) {
    // Give up the time slice while waiting for memory.
    observer.End();
    // A GPU holds the grid and the host holds the outgoing mesh, which are about equal in size.
    absl::Status grown =
        WhenFree([&] { return reservation->Grow(bytes, IsGpu(name) ? bytes / 2 : 0); });
    observer.Begin(resources.scheduler.TimeSlicerOf(name), call.owner, is_interactive, nullptr);
    if (grown.ok() || absl::IsCancelled(grown)) return grown;
    return absl::Status(
        grown.code(),
        absl::StrCat(
            "the surface needs ", SizeText(bytes),
            " of memory, which the server cannot give it; a larger voxel size needs less"));
  });
  observer.End();
  resources.metrics.AddKernelTimes(name, device->times());
  return surface;
}

// Every device makes the same surface, so if one fails the next one is tried.
absl::StatusOr<ParticleSurface> Compute(const SurfacingJob& job, const MeshCall& call) {
  while (true) {
    std::string name;
    absl::StatusOr<ParticleSurface> surface = Attempt(job, call, name);
    if (!absl::IsInternal(surface.status()) || name.empty() || call.resources.devices.Recheck(name))
      return surface;
    call.resources.log.Write(Log::Level::kError, "device_failed",
                             {{"device", name}, {"detail", surface.status().message()}});
  }
}

// `values` holds the column's components in groups of three.
void AddColumn(const v1::Column& blank, const std::vector<Vec3f>* values, size_t first,
               v1::ParticleChunk& chunk) {
  v1::Column& column = *chunk.add_columns() = blank;
  std::vector<float> numbers;
  numbers.reserve(static_cast<size_t>(chunk.particles()) * blank.components());
  for (size_t i = first; i < first + chunk.particles(); ++i) {
    for (int part = 0; part < blank.components(); ++part)
      numbers.push_back(values[part / 3][i][part % 3]);
  }
  column.set_values(numbers.data(), numbers.size() * sizeof(float));
}

absl::Status SendSurface(const ParticleSurface& surface, const std::vector<v1::Column>& carried,
                         const MeshCall& call) {
  std::vector<std::pair<v1::Column, const std::vector<Vec3f>*>> columns;
  columns.reserve(carried.size());
  const std::vector<Vec3f>* values = surface.attributes.data();
  for (const v1::Column& column : carried)
    columns.emplace_back(column, std::exchange(values, values + (column.components() + 2) / 3));
  v1::Column vector;
  vector.set_type(v1::Column::FLOAT32);
  vector.set_components(3);
  vector.set_name("normal");
  columns.emplace(columns.begin() + (!carried.empty() && carried[0].name() == "velocity" ? 1 : 0),
                  vector, &surface.normals);
  vector.set_name("position");
  columns.emplace(columns.begin(), vector, &surface.positions);

  const size_t vertices = surface.positions.size();
  const size_t each = wire::kChunkBytes / sizeof(Vec3f) / (2 + surface.attributes.size());
  for (size_t first = 0; first == 0 || first < vertices; first += each) {
    v1::MeshPart part;
    part.mutable_vertices()->set_particles(static_cast<int32_t>(std::min(each, vertices - first)));
    for (const auto& [blank, own] : columns) AddColumn(blank, own, first, *part.mutable_vertices());
    RETURN_IF_ERROR(call.send(part));
  }
  constexpr size_t kCorners = wire::kChunkBytes / 12 * 3;
  for (size_t first = 0; first < surface.corners.size(); first += kCorners) {
    v1::MeshPart part;
    part.set_triangles(&surface.corners[first],
                       std::min(kCorners, surface.corners.size() - first) * sizeof(int32_t));
    RETURN_IF_ERROR(call.send(part));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status MeshParticles(const v1::MeshParticlesRequest& request, const MeshCall& call) {
  ASSIGN_OR_RETURN(SurfacingInput input, ReadInput(request, call));
  ASSIGN_OR_RETURN(const ParticleSurface surface, Compute(std::exchange(input.job, {}), call));
  return SendSurface(surface, input.carried, call);
}

}  // namespace spindrift::server

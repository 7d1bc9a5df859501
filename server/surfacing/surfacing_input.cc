#include "server/surfacing/surfacing_input.h"

#include <numeric>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "gpu/device/interrupt.h"
#include "proto/rpc/frame.h"
#include "proto/rpc/protocol.h"
#include "server/surfacing/collider_walls.h"

namespace spindrift::server {
namespace {

using Rows = std::span<const uint32_t>;

constexpr int kMaxAttributes = 64, kMaxComponents = 16;

absl::Status ReadOptions(const v1::SurfacingOptions& options, double usual_radius,
                         SurfacingJob& job) {
  job.radius = options.radius() != 0 ? options.radius() : usual_radius;
  job.voxel_size = options.voxel_size() != 0 ? options.voxel_size() : job.radius;
  job.smoothing = options.has_smoothing() ? options.smoothing() : 1;
  if (!(job.radius >= 1e-9 && job.radius <= 1e9))
    return absl::InvalidArgumentError("a surface needs the particles' radius, in metres");
  if (!(job.voxel_size >= job.radius * 0.2499 && job.voxel_size <= job.radius * 4.001)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "for a radius of %g m, a surface's voxel size must be from %g to %g m, not %g", job.radius,
        job.radius / 4, job.radius * 4, job.voxel_size));
  }
  if (!(job.smoothing >= 0 && job.smoothing <= 4))
    return absl::InvalidArgumentError("a surface's smoothing must be from 0 to 4");
  job.overlap = options.overlap();
  if (!(job.overlap >= 0 && job.overlap <= job.radius * 4.001)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("for a radius of %g m, a surface's overlap must be from 0 to %g m, not %g",
                        job.radius, job.radius * 4, job.overlap));
  }
  if (job.overlap > 0 && options.colliders().empty())
    return absl::InvalidArgumentError("a surface's overlap needs colliders to reach into");
  if (options.attributes_size() > kMaxAttributes)
    return absl::InvalidArgumentError("a surface carries 64 attributes at most");
  return absl::OkStatus();
}

// Returns three of a column's components, from `first` on, padded with zeros.
template <class T>
std::vector<Vec3f> Gather(const v1::Column& column, int first, Rows rows) {
  std::vector<Vec3f> values(rows.size());
  const size_t width = column.components();
  for (size_t i = 0; i < rows.size(); ++i) {
    std::array<T, 3> own = {};
    for (size_t part = 0; part < 3 && first + part < width; ++part)
      std::memcpy(&own[part], &column.values()[(rows[i] * width + first + part) * sizeof(T)],
                  sizeof(T));
    values[i] = Cast<float>(Vec3<T>{own[0], own[1], own[2]});
  }
  return values;
}

absl::Status Carry(const v1::Column& column, Rows rows, SurfacingInput& input) {
  v1::Column& carried = input.carried.emplace_back();
  carried.set_name(column.name());
  carried.set_type(v1::Column::FLOAT32);
  carried.set_components(column.components());
  for (int first = 0; first < column.components(); first += 3) {
    const std::vector<Vec3f>& values = input.job.attributes.emplace_back(
        column.type() == v1::Column::FLOAT32 ? Gather<float>(column, first, rows)
        : column.type() == v1::Column::INT32 ? Gather<int32_t>(column, first, rows)
                                             : Gather<int64_t>(column, first, rows));
    if (!std::ranges::all_of(values, [](const Vec3f& v) { return Length(Cast<double>(v)) < 1e35; }))
      return absl::InvalidArgumentError("some particle's " + column.name() + " is not finite");
  }
  return absl::OkStatus();
}

// `columns` is a range of v1::Column, with `count` particles in each of those that are used.
template <class Columns>
absl::Status ReadColumns(const v1::SurfacingOptions& options, const Columns& columns, int64_t count,
                         Rows rows, SurfacingInput& input) {
  std::vector<std::string> wanted = {"position"};
  if (std::ranges::count(columns, "velocity", &v1::Column::name) > 0)
    wanted.emplace_back("velocity");
  for (const std::string& name : options.attributes()) {
    if (name == "normal" || name == "object" || name == "id")
      return absl::InvalidArgumentError("a surface cannot carry the particles' " + name);
    if (std::ranges::count(wanted, name) == 0) wanted.push_back(name);
  }
  for (const std::string& name : wanted) {
    const auto column = std::ranges::find(columns, name, &v1::Column::name);
    if (column == columns.end()) {
      const auto add_name = [](std::string* out, const v1::Column& each) { *out += each.name(); };
      return absl::InvalidArgumentError(
          absl::StrFormat("the particles have no \"%s\"; they have %s", name,
                          absl::StrJoin(columns, ", ", add_name)));
    }
    const int64_t each = wire::BytesPerParticle(*column);
    if (each <= 0 || column->components() > kMaxComponents ||
        std::ssize(column->values()) != each * count ||
        (name == "position" && (column->type() != v1::Column::FLOAT32 || each != sizeof(Vec3f))))
      return absl::InvalidArgumentError("the column " + name + " has the wrong type or size");
    if (name == "position") {
      input.job.positions = Gather<float>(*column, 0, rows);
    } else {
      RETURN_IF_ERROR(Carry(*column, rows, input));
    }
  }
  return absl::OkStatus();
}

// A frame that the caller has seen may be gone for a while, as after a repair or a restart.
absl::StatusOr<v1::FrameHeader> AwaitHeader(const v1::MeshParticlesRequest::Frame& wanted,
                                            const Session& session) {
  const int32_t number = wanted.frame();
  RETURN_IF_ERROR(session.CheckRange(number, number));
  for (;; absl::SleepFor(absl::Milliseconds(20))) {
    const bool was_pending = session.WillProduce(number);
    ASSIGN_OR_RETURN(const std::optional<v1::FrameHeader> header, session.log()->Header(number));
    if (wanted.has_revision()) RETURN_IF_ERROR(session.CheckNotEdited(number, wanted.revision()));
    if (header) return *header;
    if (!was_pending && !session.WillProduce(number))
      return absl::FailedPreconditionError(
          absl::StrCat("frame ", number, " is still to be simulated"));
    PollInterrupt();
  }
}

absl::StatusOr<wire::Frame> ReadFrame(const v1::MeshParticlesRequest& request, Session& session) {
  const FrameLog& log = *session.log();
  v1::FrameHeader header;
  absl::StatusOr<wire::RecordReader> file;
  do {
    ASSIGN_OR_RETURN(header, AwaitHeader(request.frame(), session));
    file = log.Open(header);
  } while (!log.IsCurrent(header));
  const auto is_needed = [&](const std::string& name) {
    return name == "position" || name == "velocity" || name == "id" || name == "object" ||
           std::ranges::count(request.options().attributes(), name) > 0;
  };
  if (absl::IsNotFound(file.status()))
    return absl::FailedPreconditionError(file.status().message());
  wire::Frame frame{header};
  v1::FramePart part;
  for (int32_t chunk = 0; chunk < header.chunks(); ++chunk) {
    if (file.ok() && file->Next(part).value_or(false) && frame.Append(part.chunk(), is_needed).ok())
      continue;
    return session.Repair(header);
  }
  return frame;
}

absl::StatusOr<std::vector<uint32_t>> ChooseRows(const wire::Frame& frame, const v1::Scene& scene,
                                                 const v1::MeshParticlesRequest::Frame& source) {
  std::vector<bool> is_chosen;
  for (const v1::Object& object : scene.objects())
    is_chosen.push_back(source.objects().empty() && object.has_fluid());
  for (const int32_t object : source.objects()) {
    if (object < 0 || object >= scene.objects_size())
      return absl::InvalidArgumentError(absl::StrCat("the scene has no object ", object));
    is_chosen[object] = true;
  }
  const std::vector<int64_t> ids = frame.Values<int64_t>("id");
  const std::vector<int32_t> objects = frame.Values<int32_t>("object");
  std::vector<std::pair<int64_t, uint32_t>> keys;
  for (uint32_t i = 0; i < ids.size(); ++i) {
    if (is_chosen[objects[i]]) keys.emplace_back(ids[i], i);
  }
  std::ranges::sort(keys, {}, &std::pair<int64_t, uint32_t>::first);
  std::vector<uint32_t> rows(keys.size());
  std::ranges::transform(keys, rows.begin(), &std::pair<int64_t, uint32_t>::second);
  return rows;
}

}  // namespace

absl::StatusOr<SurfacingInput> InputFromFrame(const v1::MeshParticlesRequest& request,
                                              Session& session) {
  const v1::Scene scene = session.Record().scene();
  SurfacingInput input;
  RETURN_IF_ERROR(ReadOptions(request.options(), scene.spacing() / 2, input.job));
  ASSIGN_OR_RETURN(const wire::Frame frame, ReadFrame(request, session));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> rows, ChooseRows(frame, scene, request.frame()));
  RETURN_IF_ERROR(
      ReadColumns(request.options(), frame.columns, frame.header.particles(), rows, input));
  if (request.options().colliders().empty()) return input;
  ASSIGN_OR_RETURN(const std::shared_ptr<const Take> take, session.take());
  RETURN_IF_ERROR(session.CheckNotEdited(frame.header.frame(), frame.header.revision()));
  RETURN_IF_ERROR(
      AddColliderWalls(*take, frame.header.frame(), request.options().colliders(), input.job));
  return input;
}

absl::StatusOr<SurfacingInput> InputFromParticles(const v1::SurfacingOptions& options,
                                                  const v1::ParticleChunk& particles) {
  SurfacingInput input;
  RETURN_IF_ERROR(ReadOptions(options, 0, input.job));
  if (particles.particles() < 0 || particles.particles() * sizeof(Vec3f) > particles.ByteSizeLong())
    return absl::InvalidArgumentError("the columns hold fewer particles than their chunk says");
  std::vector<uint32_t> rows(particles.particles());
  std::iota(rows.begin(), rows.end(), 0);
  RETURN_IF_ERROR(ReadColumns(options, particles.columns(), particles.particles(), rows, input));
  return input;
}

}  // namespace spindrift::server

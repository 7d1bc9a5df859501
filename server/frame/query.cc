#include "server/frame/query.h"

#include "gpu/device/interrupt.h"
#include "gpu/rigid/queries.h"
#include "proto/scene/scene_rules.h"
#include "server/scene/compile_assembly.h"
#include "server/scene/scene_index.h"

namespace spindrift::server {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;
using wire::ScenePath;

constexpr int kMaxQueries = 100'000;
constexpr int64_t kMaxHits = 500'000;

absl::StatusOr<Vec3d> CheckedVector(const Numbers& values, const ScenePath& path) {
  if (values.size() == 3 && Length(ToVector(values)) <= 1e9) return ToVector(values);
  return path.Error("must be three numbers within ±1e9");
}

class QueryEvaluator {
 public:
  QueryEvaluator(const Snapshot& snapshot, const AssetStore& assets,
                 std::span<const int32_t> hidden)
      : scene_(snapshot.take->scene()),
        assets_(assets),
        world_(*snapshot.model, snapshot.state.particles, snapshot.header.time(), hidden) {}

  absl::Status Answer(const v1::QueryRequest::Ray& ray, const ScenePath& path,
                      v1::QueryResponse::Answer& answer) {
    ASSIGN_OR_RETURN(const Vec3d from, CheckedVector(ray.from(), path.Field("from")));
    ASSIGN_OR_RETURN(const Vec3d to, CheckedVector(ray.to(), path.Field("to")));
    const Convex point[] = {{.transform = {.offset = from}}};
    const std::optional<QueryHit> hit = world_.Sweep(point, to - from);
    return hit ? Add(*hit, answer) : absl::OkStatus();
  }

  absl::Status Answer(const v1::QueryRequest::Sweep& sweep, const ScenePath& path,
                      v1::QueryResponse::Answer& answer) {
    ASSIGN_OR_RETURN(const Vec3d motion, CheckedVector(sweep.motion(), path.Field("motion")));
    ASSIGN_OR_RETURN(const std::vector<Convex> pieces,
                     PiecesOf(sweep.shape(), sweep.transform(), path));
    const std::optional<QueryHit> hit = world_.Sweep(pieces, motion);
    return hit ? Add(*hit, answer) : absl::OkStatus();
  }

  absl::Status Answer(const v1::QueryRequest::Overlap& overlap, const ScenePath& path,
                      v1::QueryResponse::Answer& answer) {
    if (!(overlap.margin() >= 0 && overlap.margin() <= 1e9))
      return path.Field("margin").Error("must be from 0 to 1e9");
    ASSIGN_OR_RETURN(const std::vector<Convex> pieces,
                     PiecesOf(overlap.shape(), overlap.transform(), path));
    for (const QueryHit& hit : world_.Overlaps(pieces, overlap.margin()))
      RETURN_IF_ERROR(Add(hit, answer));
    return absl::OkStatus();
  }

 private:
  // The result is valid until the next call. Consecutive queries with one shape assemble it once.
  absl::StatusOr<std::vector<Convex>> PiecesOf(const v1::Shape& shape,
                                               const v1::Transform& transform,
                                               const ScenePath& path) {
    RETURN_IF_ERROR(wire::CheckMessage(transform, path.Field("transform")));
    ASSIGN_OR_RETURN(const Motion motion,
                     CompileStillMotion(scene_, transform, path.Field("transform")));
    if (std::string key = shape.SerializeAsString(); key != last_shape_ || key.empty()) {
      RETURN_IF_ERROR(wire::CheckMessage(shape, path.Field("shape")));
      library_ = {};
      ASSIGN_OR_RETURN(assembly_,
                       CompileAssembly(scene_, shape, assets_, path.Field("shape"), library_));
      last_shape_ = std::move(key);
    }
    std::vector<Convex> pieces;
    pieces.reserve(assembly_.parts.size());
    for (const Assembly::Part& part : assembly_.parts)
      pieces.push_back(part.ToConvex(motion.At(0)).Transformed({}, library_.tables()));
    return pieces;
  }

  absl::Status Add(const QueryHit& hit, v1::QueryResponse::Answer& answer) {
    if (++hits_ > kMaxHits)
      return absl::InvalidArgumentError("the answers have over 500000 hits; ask less at once");
    v1::QueryResponse::Hit& message = *answer.add_hits();
    message.set_id(hit.id);
    message.set_object(hit.object);
    message.set_collider(hit.collider);
    message.set_distance(hit.distance);
    for (int axis = 0; axis < 3; ++axis) {
      message.add_position(hit.position[axis]);
      message.add_normal(hit.normal[axis]);
    }
    return absl::OkStatus();
  }

  const v1::Scene& scene_;
  const AssetStore& assets_;
  const QueryScene world_;
  std::string last_shape_;
  BodyShapeLibrary library_;
  Assembly assembly_;
  int64_t hits_ = 0;
};

}  // namespace

absl::StatusOr<v1::QueryResponse> AnswerQuery(const v1::QueryRequest& request,
                                              const Snapshot& snapshot, const AssetStore& assets) {
  if (int64_t{request.rays_size()} + request.sweeps_size() + request.overlaps_size() > kMaxQueries)
    return absl::InvalidArgumentError("the query is over the limit of 100000 questions");
  std::vector<int32_t> hidden;
  const SceneIndex index(snapshot.take->scene());
  for (const std::string& name : request.ignore())
    RETURN_IF_ERROR(index.ListNamed(name, ScenePath{}.Field("ignore"), hidden));
  QueryEvaluator evaluator(snapshot, assets, hidden);
  const auto answer_all = [&](const char* key, const auto& queries, auto& answers) {
    for (int i = 0; i < queries.size(); ++i) {
      PollInterrupt();
      RETURN_IF_ERROR(
          evaluator.Answer(queries[i], ScenePath{}.Field(key).Element(i), *answers.Add()));
    }
    return absl::OkStatus();
  };
  v1::QueryResponse response;
  response.set_frame(snapshot.header.frame());
  RETURN_IF_ERROR(answer_all("rays", request.rays(), *response.mutable_rays()));
  RETURN_IF_ERROR(answer_all("sweeps", request.sweeps(), *response.mutable_sweeps()));
  RETURN_IF_ERROR(answer_all("overlaps", request.overlaps(), *response.mutable_overlaps()));
  return response;
}

}  // namespace spindrift::server

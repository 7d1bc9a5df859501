#include "client/output/surface_plan.h"

#include <glm/geometric.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <numeric>
#include <ranges>

#include <absl/strings/str_join.h>

#include "client/output/frame_cloud.h"
#include "proto/scene/collider_names.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

bool HasOwnMesh(const v1::Object& object) {
  return !object.has_fluid() && !object.has_particles() && !object.has_grains() &&
         !object.has_rigid();
}

// Returns area-weighted vertex normals.
std::vector<float> NormalsOf(const Surface& surface) {
  std::vector<glm::vec3> sums;
  sums.resize(surface.vertices.size(), glm::vec3(0));
  for (const PointCloud::Face& face : surface.faces) {
    const auto at = [&](int corner) {
      return glm::make_vec3(surface.vertices[face[corner]].data());
    };
    const int corners = PointCloud::CornersOf(face);
    for (int i = 0; i < corners; ++i)
      sums[face[i]] += cross(at(2) - at(0), at(corners - 1) - at(1));
  }
  std::vector<float> normals;
  for (const glm::vec3& sum : sums) {
    const glm::vec3 normal = length(sum) > 0 ? normalize(sum) : glm::vec3(0, 1, 0);
    normals.insert(normals.end(), {normal.x, normal.y, normal.z});
  }
  return normals;
}

// For the columns that only the liquid's mesh has, the new vertices get normals and otherwise
// zeros.
void Append(const Surface& surface, PointCloud& mesh) {
  for (PointCloud::Face face : surface.faces) {
    for (int32_t& corner : std::span(face).first(PointCloud::CornersOf(face)))
      corner += static_cast<int32_t>(mesh.count);
    mesh.faces.push_back(face);
  }
  mesh.count += surface.vertices.size();
  for (Column& column : mesh.columns) {
    if (auto* objects = std::get_if<std::vector<int32_t>>(&column.values)) {
      objects->resize(mesh.count, surface.object);
      continue;
    }
    auto& values = std::get<std::vector<float>>(column.values);
    if (column.name == "normal") std::ranges::copy(NormalsOf(surface), std::back_inserter(values));
    if (column.name == "position")
      std::ranges::copy(std::views::join(surface.vertices), std::back_inserter(values));
    values.resize(mesh.count * column.components);
  }
}

}  // namespace

std::string SurfaceOptions::Describe() const {
  const std::string text = absl::StrJoin(objects, ",") + surfacing.ShortDebugString();
  return text.empty() ? "" : " surface " + text;
}

absl::StatusOr<PointCloud> MeshOf(const ParticleMesh& mesh, int32_t object) {
  std::vector<uint32_t> rows(mesh.vertex_count);
  std::iota(rows.begin(), rows.end(), 0);
  ASSIGN_OR_RETURN(PointCloud cloud, CloudOf(mesh.vertices, rows));
  cloud.columns.push_back({"object", 1, std::vector(cloud.count, object)});
  cloud.is_mesh = true;
  cloud.faces.reserve(mesh.triangles.size());
  for (const auto& [a, b, c] : mesh.triangles) cloud.faces.push_back({a, b, c, -1});
  return cloud;
}

absl::StatusOr<SurfacePlan> SurfacePlan::Make(const v1::Scene& scene,
                                              const SurfaceOptions& options) {
  for (const std::string& name : options.objects) {
    const auto object = std::ranges::find(scene.objects(), name, &v1::Object::name);
    if (object == scene.objects().end())
      return absl::InvalidArgumentError("the scene has no object \"" + name + "\"");
    if (object->has_rigid())
      return absl::InvalidArgumentError(
          "\"" + name + "\" is a rigid body; --out writes those, as instances in USD");
  }
  RETURN_IF_ERROR(wire::FindColliders(scene, options.surfacing.colliders()).status());
  SurfacePlan plan;
  plan.surfacing_ = options.surfacing;
  for (int32_t i = 0; i < scene.objects_size(); ++i) {
    const v1::Object& object = scene.objects(i);
    if (options.objects.empty() ? object.has_fluid() || HasOwnMesh(object)
                                : std::ranges::count(options.objects, object.name()) > 0)
      (HasOwnMesh(object) ? plan.with_own_mesh_ : plan.to_surface_).push_back(i);
  }
  if (!plan.objects().empty()) return plan;
  return absl::InvalidArgumentError(
      "liquids, cloth, strands, shape-matched bodies, quads and ragdolls have one, and the scene "
      "has none; "
      "name grains or plain particles in --surface-objects");
}

std::vector<int32_t> SurfacePlan::objects() const {
  std::vector<int32_t> all;
  std::ranges::merge(with_own_mesh_, to_surface_, std::back_inserter(all));
  return all;
}

SurfacePlan SurfacePlan::Only(int32_t object) const {
  SurfacePlan plan = *this;
  for (std::vector<int32_t>* list : {&plan.with_own_mesh_, &plan.to_surface_})
    std::erase_if(*list, [&](int32_t other) { return other != object; });
  return plan;
}

Shot SurfacePlan::Narrow(Shot shot) const {
  shot.radius = 0;
  std::erase_if(shot.objects, [&](const Shot::Object& object) {
    return !std::ranges::binary_search(with_own_mesh_, object.index) &&
           (to_surface_.empty() || to_surface_[0] != object.index);
  });
  for (Shot::Object& object : shot.objects) object.is_mesh = true;
  return shot;
}

absl::StatusOr<PointCloud> SurfacePlan::MeshOf(const Frame& frame, const Mesher& mesher) const {
  PointCloud mesh{
      .columns = {{"position", 3, std::vector<float>()}, {"object", 1, std::vector<int32_t>()}},
      .is_mesh = true};
  if (!to_surface_.empty()) {
    v1::MeshParticlesRequest request;
    *request.mutable_options() = surfacing_;
    request.mutable_frame()->set_frame(frame.header.frame());
    request.mutable_frame()->set_revision(frame.header.revision());
    request.mutable_frame()->mutable_objects()->Assign(to_surface_.begin(), to_surface_.end());
    ASSIGN_OR_RETURN(const ParticleMesh liquid, mesher(std::move(request)));
    ASSIGN_OR_RETURN(mesh, client::MeshOf(liquid, to_surface_[0]));
  }
  for (const v1::SurfaceChunk& chunk : frame.surfaces) {
    if (!std::ranges::binary_search(with_own_mesh_, chunk.object())) continue;
    ASSIGN_OR_RETURN(const Surface surface, Surface::From(chunk));
    Append(surface, mesh);
  }
  return mesh;
}

}  // namespace spindrift::client

#include "client/job/mesh_caches.h"

#include <absl/strings/str_cat.h>

#include "proto/scene/collider_names.h"

namespace spindrift::client {
namespace {

// Returns the objects that the user named. By default it returns the liquids, or if there are none,
// every object that is not a mesh.
absl::StatusOr<std::vector<Shot::Object>> Choose(const Shot& shot,
                                                 const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (shot.objects.empty())
      return absl::InvalidArgumentError("only a PLY from Spindrift names its objects");
    if (std::ranges::count(shot.objects, name, &Shot::Object::name) == 0)
      return absl::InvalidArgumentError("the files have no object \"" + name + "\"");
  }
  const bool has_liquid = std::ranges::any_of(shot.objects, &Shot::Object::is_liquid);
  std::vector<Shot::Object> chosen;
  std::ranges::copy_if(shot.objects, std::back_inserter(chosen), [&](const Shot::Object& object) {
    return names.empty() ? !object.is_mesh && object.is_liquid == has_liquid
                         : std::ranges::count(names, object.name) > 0;
  });
  if (chosen.empty() && !shot.objects.empty())
    return absl::InvalidArgumentError(
        "the files hold meshes already; to write those in another format, use convert");
  return chosen;
}

std::vector<uint32_t> RowsOf(const PointCloud& cloud, std::span<const Shot::Object> objects) {
  const std::span<const int32_t> owners = cloud.Values<int32_t>("object", 1);
  std::vector<uint32_t> rows;
  for (uint32_t i = 0; i < cloud.count; ++i) {
    if (owners.empty() || objects.empty() ||
        std::ranges::count(objects, owners[i], &Shot::Object::index) > 0)
      rows.push_back(i);
  }
  return rows;
}

// Returns the header's radius, or else the median of the particles' radii, or else zero.
double RadiusOf(const CacheFile& file) {
  const std::span<const float> own = file.cloud.Values<float>("radius", 1);
  if (file.shot.radius > 0 || own.empty()) return file.shot.radius;
  std::vector<float> radii(own.begin(), own.end());
  const auto middle = radii.begin() + std::ssize(radii) / 2;
  std::ranges::nth_element(radii, middle);
  return *middle;
}

// Columns that the surface does not use are sent without values, so that an error can list them.
v1::ParticleChunk ChunkOf(const PointCloud& cloud, const v1::SurfacingOptions& options) {
  v1::ParticleChunk chunk;
  chunk.set_particles(static_cast<int32_t>(cloud.count));
  for (const Column& column : cloud.columns) {
    v1::Column& sent = *chunk.add_columns();
    sent.set_name(column.name);
    sent.set_type(v1::Column::FLOAT32);
    sent.set_components(column.components);
    if (column.name != "position" && column.name != "velocity" &&
        std::ranges::count(options.attributes(), column.name) == 0)
      continue;
    const std::vector<float> values = column.As<float>();
    sent.set_values(values.data(), values.size() * sizeof(float));
  }
  return chunk;
}

// A server keeps only for a while the assets that no session uses, so they are offered each time.
absl::StatusOr<ParticleMesh> MeshInScene(const Client& client, const SceneFile& scene,
                                         int32_t frame, v1::MeshParticlesRequest request) {
  RETURN_IF_ERROR(client.UploadAssets(scene));
  *request.mutable_stage()->mutable_scene() = scene.scene();
  request.mutable_stage()->set_frame(frame);
  absl::StatusOr<ParticleMesh> mesh = client.Mesh(std::move(request));
  RETURN_IF_ERROR(scene.Locate(mesh.status()));
  return mesh;
}

}  // namespace

absl::StatusOr<std::vector<v1::FrameHeader>> MeshCaches(const CacheSource& source,
                                                        const JobSpec& spec,
                                                        const JobHooks& hooks) {
  std::optional<SceneFile> scene;
  if (!spec.scene_path.empty()) {
    ASSIGN_OR_RETURN(scene, SceneFile::Load(spec.scene_path, spec.overrides));
    RETURN_IF_ERROR(
        wire::FindColliders(scene->scene(), spec.surface.surfacing.colliders()).status());
  }
  ASSIGN_OR_RETURN(const Connection connection, OpenFor(spec.server, hooks));
  const auto choose = [&](const Shot& shot) { return Choose(shot, spec.surface.objects); };
  const auto make = [&](int32_t frame, const CacheFile& file,
                        std::span<const Shot::Object> objects) -> absl::StatusOr<PointCloud> {
    v1::MeshParticlesRequest request;
    v1::SurfacingOptions& options = *request.mutable_options() = spec.surface.surfacing;
    if (options.radius() == 0) options.set_radius(RadiusOf(file));
    if (options.radius() == 0 && file.cloud.count > 0)
      return absl::InvalidArgumentError(
          "the file does not say how large its particles are; give --radius, which is half their "
          "spacing");
    // With no particles, any radius will do.
    if (options.radius() == 0)
      options.set_radius(options.voxel_size() > 0 ? options.voxel_size() : 1);
    const std::vector<uint32_t> rows = RowsOf(file.cloud, objects);
    *request.mutable_particles() = rows.size() == file.cloud.count
                                       ? ChunkOf(file.cloud, options)
                                       : ChunkOf(file.cloud.Select(rows), options);
    ASSIGN_OR_RETURN(const ParticleMesh mesh,
                     scene ? MeshInScene(connection.client, *scene, frame, std::move(request))
                           : connection.client.Mesh(std::move(request)));
    return MeshOf(mesh, objects.empty() ? 0 : objects[0].index);
  };
  SurfaceOptions used = spec.surface;
  if (source.radius) used.surfacing.set_radius(*source.radius);
  const Meshing meshing = {used.Describe(), choose, make};
  return Convert(source, spec, hooks, &meshing);
}

}  // namespace spindrift::client

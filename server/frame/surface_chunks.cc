#include "server/frame/surface_chunks.h"

#include "gpu/deformable/surfaces.h"
#include "gpu/rigid/posing.h"
#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

constexpr size_t kVerticesPerChunk =
    wire::kChunkBytes / (sizeof(Vec3f) + sizeof(int64_t) + sizeof(Polygon));

template <class T>
std::string BytesOf(const std::vector<T>& values, size_t first) {
  if (first >= values.size()) return "";
  return {reinterpret_cast<const char*>(&values[first]),
          std::min(kVerticesPerChunk, values.size() - first) * sizeof(T)};
}

void EncodePose(const PosedRagdoll& posed, const Model& model, v1::SkeletonPose& pose) {
  pose.set_object(model.objects[posed.ragdoll->object].name);
  pose.set_copy(posed.ragdoll->copy);
  const std::vector<Skeleton::Bone>& bones = posed.ragdoll->skeleton->bones;
  const auto world_of = [&](int32_t bone) {
    return bone < 0 ? Affine{} : posed.skinning_matrices[bone].After(bones[bone].rest);
  };
  for (int32_t i = 0; i < std::ssize(bones); ++i) {
    v1::SkeletonPose::Bone& bone = *pose.add_bones();
    bone.set_name(bones[i].name);
    bone.set_parent(bones[i].parent);
    for (const double value : std::bit_cast<std::array<double, 12>>(world_of(i)))
      bone.add_world(value);
    for (const double value : std::bit_cast<std::array<double, 12>>(
             world_of(bones[i].parent).Inverse().After(world_of(i))))
      bone.add_local(value);
  }
}

void AddChunks(const Model& model, const ObjectSurface& surface,
               std::vector<v1::SurfaceChunk>& chunks) {
  for (size_t first = 0;
       first == 0 || first < std::max(surface.vertices.size(), surface.faces.size());
       first += kVerticesPerChunk) {
    v1::SurfaceChunk& chunk = chunks.emplace_back();
    chunk.set_object(surface.object);
    const Material::Kind kind = model.objects[surface.object].material.kind;
    chunk.set_of_particles(kind == Material::Kind::kCloth || kind == Material::Kind::kQuads);
    chunk.set_vertices(BytesOf(surface.vertices, first));
    chunk.set_ids(BytesOf(surface.ids, first));
    chunk.set_faces(BytesOf(surface.faces, first));
  }
}

// `copies` are all the copies of one object.
void AddRagdolls(const Model& model, std::span<const PosedRagdoll> copies,
                 std::vector<v1::SurfaceChunk>& chunks) {
  constexpr size_t kBonesPerChunk = 4096;
  ObjectSurface skin{copies[0].ragdoll->object};
  for (const PosedRagdoll& copy : copies) copy.AppendSkin(skin);
  AddChunks(model, skin, chunks);
  for (const PosedRagdoll& copy : copies) {
    if (chunks.back().poses_size() * copy.skinning_matrices.size() > kBonesPerChunk)
      chunks.emplace_back().set_object(skin.object);
    EncodePose(copy, model, *chunks.back().add_poses());
  }
}

}  // namespace

std::vector<v1::SurfaceChunk> EncodeSurfaces(const Model& model, const HostParticles& particles,
                                             double time) {
  std::vector<v1::SurfaceChunk> chunks;
  for (const ObjectSurface& surface : SurfacesOf(model, particles))
    AddChunks(model, surface, chunks);
  const std::vector<PosedRagdoll> posed = PoseRagdolls(model, particles, time);
  for (size_t first = 0, end = 0; first < posed.size(); first = end) {
    while (end < posed.size() && posed[end].ragdoll->object == posed[first].ragdoll->object) ++end;
    AddRagdolls(model, std::span(posed).subspan(first, end - first), chunks);
  }
  return chunks;
}

}  // namespace spindrift::server

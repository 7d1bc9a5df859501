#include "server/session/surface_chunks.h"

#include "gpu/solid/surfaces.h"
#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

constexpr size_t kPerChunk =
    wire::kChunkBytes / (sizeof(Vec3f) + sizeof(int64_t) + sizeof(Polygon));

template <class T>
std::string BytesOf(const std::vector<T>& values, size_t first) {
  if (first >= values.size()) return "";
  return {reinterpret_cast<const char*>(&values[first]),
          std::min(kPerChunk, values.size() - first) * sizeof(T)};
}

}  // namespace

std::vector<v1::SurfaceChunk> EncodeSurfaces(const Model& model, const HostParticles& particles) {
  std::vector<v1::SurfaceChunk> chunks;
  for (const ObjectSurface& surface : SurfacesOf(model, particles)) {
    for (size_t first = 0;
         first == 0 || first < std::max(surface.vertices.size(), surface.faces.size());
         first += kPerChunk) {
      v1::SurfaceChunk& chunk = chunks.emplace_back();
      chunk.set_object(surface.object);
      const Matter::Kind kind = model.objects[surface.object].matter.kind;
      chunk.set_of_particles(kind == Matter::Kind::kCloth || kind == Matter::Kind::kQuads);
      chunk.set_vertices(BytesOf(surface.vertices, first));
      chunk.set_ids(BytesOf(surface.ids, first));
      chunk.set_faces(BytesOf(surface.faces, first));
    }
  }
  return chunks;
}

}  // namespace spindrift::server

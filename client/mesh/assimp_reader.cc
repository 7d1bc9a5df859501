#include <cstring>

#include <assimp/DefaultIOSystem.h>
#include <assimp/Importer.hpp>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {
namespace {

using Matrix = aiMatrix4x4t<double>;

// Assimp opens nothing but through this.
class FoundFiles final : public Assimp::DefaultIOSystem {
 public:
  explicit FoundFiles(const FileFinder& find) : find_(find) {}

  bool Exists(const char* path) const override {
    const auto found = find_(path);
    return found.ok() && DefaultIOSystem::Exists(found->c_str());
  }
  Assimp::IOStream* Open(const char* path, const char* mode) override {
    const auto found = find_(path);
    return found.ok() ? DefaultIOSystem::Open(found->c_str(), mode) : nullptr;
  }

 private:
  const FileFinder& find_;
};

// An FBX file states its unit, in centimetres, and its axes. glTF is always in metres with y up.
Matrix ToSceneAxes(const aiScene& scene) {
  Matrix matrix;
  const aiMetadata* facts = scene.mMetaData;
  if (facts == nullptr || !facts->HasKey("UnitScaleFactor")) return matrix;
  double centimetres = 1;
  if (float single = 0; facts->Get("UnitScaleFactor", single)) centimetres = single;
  facts->Get("UnitScaleFactor", centimetres);
  constexpr const char* kAxes[] = {"CoordAxis", "UpAxis", "FrontAxis"};
  for (int32_t row = 0; row < 3; ++row) {
    int32_t axis = row;
    int32_t sign = 1;
    facts->Get(kAxes[row], axis);
    facts->Get(std::string(kAxes[row]) + "Sign", sign);
    for (int32_t column = 0; column < 3; ++column) {
      matrix[row][column] = column == axis ? sign * centimetres / 100 : 0;
    }
  }
  return matrix;
}

void AddMesh(const aiMesh& source, const Matrix& transform, PolygonMesh& mesh) {
  const auto first = static_cast<uint32_t>(mesh.vertices.size());
  for (const aiVector3D& vertex : std::span(source.mVertices, source.mNumVertices)) {
    const aiVector3t<double> point = transform * aiVector3t<double>(vertex.x, vertex.y, vertex.z);
    mesh.vertices.push_back({point.x, point.y, point.z});
  }
  // A mirrored copy would otherwise be inside out.
  const bool mirrored = transform.Determinant() < 0;
  for (const aiFace& face : std::span(source.mFaces, source.mNumFaces)) {
    for (unsigned i = 0; i < face.mNumIndices; ++i) {
      mesh.corners.push_back(first + face.mIndices[mirrored ? face.mNumIndices - 1 - i : i]);
    }
    mesh.EndFace();
  }
}

// Some exporters do not pad a GLB's JSON to a multiple of four bytes, and Assimp refuses those.
// Returns whether it had to be padded.
bool PadGlb(std::string& bytes) {
  struct {
    uint32_t magic, version, length, json_length, json_type;
  } head = {};
  if (!bytes.starts_with("glTF") || bytes.size() < sizeof head) return false;
  std::memcpy(&head, bytes.data(), sizeof head);
  const uint32_t padding = -head.json_length % 4;
  if (padding == 0 || head.json_length > bytes.size() - sizeof head) return false;
  bytes.insert(sizeof head + head.json_length, padding, ' ');
  head.length += padding;
  head.json_length += padding;
  std::memcpy(bytes.data(), &head, sizeof head);
  return true;
}

}  // namespace

absl::StatusOr<PolygonMesh> ReadWithAssimp(const std::string& path, std::string bytes,
                                           const FileFinder& find) {
  // Instancing can make a small file stand for more than an asset may hold.
  constexpr size_t kMostCorners = 200'000'000;
  Assimp::Importer importer;
  importer.SetIOHandler(std::make_unique<FoundFiles>(find).release());
  for (const char* unused :
       {AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, AI_CONFIG_IMPORT_FBX_READ_CAMERAS,
        AI_CONFIG_IMPORT_FBX_READ_LIGHTS, AI_CONFIG_IMPORT_FBX_READ_MATERIALS}) {
    importer.SetPropertyBool(unused, false);
  }
  // From the path where it can be, so that Assimp finds the files that this one refers to.
  constexpr unsigned kSteps = aiProcess_ValidateDataStructure;
  const aiScene* scene =
      PadGlb(bytes) ? importer.ReadFileFromMemory(bytes.data(), bytes.size(), kSteps, "glb")
                    : importer.ReadFile(path, kSteps);
  if (scene == nullptr || scene->mRootNode == nullptr) {
    return MeshError(0,
                     std::string("the file is damaged or cut short: ") + importer.GetErrorString());
  }
  PolygonMesh mesh;
  std::vector<std::pair<const aiNode*, Matrix>> pending = {{scene->mRootNode, ToSceneAxes(*scene)}};
  while (!pending.empty()) {
    const aiNode& node = *pending.back().first;
    const Matrix transform = pending.back().second * Matrix(node.mTransformation);
    pending.pop_back();
    for (const unsigned index : std::span(node.mMeshes, node.mNumMeshes)) {
      AddMesh(*scene->mMeshes[index], transform, mesh);
      if (std::max(mesh.corners.size(), mesh.vertices.size()) > kMostCorners) {
        return MeshError(0, "with its instances, the mesh is over the limit of 1 GiB");
      }
    }
    for (const aiNode* child : std::span(node.mChildren, node.mNumChildren)) {
      pending.emplace_back(child, transform);
    }
  }
  return mesh;
}

}  // namespace spindrift::client

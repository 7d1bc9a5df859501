#include "client/mesh/assimp_scene.h"

#include <cstring>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <assimp/DefaultIOSystem.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include "client/mesh/gltf_buffers.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

// Routes every file that Assimp opens through the FileFinder.
class FinderIoSystem final : public Assimp::DefaultIOSystem {
 public:
  explicit FinderIoSystem(const FileFinder& find) : find_(WatchForPending(find, is_pending_)) {}

  // Whether Assimp has asked for a file that a remote caller has yet to answer for.
  bool is_pending() const { return is_pending_; }

  bool Exists(const char* path) const override {
    const auto found = find_(path);
    return found.ok() && DefaultIOSystem::Exists(found->c_str());
  }
  Assimp::IOStream* Open(const char* path, const char* mode) override {
    const auto found = find_(path);
    return found.ok() ? DefaultIOSystem::Open(found->c_str(), mode) : nullptr;
  }

 private:
  // Set by `find_`.
  bool is_pending_ = false;
  const FileFinder find_;
};

// An FBX file states its unit, in centimetres, and its axes. glTF is always in metres with y up.
Matrix ToSceneAxes(const aiScene& scene) {
  Matrix matrix;
  const aiMetadata* metadata = scene.mMetaData;
  if (metadata == nullptr || !metadata->HasKey("UnitScaleFactor")) return matrix;
  double centimetres = 1;
  if (float single = 0; metadata->Get("UnitScaleFactor", single)) centimetres = single;
  metadata->Get("UnitScaleFactor", centimetres);
  constexpr const char* kAxes[] = {"CoordAxis", "UpAxis", "FrontAxis"};
  for (int32_t row = 0; row < 3; ++row) {
    int32_t axis = row;
    int32_t sign = 1;
    metadata->Get(kAxes[row], axis);
    metadata->Get(std::string(kAxes[row]) + "Sign", sign);
    for (int32_t column = 0; column < 3; ++column) {
      matrix[row][column] = column == axis ? sign * centimetres / 100 : 0;
    }
  }
  return matrix;
}

void AddFaces(const aiMesh& source, bool mirrored, PolygonMesh& mesh) {
  const auto first = static_cast<uint32_t>(mesh.vertices.size() - source.mNumVertices);
  for (unsigned i = 0; source.HasVertexColors(0) && i < source.mNumVertices; ++i) {
    mesh.colours.resize(first + i, {1, 1, 1});
    mesh.colours.push_back(
        {source.mColors[0][i].r, source.mColors[0][i].g, source.mColors[0][i].b});
  }
  for (const aiFace& face : std::span(source.mFaces, source.mNumFaces)) {
    for (unsigned i = 0; i < face.mNumIndices; ++i) {
      // A mirrored copy would otherwise be inside out.
      const unsigned vertex = face.mIndices[mirrored ? face.mNumIndices - 1 - i : i];
      if (source.HasTextureCoords(0)) {
        mesh.uvs.resize(mesh.corners.size());
        mesh.uvs.push_back(
            {source.mTextureCoords[0][vertex].x, source.mTextureCoords[0][vertex].y});
      }
      mesh.corners.push_back(first + vertex);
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

absl::StatusOr<const aiScene*> Import(const std::string& path, std::string bytes,
                                      const FileFinder& find, bool with_animations,
                                      Assimp::Importer& importer) {
  auto owned_files = std::make_unique<FinderIoSystem>(find);
  const FinderIoSystem& files = *owned_files;
  importer.SetIOHandler(owned_files.release());
  for (const char* unused : {AI_CONFIG_IMPORT_FBX_READ_CAMERAS, AI_CONFIG_IMPORT_FBX_READ_LIGHTS,
                             AI_CONFIG_IMPORT_FBX_READ_MATERIALS}) {
    importer.SetPropertyBool(unused, false);
  }
  importer.SetPropertyBool(AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, with_animations);
  // The file is read by its path if possible, so that Assimp finds the files that it refers to.
  constexpr unsigned kSteps = aiProcess_ValidateDataStructure;
  const aiScene* scene =
      PadGlb(bytes) ? importer.ReadFileFromMemory(bytes.data(), bytes.size(), kSteps, "glb")
                    : importer.ReadFile(path, kSteps);
  if (scene == nullptr && files.is_pending()) {
    // Assimp stops at the first buffer that it cannot open. Asking for all of them here saves a
    // round trip for each of the others.
    const std::string folder = path.substr(0, path.find_last_of("/\\") + 1);
    for (const std::string& buffer : GltfBufferPaths(bytes)) find(folder + buffer).IgnoreError();
  }
  if (scene == nullptr || scene->mRootNode == nullptr) {
    return MeshError(0,
                     std::string("the file is damaged or cut short: ") + importer.GetErrorString());
  }
  return scene;
}

absl::StatusOr<Clip> FindClip(const aiScene& scene, const std::string& name) {
  std::vector<std::string> names;
  for (const aiAnimation* animation : std::span(scene.mAnimations, scene.mNumAnimations)) {
    names.emplace_back(animation->mName.C_Str());
  }
  if (names.empty()) return MeshError(0, "the file has no animation");
  auto index = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
  if (index == names.size() && (!absl::SimpleAtoi(name, &index) || index >= names.size())) {
    return MeshError(0, "the file has no animation \"" + name +
                            "\"; give an index from 0, or one of \"" +
                            absl::StrJoin(names, "\", \"") + "\"");
  }
  return Clip(*scene.mAnimations[index]);
}

Pose::Pose(const aiScene& scene, const Clip* clip, double seconds)
    : scene_(scene), clip_(clip), seconds_(seconds) {
  const Matrix axes = ToSceneAxes(scene);
  for (std::vector<PosedNode> pending = {{scene.mRootNode, axes, axes}}; !pending.empty();) {
    PosedNode posed_node = pending.back();
    pending.pop_back();
    const aiNode& node = *posed_node.node;
    posed_node.modelled *= Matrix(node.mTransformation);
    posed_node.posed *=
        clip != nullptr ? clip->TransformOf(node, seconds) : Matrix(node.mTransformation);
    nodes_.push_back(posed_node);
    by_name_.emplace(node.mName.C_Str(), posed_node.posed);
    for (const aiNode* child : std::span(node.mChildren, node.mNumChildren)) {
      pending.push_back({child, posed_node.modelled, posed_node.posed});
    }
  }
}

absl::Status Pose::Add(const PosedNode& posed_node, const aiMesh& source, bool is_skinned,
                       PolygonMesh& mesh) const {
  // Instancing can make a small file stand for more than an asset may hold.
  constexpr size_t kMaxCorners = 200'000'000;
  for (const Vector& point : VerticesOf(posed_node, source, is_skinned))
    mesh.vertices.push_back({point.x, point.y, point.z});
  AddFaces(source, posed_node.modelled.Determinant() < 0, mesh);
  if (std::max(mesh.corners.size(), mesh.vertices.size()) <= kMaxCorners) return absl::OkStatus();
  return MeshError(0, "with its instances, the mesh is over the limit of 1 GiB");
}

absl::StatusOr<PolygonMesh> Pose::Flatten() const {
  PolygonMesh mesh;
  for (const PosedNode& posed_node : nodes_) {
    for (const unsigned index : std::span(posed_node.node->mMeshes, posed_node.node->mNumMeshes))
      RETURN_IF_ERROR(Add(posed_node, *scene_.mMeshes[index], clip_ != nullptr, mesh));
  }
  if (!mesh.colours.empty()) mesh.colours.resize(mesh.vertices.size(), {1, 1, 1});
  if (!mesh.uvs.empty()) mesh.uvs.resize(mesh.corners.size());
  return mesh;
}

std::vector<Pose::Vector> Pose::Morphed(const aiNode& node, const aiMesh& source) const {
  std::vector<Vector> points(source.mVertices, source.mVertices + source.mNumVertices);
  const std::vector<double> weights =
      clip_ != nullptr ? clip_->WeightsOf(node, source, seconds_) : std::vector<double>();
  for (size_t target = 0; target < weights.size(); ++target) {
    const aiAnimMesh& morph = *source.mAnimMeshes[target];
    if (weights[target] == 0 || !morph.HasPositions() || morph.mNumVertices != points.size())
      continue;
    for (size_t i = 0; i < points.size(); ++i) {
      points[i] += (Vector(morph.mVertices[i]) - Vector(source.mVertices[i])) * weights[target];
    }
  }
  return points;
}

// This is linear blend skinning. A vertex that no bone influences moves with its node.
std::vector<Pose::Vector> Pose::VerticesOf(const PosedNode& posed_node, const aiMesh& source,
                                           bool is_skinned) const {
  std::vector<Vector> points = Morphed(*posed_node.node, source);
  std::vector<Vector> sums(points.size());
  std::vector<double> weights(points.size());
  for (const aiBone* bone : std::span(source.mBones, is_skinned ? source.mNumBones : 0)) {
    const auto joint = by_name_.find(bone->mName.C_Str());
    if (joint == by_name_.end()) continue;
    const Matrix transform = joint->second * Matrix(bone->mOffsetMatrix);
    for (const aiVertexWeight& influence : std::span(bone->mWeights, bone->mNumWeights)) {
      sums[influence.mVertexId] +=
          transform * points[influence.mVertexId] * double{influence.mWeight};
      weights[influence.mVertexId] += influence.mWeight;
    }
  }
  for (size_t i = 0; i < points.size(); ++i)
    points[i] = weights[i] > 0 ? sums[i] / weights[i] : posed_node.posed * points[i];
  return points;
}

}  // namespace spindrift::client

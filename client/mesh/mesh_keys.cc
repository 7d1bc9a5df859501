#include "client/mesh/mesh_keys.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "client/mesh/assimp_reader.h"
#include "client/mesh/usd_reader.h"
#include "client/output/file_pattern.h"
#include "proto/files/file.h"
#include "proto/rpc/protocol.h"
#include "proto/rpc/status.h"
#include "proto/scene/timeline.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

// A file that is missing is the sequence's end, unless one of this many after it is there.
constexpr int kLongestGap = 100;

template <class T>
absl::StatusOr<T> Named(const fs::path& path, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return wire::Prefixed(path.string(), result.status());
}

absl::Status CheckTopology(const PolygonMesh& first, const PolygonMesh& later, const fs::path& path,
                           int32_t frame) {
  const bool counts_agree = later.vertices.size() == first.vertices.size() &&
                            later.face_ends.size() == first.face_ends.size();
  if (counts_agree && later.corners == first.corners && later.face_ends == first.face_ends)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s: the topology changes at frame %d, %s; only the vertices may move", path.string(), frame,
      counts_agree ? "where the faces join other vertices"
                   : absl::StrFormat("from %d vertices and %d faces to %d and %d",
                                     first.vertices.size(), first.face_ends.size(),
                                     later.vertices.size(), later.face_ends.size())));
}

absl::Status ReadSequence(const v1::Scene& scene, const v1::MeshShape& shape,
                          const fs::path& folder, const FileFinder& find, bool with_looks,
                          UseKey use) {
  const FilePattern pattern(shape.files());
  if (!pattern.has_frame())
    return absl::InvalidArgumentError("files needs a place for the number, as in limb.####.obj");
  const int32_t number = shape.has_first() ? shape.first() : scene.start_frame();
  const auto path_of = [&](int key) { return folder / pattern.Path(number + key, ""); };
  const auto exists = [&](int key) {
    const absl::StatusOr<fs::path> found = find(path_of(key));
    std::error_code error;
    return found.ok() && fs::exists(*found, error);
  };
  if (!exists(0)) {
    return absl::InvalidArgumentError(
        path_of(0).string() +
        " is missing; if the files start at another number, give that as \"first\"");
  }
  ASSIGN_OR_RETURN(const PolygonMesh first, ReadPolygons(path_of(0), find));
  ASSIGN_OR_RETURN(const Triangulation cut,
                   Named(path_of(0), Triangulation::Make(first, with_looks)));
  RETURN_IF_ERROR(use(cut.mesh()));
  int key = 1;
  for (; key <= scene.frames() && exists(key); ++key) {
    ASSIGN_OR_RETURN(const PolygonMesh later, ReadPolygons(path_of(key), find));
    RETURN_IF_ERROR(CheckTopology(first, later, path_of(key), scene.start_frame() + key));
    ASSIGN_OR_RETURN(const v1::TriangleMesh vertices,
                     Named(path_of(key), cut.Later(later.vertices)));
    RETURN_IF_ERROR(use(vertices));
  }
  for (int gap = 1; gap <= kLongestGap && key < scene.frames(); ++gap) {
    if (!exists(key + gap)) continue;
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is missing, for frame %d, though later files are there",
                        path_of(key).string(), scene.start_frame() + key));
  }
  // `find` learns of the files before and after the shot too, so that no output replaces them.
  while (exists(key)) ++key;
  for (key = -1; exists(key);) --key;
  return absl::OkStatus();
}

absl::Status ReadAnimation(const v1::Scene& scene, const v1::MeshShape& shape, const fs::path& path,
                           const FileFinder& find, bool with_looks, UseKey use) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension != ".gltf" && extension != ".glb" && extension != ".fbx") {
    return absl::InvalidArgumentError(
        "only glTF and FBX files have animations; for numbered files, use \"files\"");
  }
  ASSIGN_OR_RETURN(const fs::path found, find(path));
  ASSIGN_OR_RETURN(std::string bytes, wire::ReadFile(found, wire::kMaxAssetBytes));
  ASSIGN_OR_RETURN(const Animation animation,
                   Named(path, Animation::Open(path, std::move(bytes), shape.animation(), find)));
  ASSIGN_OR_RETURN(const PolygonMesh first, Named(path, animation.At(0)));
  ASSIGN_OR_RETURN(const Triangulation cut, Named(path, Triangulation::Make(first, with_looks)));
  RETURN_IF_ERROR(use(cut.mesh()));
  const double apart = wire::FrameSeconds(scene);
  const bool loops = shape.loop() && animation.seconds() > 0;
  for (int key = 1; key <= scene.frames() && (loops || (key - 1) * apart < animation.seconds());
       ++key) {
    ASSIGN_OR_RETURN(const PolygonMesh later,
                     Named(path, animation.At(loops ? std::fmod(key * apart, animation.seconds())
                                                    : key * apart)));
    ASSIGN_OR_RETURN(const v1::TriangleMesh vertices, Named(path, cut.Later(later.vertices)));
    RETURN_IF_ERROR(use(vertices));
  }
  return absl::OkStatus();
}

absl::Status ReadStage(const v1::Scene& scene, const v1::MeshShape& shape, const fs::path& path,
                       const FileFinder& find, UseKey use) {
  if (shape.has_animation() || shape.has_loop())
    return absl::InvalidArgumentError(
        R"(a USD file plays by itself, and takes no "animation" or "loop")");
  // A stage can name any file, which OpenUSD would open without asking the finder.
  if (find(path).value_or("") != path) {
    return absl::InvalidArgumentError(path.string() +
                                      ": a server reads no USD; run the scene with the spindrift "
                                      "command, or use Mesh.from_usd in Python");
  }
  ASSIGN_OR_RETURN(const UsdMesh mesh,
                   Named(path, ReadUsd(path, shape.prim(), scene.fps(),
                                       shape.has_first() ? shape.first() : scene.start_frame(),
                                       scene.frames() + 1)));
  // So that it knows of every file that was read.
  for (const std::string& layer : mesh.layers) find(layer).IgnoreError();
  ASSIGN_OR_RETURN(const Triangulation cut, Named(path, Triangulation::Make(mesh.first, false)));
  RETURN_IF_ERROR(use(cut.mesh()));
  for (const std::vector<Point>& later : mesh.later) {
    ASSIGN_OR_RETURN(const v1::TriangleMesh vertices, Named(path, cut.Later(later)));
    RETURN_IF_ERROR(use(vertices));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadMeshKeys(const v1::Scene& scene, const v1::MeshShape& shape,
                          const fs::path& folder, const FileFinder& find, bool with_looks,
                          UseKey use) {
  if (shape.has_files() && (shape.has_file() || shape.has_animation())) {
    return absl::InvalidArgumentError(R"("files" takes the place of "file" and "animation")");
  }
  if (IsUsd(shape.file())) return ReadStage(scene, shape, folder / shape.file(), find, use);
  if (shape.has_prim()) return absl::InvalidArgumentError(R"("prim" is only for a USD file)");
  if (shape.has_first() && !shape.has_files())
    return absl::InvalidArgumentError(R"("first" is only for "files" or USD)");
  if (shape.has_loop() && !shape.has_animation())
    return absl::InvalidArgumentError(R"("loop" is only for an "animation")");
  if (shape.has_files()) return ReadSequence(scene, shape, folder, find, with_looks, use);
  if (shape.has_animation())
    return ReadAnimation(scene, shape, folder / shape.file(), find, with_looks, use);
  std::error_code error;
  if (FilePattern(shape.file()).has_frame() &&
      !fs::exists(find(folder / shape.file()).value_or(""), error)) {
    return absl::InvalidArgumentError(shape.file() +
                                      " is missing; for a file at each frame, use \"files\"");
  }
  ASSIGN_OR_RETURN(const v1::TriangleMesh mesh, ReadMesh(folder / shape.file(), find, with_looks));
  return use(mesh);
}

}  // namespace spindrift::client

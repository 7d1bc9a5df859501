#include "client/mesh/usd_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "client/cache/bytes.h"
#include "client/process/child_process.h"
#include "proto/rpc/protocol.h"
#include "usd_script.h"

namespace spindrift::client {
namespace {

constexpr const char* kPythonVariable = "SPINDRIFT_USD_PYTHON";
// The script's exit codes.
constexpr int kBadInput = 2, kNoOpenUsd = 3;

absl::StatusOr<UsdMesh> Unpack(const std::string& bytes) {
  ByteReader in(bytes);
  const auto [faces, corners, vertices, keys] = in.Little<std::array<uint64_t, 4>>();
  const size_t end_of_keys = 32 + 4 * (faces + corners) + sizeof(Point) * vertices * keys;
  if (keys == 0 || bytes.size() < end_of_keys)
    return MeshError(0, "its vertices times its frames are over the limit of 200 million");
  UsdMesh mesh{.layers = absl::StrSplit(bytes.substr(end_of_keys), '\0', absl::SkipEmpty())};
  for (size_t face = 0, end = 0; face < faces; ++face)
    mesh.first.face_ends.push_back(end += in.Little<uint32_t>());
  for (size_t i = 0; i < corners; ++i) mesh.first.corners.push_back(in.Little<uint32_t>());
  for (size_t key = 0; key < keys; ++key) {
    std::vector<Point>& points = key == 0 ? mesh.first.vertices : mesh.later.emplace_back();
    for (size_t i = 0; i < vertices; ++i) points.push_back(in.Little<Point>());
  }
  return mesh;
}

}  // namespace

bool IsUsd(const std::filesystem::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return extension == ".usd" || extension == ".usda" || extension == ".usdc" ||
         extension == ".usdz";
}

absl::StatusOr<UsdMesh> ReadUsd(const std::filesystem::path& path, const std::string& prim,
                                double fps, int32_t first_frame, int32_t frames) {
  const char* chosen = std::getenv(kPythonVariable);
  const std::string python = chosen != nullptr ? chosen : "python3";
  absl::Status lacks_usd =
      MeshError(0, absl::StrFormat("USD is read by a Python that has OpenUSD and NumPy, and %s is "
                                   "none; install them, or name one in %s",
                                   python, kPythonVariable));
  const auto child =
      ChildProcess::Start({python, "-c", kUsdScript, path, prim, absl::StrFormat("%.17g", fps),
                           std::to_string(first_frame), std::to_string(frames)});
  if (!child.ok()) return lacks_usd;
  constexpr size_t kMaxBytes = wire::kMaxKeyedVertices * sizeof(Point);
  ASSIGN_OR_RETURN(const std::string output, (*child)->ReadRest(kMaxBytes));
  const int code = (*child)->Wait();
  if (code == 0 || output.size() == kMaxBytes) return Unpack(output);
  if (code == kNoOpenUsd) return lacks_usd;
  return MeshError(0, code == kBadInput
                          ? output
                          : absl::StrFormat("OpenUSD gave up on it, with exit code %d", code));
}

}  // namespace spindrift::client

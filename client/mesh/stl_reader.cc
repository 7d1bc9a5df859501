// STL, binary or text.
#include <cstring>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/mesh/polygon_mesh.h"
#include "client/text/decoding.h"

namespace spindrift::client {
namespace {

constexpr size_t kHeaderBytes = 84;
constexpr size_t kTriangleBytes = 50;

// Looks at the start of the file, and ignores case and zero bytes.
bool HasSolidKeyword(const std::string& bytes) {
  constexpr size_t kSearchedBytes = 4096;
  std::string start = absl::AsciiStrToLower(bytes.substr(0, kSearchedBytes));
  std::erase(start, '\0');
  return start.find("solid") != std::string::npos;
}

void AddCorner(PolygonMesh& mesh, const Point& point) {
  mesh.corners.push_back(static_cast<uint32_t>(mesh.vertices.size()));
  mesh.vertices.push_back(point);
}

absl::StatusOr<PolygonMesh> ReadBinary(const std::string& bytes, uint32_t count) {
  if (bytes.size() < kHeaderBytes) return MeshError(0, "the file is cut short in its header");
  const size_t present = (bytes.size() - kHeaderBytes) / kTriangleBytes;
  if (present < count) {
    return MeshError(0, absl::StrCat("the file is cut short: it has ", present, " of its ", count,
                                     " triangles"));
  }
  PolygonMesh mesh;
  for (size_t i = 0; i < count; ++i) {
    // The normal comes first.
    float values[4][3];
    std::memcpy(values, &bytes[kHeaderBytes + i * kTriangleBytes], sizeof values);
    for (int n = 1; n < 4; ++n) AddCorner(mesh, {values[n][0], values[n][1], values[n][2]});
    mesh.EndFace();
  }
  return mesh;
}

absl::StatusOr<PolygonMesh> ReadText(std::string text) {
  absl::AsciiStrToLower(&text);
  PolygonMesh mesh;
  WordReader words(text);
  bool ended = false;
  for (std::string_view word = words.Next(); !word.empty(); word = words.Next()) {
    if (word == "solid" || word == "endsolid") {
      ended = word == "endsolid";
      words.SkipLine();
    } else if (word == "endloop") {
      mesh.EndFace();
    } else if (word == "vertex") {
      Point point = {};
      for (double& coordinate : point) {
        word = words.Next();
        if (word.empty()) return MeshError(words.line(), "the file is cut short in a vertex");
        const std::optional<double> number = ParseNumber(word);
        if (!number) return MeshError(words.line(), Quoted(word) + " is not a number");
        coordinate = *number;
      }
      AddCorner(mesh, point);
    }
  }
  if (!ended) return MeshError(words.line(), "the file is cut short: it has no endsolid");
  return mesh;
}

}  // namespace

absl::StatusOr<PolygonMesh> ReadStl(std::string bytes) {
  uint32_t count = 0;
  if (bytes.size() >= kHeaderBytes)
    std::memcpy(&count, &bytes[kHeaderBytes - sizeof count], sizeof count);
  if (bytes.size() == kHeaderBytes + count * kTriangleBytes) return ReadBinary(bytes, count);
  absl::StatusOr<std::string> text = DecodeText(bytes);
  // Binary files often start with "solid" too, but their count of triangles has a zero byte.
  if (text.ok() && HasSolidKeyword(*text) && text->find('\0') >= kHeaderBytes)
    return ReadText(*std::move(text));
  absl::StatusOr<PolygonMesh> mesh = ReadBinary(bytes, count);
  // For text in an encoding that is not read, that is the cause to give, and not a short file.
  if (!mesh.ok() && !text.ok() && HasSolidKeyword(bytes)) return text.status();
  return mesh;
}

}  // namespace spindrift::client

// Wavefront OBJ. Only `v`, `vt` and `f` statements matter, so no other file is opened.
#include <algorithm>
#include <charconv>

#include <absl/strings/str_cat.h>

#include "client/mesh/polygon_mesh.h"
#include "client/text/decoding.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

class ObjReader {
 public:
  // `is_last` says that the file ends within this statement, with no line end.
  absl::Status Statement(std::string_view text, int line, bool is_last) {
    WordReader words(text.substr(0, text.find('#')));
    const std::string_view keyword = words.Next();
    if (keyword == "v") return Vertex(words, line);
    if (keyword == "vt") uvs_.push_back({NextOrZero(words), NextOrZero(words)});
    if (keyword == "f") return Face(words, line, is_last);
    return absl::OkStatus();
  }

  absl::StatusOr<PolygonMesh> Finish() {
    if (highest_ > std::ssize(mesh_.vertices)) {
      return MeshError(highest_line_, absl::StrCat("a face uses vertex ", highest_,
                                                   ", and the file has ", mesh_.vertices.size()));
    }
    if (!mesh_.colours.empty()) mesh_.colours.resize(mesh_.vertices.size(), kWhite);
    for (size_t corner = 0; corner < uv_numbers_.size() && !uvs_.empty(); ++corner) {
      const size_t number = uv_numbers_[corner];
      mesh_.uvs.push_back(number < uvs_.size() ? uvs_[number] : std::array<float, 2>{});
    }
    return std::move(mesh_);
  }

 private:
  static constexpr std::array<float, 3> kWhite = {1, 1, 1};

  static float NextOrZero(WordReader& words) {
    return static_cast<float>(ParseNumber(words.Next()).value_or(0));
  }

  // Returns the corner's UV index, from zero. A missing or invalid index gives one that is out of
  // range.
  size_t UvNumber(std::string_view corner) const {
    int32_t number = 0;
    if (const size_t slash = corner.find('/'); slash != std::string::npos) {
      std::from_chars(corner.begin() + slash + 1, corner.end(), number);
    }
    return static_cast<size_t>(number < 0 ? std::ssize(uvs_) + number : number - 1);
  }

  absl::Status Vertex(WordReader& words, int line) {
    for (double& coordinate : mesh_.vertices.emplace_back()) {
      const std::string_view word = words.Next();
      if (word.empty())
        return MeshError(line, "a vertex needs three numbers; is the file cut short?");
      const std::optional<double> number = ParseNumber(word);
      if (!number) return MeshError(line, Quoted(word) + " is not a number");
      coordinate = *number;
    }
    // Three more numbers are a colour. A single one is a weight, which is ignored.
    const float red = NextOrZero(words);
    const float green = NextOrZero(words);
    if (const std::optional<double> blue = ParseNumber(words.Next())) {
      mesh_.colours.resize(mesh_.vertices.size(), kWhite);
      mesh_.colours.back() = {red, green, static_cast<float>(*blue)};
    }
    return absl::OkStatus();
  }

  absl::Status Face(WordReader& words, int line, bool is_last) {
    int corners = 0;
    std::string_view first;
    std::string_view last;
    for (std::string_view word = words.Next(); !word.empty(); word = words.Next(), ++corners) {
      const std::string_view digits = word.substr(0, word.find('/'));
      int32_t number = 0;
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
      // Negative numbers count back from the latest vertex.
      const int64_t vertex = number < 0 ? std::ssize(mesh_.vertices) + 1 + number : number;
      if (error != std::errc() || end != digits.end() || vertex < 1) {
        return MeshError(line, Quoted(word) + " is not the number of a vertex");
      }
      if (vertex > highest_) std::tie(highest_, highest_line_) = std::pair(vertex, line);
      mesh_.corners.push_back(static_cast<uint32_t>(vertex - 1));
      uv_numbers_.push_back(UvNumber(word));
      (corners == 0 ? first : last) = word;
    }
    mesh_.EndFace();
    // The format has no end marker, so an unfinished last face is the only sign of truncation.
    if (is_last && (corners < 3 || last.ends_with('/') != first.ends_with('/') ||
                    std::ranges::count(last, '/') != std::ranges::count(first, '/'))) {
      return MeshError(line, "the file is cut short in the middle of a face");
    }
    return absl::OkStatus();
  }

  PolygonMesh mesh_;
  std::vector<std::array<float, 2>> uvs_;
  std::vector<size_t> uv_numbers_;
  int64_t highest_ = 0;
  int highest_line_ = 0;
};

}  // namespace

absl::StatusOr<PolygonMesh> ReadObj(std::string bytes) {
  ASSIGN_OR_RETURN(std::string text, DecodeText(std::move(bytes)));
  ObjReader reader;
  int line = 1;
  for (size_t start = 0, from = 0, continued = 0; from < text.size();) {
    const size_t end = std::min(text.find('\n', from), text.size());
    const std::string_view piece = std::string_view(text).substr(from, end - from);
    const size_t last = piece.find_last_not_of(" \t");
    const size_t piece_start = std::exchange(from, end + 1);
    // Only `v` and `f` can be continued. Others may end in a Windows folder and its backslash.
    const std::string_view keyword =
        WordReader(std::string_view(text).substr(start, end - start)).Next();
    if (last != std::string::npos && piece[last] == '\\' && from < text.size() &&
        (keyword == "v" || keyword == "f") && piece.find('#') == std::string::npos) {
      text[piece_start + last] = ' ';
      ++continued;
      continue;
    }
    RETURN_IF_ERROR(reader.Statement(std::string_view(text).substr(start, end - start), line,
                                     end == text.size()));
    line += 1 + static_cast<int>(std::exchange(continued, 0));
    start = from;
  }
  return reader.Finish();
}

}  // namespace spindrift::client

// PLY, as text or binary in either byte order.
#include <algorithm>
#include <cmath>
#include <cstring>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/mesh/polygon_mesh.h"
#include "client/text/decoding.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

// The format line is the second of the header, unless an exporter has put comments before it.
constexpr size_t kFormatLineWithinBytes = 4096;

struct NumberType {
  std::string_view name, sized_name;
  size_t bytes;
  double (*read)(const char*);
};

template <class T>
constexpr NumberType TypeOf(std::string_view name, std::string_view sized_name) {
  return {name, sized_name, sizeof(T), [](const char* bytes) {
            T value;
            std::memcpy(&value, bytes, sizeof value);
            return static_cast<double>(value);
          }};
}

constexpr NumberType kTypes[] = {
    TypeOf<int8_t>("char", "int8"),    TypeOf<uint8_t>("uchar", "uint8"),
    TypeOf<int16_t>("short", "int16"), TypeOf<uint16_t>("ushort", "uint16"),
    TypeOf<int32_t>("int", "int32"),   TypeOf<uint32_t>("uint", "uint32"),
    TypeOf<float>("float", "float32"), TypeOf<double>("double", "float64")};

struct Property {
  std::string name;
  const NumberType* type = nullptr;
  // It is null unless the property is a list.
  const NumberType* count_type = nullptr;
};

struct Element {
  std::string name;
  int64_t count;
  std::vector<Property> properties;
};

struct Header {
  std::string format;
  std::vector<Element> elements;
  int lines = 0;
};

absl::StatusOr<const NumberType*> FindType(std::string_view name, int line) {
  for (const NumberType& type : kTypes) {
    if (name == type.name || name == type.sized_name) return &type;
  }
  return MeshError(line, Quoted(name) + " is not a PLY type");
}

absl::StatusOr<Property> ReadProperty(WordReader& words) {
  Property property;
  std::string_view type = words.Next();
  if (type == "list") {
    ASSIGN_OR_RETURN(property.count_type, FindType(words.Next(), words.line()));
    type = words.Next();
  }
  ASSIGN_OR_RETURN(property.type, FindType(type, words.line()));
  property.name = words.Next();
  return property;
}

absl::StatusOr<Header> ReadHeader(const std::string& text) {
  Header header;
  WordReader words(text);
  for (std::string_view word = words.Next(); !word.empty(); words.SkipLine(), word = words.Next()) {
    if (word == "format") {
      header.format = words.Next();
    } else if (word == "element") {
      const std::string name(words.Next());
      const double count = ParseNumber(words.Next()).value_or(-1);
      if (!(count >= 0 && count <= INT32_MAX)) return MeshError(words.line(), "expected a count");
      header.elements.push_back({name, static_cast<int64_t>(count)});
    } else if (word == "property" && !header.elements.empty()) {
      ASSIGN_OR_RETURN(header.elements.back().properties.emplace_back(), ReadProperty(words));
    }
  }
  header.lines = words.line();
  if (header.format != "ascii" && header.format != "binary_little_endian" &&
      header.format != "binary_big_endian") {
    return MeshError(0, Quoted(header.format) + " is not a PLY format");
  }
  return header;
}

class DataReader {
 public:
  DataReader(std::string_view bytes, const Header& header)
      : bytes_(bytes),
        words_(bytes, header.lines + 1),
        is_text_(header.format == "ascii"),
        big_endian_(header.format == "binary_big_endian") {}

  // If there is no number, returns zero and records the error.
  double Next(const NumberType& type) {
    if (is_text_) {
      const std::string_view word = words_.Next();
      const std::optional<double> number = ParseNumber(word);
      if (!number) Fail(word.empty() ? "the file is cut short" : Quoted(word) + " is not a number");
      return number.value_or(0);
    }
    if (bytes_.size() < type.bytes) {
      Fail("the file is cut short");
      return 0;
    }
    char value[8];
    std::memcpy(value, bytes_.data(), type.bytes);
    bytes_.remove_prefix(type.bytes);
    if (big_endian_) std::reverse(value, value + type.bytes);
    return type.read(value);
  }

  // Reads a whole number in [0, limit).
  uint32_t NextBelow(const NumberType& type, int64_t limit, const char* what) {
    const double number = Next(type);
    if (number >= 0 && number < static_cast<double>(limit) && number == std::trunc(number)) {
      return static_cast<uint32_t>(number);
    }
    Fail(absl::StrCat(number, " is not ", what));
    return 0;
  }

  void Fail(const std::string& problem) {
    if (ok()) problem_ = problem;
  }
  bool ok() const { return problem_.empty(); }
  absl::Status Error(const Element& element, int64_t row) const {
    return MeshError(
        is_text_ ? words_.line() : 0,
        absl::StrCat(problem_, ", at ", element.name, " ", row + 1, " of ", element.count));
  }

 private:
  std::string_view bytes_;
  WordReader words_;
  bool is_text_, big_endian_;
  std::string problem_;
};

bool ListsCorners(const Property& property) {
  return property.count_type != nullptr && property.name.starts_with("vertex_ind");
}

// Where one property's values go: into a coordinate, into a list of values, or nowhere.
struct Destination {
  std::optional<int> axis;
  std::vector<double>* values = nullptr;
};

std::vector<Destination> DestinationsOf(const Element& element, PolygonMesh& mesh) {
  std::vector<Destination> all(element.properties.size());
  for (size_t i = 0; i < all.size() && element.name == "vertex"; ++i) {
    const auto& [name, type, count_type] = element.properties[i];
    if (count_type != nullptr) continue;
    if (name == "x" || name == "y" || name == "z") {
      all[i].axis = name[0] - 'x';
    } else if (!mesh.properties.contains(name)) {
      all[i].values = &mesh.properties[name];
      mesh.declared.push_back({name, !type->sized_name.starts_with("float")});
    }
  }
  return all;
}

void ReadRow(DataReader& data, const Element& element, const Destination* destination,
             int64_t vertex_count, PolygonMesh& mesh) {
  if (element.name == "vertex") mesh.vertices.emplace_back();
  for (const Property& property : element.properties) {
    const auto [axis, values] = *destination++;
    if (property.count_type == nullptr) {
      const double value = data.Next(*property.type);
      if (axis) mesh.vertices.back()[*axis] = value;
      if (values != nullptr) values->push_back(value);
      continue;
    }
    const bool is_face = element.name == "face" && ListsCorners(property);
    const bool is_uvs = element.name == "face" && property.name == "texcoord";
    const uint32_t count = data.NextBelow(*property.count_type, INT32_MAX, "the length of a list");
    for (uint32_t i = 0; i < count && data.ok(); ++i) {
      if (is_face) {
        mesh.corners.push_back(data.NextBelow(*property.type, vertex_count, "one of the vertices"));
      } else {
        const auto value = static_cast<float>(data.Next(*property.type));
        if (is_uvs) (i % 2 == 0 ? mesh.uvs.emplace_back() : mesh.uvs.back())[i % 2] = value;
      }
    }
    if (is_face) mesh.EndFace();
  }
}

// Takes colours and UVs from the vertex properties, under the names that exporters use.
void FindColoursAndUvs(const Element& vertices, PolygonMesh& mesh) {
  const auto find = [&](const std::string& name) {
    const auto found = mesh.properties.find(name);
    return found != mesh.properties.end() && found->second.size() == mesh.vertices.size()
               ? found->second.data()
               : nullptr;
  };
  const double* channels[] = {find("red"), find("green"), find("blue")};
  if (std::ranges::count(channels, nullptr) == 0) {
    const auto red = std::ranges::find(vertices.properties, "red", &Property::name);
    const size_t bytes = red != vertices.properties.end() ? red->type->bytes : 4;
    const double full = bytes == 1 ? 255 : bytes == 2 ? 65535 : 1;
    mesh.colours.resize(mesh.vertices.size());
    for (size_t i = 0; i < 3 * mesh.vertices.size(); ++i)
      mesh.colours[i / 3][i % 3] = static_cast<float>(channels[i % 3][i / 3] / full);
  }
  if (mesh.uvs.size() != mesh.corners.size()) mesh.uvs.clear();
  for (const auto& [across, up] : {std::pair("s", "t"), {"u", "v"}, {"texture_u", "texture_v"}}) {
    const double* u = find(across);
    const double* v = find(up);
    if (!mesh.uvs.empty() || u == nullptr || v == nullptr) continue;
    for (const uint32_t vertex : mesh.corners)
      mesh.uvs.push_back({static_cast<float>(u[vertex]), static_cast<float>(v[vertex])});
  }
}

absl::StatusOr<int64_t> CountVertices(const Header& header) {
  if (std::ranges::count(header.elements, "vertex", &Element::name) > 1)
    return MeshError(0, "the file declares its vertices twice");
  const auto vertices = std::ranges::find(header.elements, "vertex", &Element::name);
  for (const char* axis : {"x", "y", "z"}) {
    if (vertices == header.elements.end() ||
        std::ranges::count(vertices->properties, axis, &Property::name) == 0) {
      return MeshError(0, "the file has no vertices with x, y and z");
    }
  }
  return vertices->count;
}

}  // namespace

absl::StatusOr<PolygonMesh> ReadPly(std::string bytes) {
  if (bytes.substr(0, kFormatLineWithinBytes).find("format binary") == std::string::npos) {
    ASSIGN_OR_RETURN(bytes, DecodeText(std::move(bytes)));
  }
  const size_t start = bytes.starts_with(kUtf8ByteOrderMark) ? kUtf8ByteOrderMark.size() : 0;
  if (WordReader(std::string_view(bytes).substr(start)).Next() != "ply")
    return MeshError(0, "this is not a PLY file");
  const size_t mark = bytes.find("\nend_header");
  const size_t end = mark == std::string::npos ? mark : bytes.find('\n', mark + 1);
  if (end == std::string::npos) return MeshError(0, "the file is cut short in its header");
  ASSIGN_OR_RETURN(const Header header, ReadHeader(bytes.substr(0, end)));
  ASSIGN_OR_RETURN(const int64_t vertex_count, CountVertices(header));

  PolygonMesh mesh;
  DataReader data(std::string_view(bytes).substr(end + 1), header);
  for (const Element& element : header.elements) {
    if (element.name == "face" && element.count > 0 &&
        std::ranges::none_of(element.properties, ListsCorners))
      return MeshError(0, "its faces have no list named vertex_indices");
    const std::vector<Destination> destinations = DestinationsOf(element, mesh);
    // A row takes at least one byte for each property, which bounds what a false count can reserve.
    const size_t rows = std::min<size_t>(element.count, bytes.size() / (destinations.size() + 1));
    if (element.name == "vertex") mesh.vertices.reserve(rows);
    for (const Destination& destination : destinations) {
      if (destination.values != nullptr) destination.values->reserve(rows);
    }
    for (int64_t row = 0; row < element.count && !element.properties.empty(); ++row) {
      ReadRow(data, element, destinations.data(), vertex_count, mesh);
      if (!data.ok()) return data.Error(element, row);
    }
  }
  FindColoursAndUvs(*std::ranges::find(header.elements, "vertex", &Element::name), mesh);
  for (const absl::string_view line : absl::StrSplit(absl::string_view(bytes.data(), end), '\n')) {
    if (absl::string_view rest = line; absl::ConsumePrefix(&rest, "comment "))
      mesh.comments.emplace_back(absl::StripAsciiWhitespace(rest));
  }
  return mesh;
}

}  // namespace spindrift::client

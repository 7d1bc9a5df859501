#include "client/output/ply_writer.h"

#include <absl/strings/str_cat.h>

#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

// Every property is four bytes.
struct Property {
  std::string declaration;
  const char* first = nullptr;
  int64_t stride = 0;
  // PLY has no 64-bit integer, so one keeps its low 31 bits.
  uint32_t mask = ~0U;
};

void AddColumn(const v1::Column& column, const std::string& prefix, std::vector<Property>& into) {
  const int64_t stride = wire::BytesPerParticle(column);
  const char* type = column.type() == v1::Column::FLOAT32 ? "float " : "int ";
  for (int i = 0; i < column.components(); ++i) {
    const std::string axis = i < 4 ? std::string(1, "xyzw"[i]) : absl::StrCat(i);
    into.push_back({type + (column.components() == 1 ? column.name() : prefix + axis),
                    column.values().data() + i * (stride / column.components()), stride,
                    column.type() == v1::Column::INT64 ? 0x7FFFFFFFU : ~0U});
  }
}

std::vector<Property> PropertiesOf(const Frame& frame) {
  const v1::Column* position = frame.Find("position");
  const v1::Column* velocity = frame.Find("velocity");
  const v1::Column* id = frame.Find("id");
  if (position == nullptr || velocity == nullptr || id == nullptr) {
    return {{"float x"},  {"float y"},  {"float z"}, {"float vx"},
            {"float vy"}, {"float vz"}, {"int id"}};
  }
  std::vector<Property> properties;
  AddColumn(*position, "", properties);
  AddColumn(*velocity, "v", properties);
  AddColumn(*id, "", properties);
  for (const v1::Column& column : frame.columns) {
    if (&column != position && &column != velocity && &column != id) {
      AddColumn(
          column,
          column.components() == 4 && column.name() == "orientation" ? "q" : column.name() + "_",
          properties);
    }
  }
  return properties;
}

constexpr const char* kHead = "ply\nformat binary_little_endian 1.0\nelement vertex ";

class Faces {
 public:
  // `number_of` gives a vertex's row in the file.
  template <class NumberOf>
  void Add(const Surface& surface, const NumberOf& number_of) {
    for (const Surface::Face& face : surface.faces) {
      const int corners = face[3] < 0 ? 3 : 4;
      bytes_ += static_cast<char>(corners);
      for (int i = 0; i < corners; ++i) {
        const auto number = static_cast<int32_t>(number_of(face[i]));
        bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
      }
    }
    count_ += surface.faces.size();
    declaration_ =
        absl::StrCat("element face ", count_, "\nproperty list uchar int vertex_indices\n");
  }

  // Empty before the first Add.
  const std::string& declaration() const { return declaration_; }
  const std::string& bytes() const { return bytes_; }

 private:
  size_t count_ = 0;
  std::string declaration_, bytes_;
};

Faces FacesAmong(const Frame& frame, std::span<const uint32_t> particles,
                 std::span<const Surface> surfaces) {
  Faces faces;
  const std::vector<int64_t> ids = frame.Values<int64_t>(surfaces.empty() ? "" : "id");
  for (const Surface& surface : surfaces) {
    if (!surface.of_particles) continue;
    faces.Add(surface, [&](int32_t vertex) {
      return std::ranges::lower_bound(particles, surface.ids[vertex], {},
                                      [&](uint32_t i) { return ids[i]; }) -
             particles.begin();
    });
  }
  return faces;
}

}  // namespace

absl::Status WriteSurfacePly(std::span<const Surface> surfaces, wire::AtomicFile& file) {
  Faces faces;
  faces.Add({}, [](int32_t vertex) { return vertex; });
  std::string rows;
  size_t count = 0;
  for (const Surface& surface : surfaces) {
    faces.Add(surface, [&](int32_t vertex) { return count + vertex; });
    count += surface.vertices.size();
    for (const std::array<float, 3>& vertex : surface.vertices) {
      rows.append(reinterpret_cast<const char*>(&vertex), sizeof vertex);
      rows.append(reinterpret_cast<const char*>(&surface.object), sizeof surface.object);
    }
  }
  return file.Write(absl::StrCat(
      kHead, count, "\nproperty float x\nproperty float y\nproperty float z\nproperty int object\n",
      faces.declaration(), "end_header\n", rows, faces.bytes()));
}

absl::Status WritePly(const Frame& frame, std::span<const uint32_t> particles,
                      std::span<const Surface> surfaces, wire::AtomicFile& file) {
  const std::vector<Property> properties = PropertiesOf(frame);
  if (!particles.empty() && properties[0].first == nullptr) {
    return absl::DataLossError("the server sent a frame without positions, velocities or ids");
  }
  std::string bytes = absl::StrCat(kHead, particles.size(), "\n");
  for (const Property& property : properties) {
    absl::StrAppend(&bytes, "property ", property.declaration, "\n");
  }
  const Faces faces = FacesAmong(frame, particles, surfaces);
  RETURN_IF_ERROR(file.Write(bytes + faces.declaration() + "end_header\n"));

  constexpr size_t kRowsAtOnce = 1 << 14;
  while (!particles.empty()) {
    const std::span<const uint32_t> rows = particles.first(std::min(kRowsAtOnce, particles.size()));
    particles = particles.subspan(rows.size());
    bytes.resize(rows.size() * properties.size() * sizeof(uint32_t));
    char* next = bytes.data();
    for (const uint32_t particle : rows) {
      for (const Property& property : properties) {
        uint32_t word = 0;
        std::memcpy(&word, property.first + particle * property.stride, sizeof word);
        word &= property.mask;
        std::memcpy(std::exchange(next, next + sizeof word), &word, sizeof word);
      }
    }
    RETURN_IF_ERROR(file.Write(bytes));
  }
  return file.Write(faces.bytes());
}

}  // namespace spindrift::client

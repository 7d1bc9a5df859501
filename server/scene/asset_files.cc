#include "server/scene/asset_files.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace spindrift::server {
namespace {

constexpr const char* kPlyStart = "ply\nformat binary_little_endian 1.0\nelement vertex ";

template <class T>
void Append(const T& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::string ToPly(const IndexedMesh& mesh) {
  std::string bytes = absl::StrFormat(
      "%s%d\nproperty double x\nproperty double y\nproperty double z\n%selement face %d\n"
      "property list uchar int vertex_indices\n%send_header\n",
      kPlyStart, mesh.vertices.size(),
      mesh.colours.empty() ? "" : "property float red\nproperty float green\nproperty float blue\n",
      mesh.faces.size(), mesh.uvs.empty() ? "" : "property list uchar float texcoord\n");
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    Append(mesh.vertices[i], bytes);
    if (!mesh.colours.empty()) Append(mesh.colours[i], bytes);
  }
  for (size_t i = 0; i < mesh.faces.size(); ++i) {
    bytes += '\3';
    Append(mesh.faces[i], bytes);
    if (mesh.uvs.empty()) continue;
    bytes += '\6';
    for (size_t corner = 3 * i; corner < 3 * i + 3; ++corner)
      Append(std::array{mesh.uvs[corner].x, mesh.uvs[corner].y}, bytes);
  }
  return bytes;
}

std::string ToPly(const v1::ParticleList& list) {
  using Numbers = google::protobuf::RepeatedField<double>;
  const int count = list.positions_size() / 3;
  std::string bytes = absl::StrCat(kPlyStart, count, "\n");
  std::vector<const Numbers*> columns;
  const auto declare = [&](const Numbers& values, const std::string& name,
                           const std::string& prefix) {
    if (values.empty() && &values != &list.positions()) return;
    columns.push_back(&values);
    if (count > 0 && values.size() == count)
      return absl::StrAppend(&bytes, "property double ", name, "\n");
    for (const char* axis : {"x", "y", "z"})
      absl::StrAppend(&bytes, "property double ", prefix, axis, "\n");
  };
  declare(list.positions(), "", "");
  declare(list.velocities(), "", "v");
  declare(list.lifetimes(), "lifetime", "");
  for (const auto& attribute : list.attributes())
    declare(attribute.values(), attribute.name(), attribute.name() + "_");
  bytes += "end_header\n";
  for (int i = 0; i < count; ++i) {
    for (const Numbers* values : columns) {
      const int each = values->size() / count;
      for (int part = 0; part < each; ++part) Append((*values)[i * each + part], bytes);
    }
  }
  return bytes;
}

std::string ToNpy(const v1::FloatArray& array) {
  std::string header = absl::StrFormat("{'descr': '<f4', 'fortran_order': False, 'shape': (%s), }",
                                       absl::StrJoin(array.size(), ", "));
  // The values start at a multiple of 64 bytes.
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  std::string bytes("\x93NUMPY\1\0", 8);
  Append(static_cast<uint16_t>(header.size()), bytes);
  return bytes.append(header).append(reinterpret_cast<const char*>(array.values().data()),
                                     array.values().size() * sizeof(float));
}

}  // namespace spindrift::server

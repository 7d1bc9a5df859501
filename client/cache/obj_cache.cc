// Wavefront OBJ: positions, colours, normals and faces, with an `o` for each object.
#include "client/cache/attribute_names.h"
#include "client/cache/format.h"

namespace spindrift::client {
namespace {

void WriteThree(std::span<const float> values, size_t row, ByteWriter& out) {
  for (const float value : values.subspan(3 * row, 3)) {
    out.Text(" ");
    out.Decimal(value);
  }
}

// The object's vertices are numbered from `first`.
void WriteObject(const PointCloud& cloud, const std::string& name, size_t first, ByteWriter& out) {
  const std::span<const float> positions = cloud.Values<float>("position", 3);
  const std::span<const float> colours = cloud.Values<float>("colour", 3);
  const std::span<const float> normals = cloud.Values<float>("normal", 3);
  out.Text("o " + name + "\n");
  for (size_t i = 0; i < cloud.count; ++i) {
    out.Text("v");
    WriteThree(positions, i, out);
    if (!colours.empty()) WriteThree(colours, i, out);
    out.Text("\n");
  }
  for (size_t i = 0; i < normals.size() / 3; ++i) {
    out.Text("vn");
    WriteThree(normals, i, out);
    out.Text("\n");
  }
  for (const PointCloud::Face& face : cloud.faces) {
    out.Text("f");
    for (const int32_t corner : std::span(face).first(PointCloud::CornersOf(face))) {
      out.Text(" ");
      out.Decimal(first + corner);
      if (normals.empty()) continue;
      out.Text("//");
      out.Decimal(first + corner);
    }
    out.Text("\n");
  }
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): every writer has this type.
void WriteObj(PointCloud cloud, double /*frame*/, const CacheContext& context, ByteWriter& out) {
  if (!context.origin.empty()) out.Text("# " + context.origin + "\n");
  Identifiers names;
  if (context.shot.objects.empty()) return WriteObject(cloud, names.Allocate(context.name), 1, out);
  size_t next = 1;
  const std::vector<PointCloud> parts = context.shot.Split(cloud);
  for (size_t i = 0; i < parts.size(); ++i) {
    WriteObject(parts[i], names.Allocate(context.shot.objects[i].name),
                std::exchange(next, next + parts[i].count), out);
  }
}

}  // namespace spindrift::client

// USD as text. Each frame is a stage of its own with one time sample, and also a value clip of the
// root layer. The root and the manifest declare the same attributes without values, since a value
// there would hide the clips'.
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/cache/attribute_names.h"
#include "client/cache/format.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

enum class Layer { kFrame, kRoot, kManifest };

struct Attribute {
  std::string type;
  // The column's name is the USD attribute's name.
  Column values;
  bool is_per_vertex = false;
};

struct Prim {
  const char* type;
  std::vector<Attribute> attributes;
};

// Builds a prim by moving columns out of a point cloud and into USD attributes.
class PrimMaker {
 public:
  PrimMaker(const char* type, PointCloud cloud) : prim_{type}, cloud_(std::move(cloud)) {}

  void Add(const char* type, Column values, bool is_per_vertex = false) {
    prim_.attributes.push_back({type, std::move(values), is_per_vertex});
  }

  // Returns the attribute's float values, or null if there is no such column or it holds integers.
  std::vector<float>* Move(const char* column_name, int components, const char* type,
                           const char* name, bool is_per_vertex = false) {
    const auto found = std::ranges::find(cloud_.columns, column_name, &Column::name);
    if (found == cloud_.columns.end() || found->components != components ||
        found->is_float() == (std::string_view(type) == "int64"))
      return nullptr;
    Add(type, {name, components, std::move(found->values)}, is_per_vertex);
    cloud_.columns.erase(found);
    return std::get_if<std::vector<float>>(&prim_.attributes.back().values.values);
  }

  // The columns that have not been moved become primvars.
  Prim Finish(const std::array<float, 6>& extent) && {
    Add("float3", {"extent", 3, std::vector(extent.begin(), extent.end())});
    Move("colour", 3, "color3f", "primvars:displayColor", true);
    Identifiers names;
    for (const char* taken : {"displayColor", "displayOpacity", "st"}) names.Allocate(taken);
    if (std::vector<float>* uvs = Move("uv", 3, "texCoord2f", "primvars:st", true)) {
      for (size_t i = 0; i < 2 * cloud_.count; ++i) (*uvs)[i] = (*uvs)[i / 2 * 3 + i % 2];
      uvs->resize(2 * cloud_.count);
      prim_.attributes.back().values.components = 2;
    }
    for (Column& column : cloud_.columns) {
      const bool is_wide = std::holds_alternative<std::vector<int64_t>>(column.values);
      if (column.components > (is_wide ? 1 : 4)) continue;
      const std::string type =
          absl::StrCat(column.is_float() ? "float"
                       : is_wide         ? "int64"
                                         : "int",
                       column.components > 1 ? std::to_string(column.components) : "");
      column.name = "primvars:" + names.Allocate(column.name);
      Add(type.c_str(), std::move(column), true);
    }
    return std::move(prim_);
  }

 private:
  Prim prim_;
  PointCloud cloud_;
};

float MaxAbs(std::span<const float> values, float at_least) {
  for (const float value : values) at_least = std::max(at_least, std::abs(value));
  return at_least;
}

Prim PointsOf(PointCloud cloud) {
  const std::array<float, 6> extent = cloud.Bounds(MaxAbs(cloud.Values<float>("radius", 1), 0));
  PrimMaker maker("Points", std::move(cloud));
  maker.Move("position", 3, "point3f", "points");
  maker.Move("velocity", 3, "vector3f", "velocities");
  maker.Move("id", 1, "int64", "ids");
  maker.Move("normal", 3, "normal3f", "normals", true);
  if (std::vector<float>* widths = maker.Move("radius", 1, "float", "widths", true)) {
    for (float& width : *widths) width *= 2;
  }
  return std::move(maker).Finish(extent);
}

Prim MeshOf(PointCloud cloud) {
  const std::array<float, 6> extent = cloud.Bounds(0);
  std::vector<int32_t> counts;
  std::vector<int32_t> corners;
  for (const PointCloud::Face& face : cloud.faces) {
    counts.push_back(PointCloud::CornersOf(face));
    corners.insert(corners.end(), face.begin(), face.begin() + counts.back());
  }
  cloud.Remove("radius");
  PrimMaker maker("Mesh", std::move(cloud));
  maker.Add("int", {"faceVertexCounts", 1, std::move(counts)});
  maker.Add("int", {"faceVertexIndices", 1, std::move(corners)});
  maker.Move("position", 3, "point3f", "points");
  maker.Move("velocity", 3, "vector3f", "velocities");
  maker.Move("normal", 3, "normal3f", "normals", true);
  return std::move(maker).Finish(extent);
}

Prim InstancerOf(PointCloud cloud, const Shot::Object& object) {
  const float radius = std::sqrt(3.0F) * MaxAbs(object.instance.Values<float>("position", 3), 0) *
                       (object.is_scaled ? MaxAbs(cloud.Values<float>("scale", 3), 1) : 1);
  const std::array<float, 6> extent = cloud.Bounds(radius);
  const size_t count = cloud.count;
  cloud.Remove("radius");
  PrimMaker maker("PointInstancer", std::move(cloud));
  maker.Add("int", {"protoIndices", 1, std::vector<int32_t>(count)});
  maker.Move("position", 3, "point3f", "positions");
  maker.Move("velocity", 3, "vector3f", "velocities");
  maker.Move("id", 1, "int64", "ids");
  maker.Move("spin", 3, "vector3f", "angularVelocities");
  if (object.is_scaled) maker.Move("scale", 3, "float3", "scales");
  if (std::vector<float>* quaternions = maker.Move("orientation", 4, "quatf", "orientationsf")) {
    // USD puts a quaternion's real part first.
    for (auto quaternion = quaternions->begin(); quaternion != quaternions->end(); quaternion += 4)
      std::rotate(quaternion, quaternion + 3, quaternion + 4);
    // Applications whose OpenUSD lacks `orientationsf` read this half-precision attribute.
    maker.Add("quath", {"orientations", 4, *quaternions});
  }
  return std::move(maker).Finish(extent);
}

std::string Decimal(double value) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string AssetPath(const std::string& path) {
  const std::string relative = path.starts_with("../") ? path : "./" + path;
  if (path.find('@') == std::string::npos) return "@" + relative + "@";
  return "@@@" + absl::StrReplaceAll(relative, {{"@@@", "\\@@@"}}) + "@@@";
}

void WriteArray(const Column& column, ByteWriter& out) {
  const size_t width = column.components;
  const auto write = [&](const auto& all) {
    for (size_t i = 0; i < all.size(); i += width) {
      if (i > 0) out.Little(',');
      for (size_t part = 0; part < width; ++part) {
        if (width > 1) out.Little(part == 0 ? '(' : ',');
        out.Decimal(all[i + part]);
      }
      if (width > 1) out.Little(')');
    }
  };
  out.Text("[");
  std::visit(write, column.values);
  out.Text("]");
}

void WritePrototype(const Shot::Object& object, const std::string& name, ByteWriter& out) {
  out.Text("        rel prototypes = [</World/" + name + R"(/Prototypes/shape>]
        def Scope "Prototypes" {
            def Mesh "shape" {
                uniform token subdivisionScheme = "none"
)");
  for (const Attribute& attribute : MeshOf(object.instance).attributes) {
    out.Text("                " + attribute.type + "[] " + attribute.values.name + " = ");
    WriteArray(attribute.values, out);
    out.Text("\n");
  }
  out.Text("            }\n        }\n");
}

void WritePrim(PointCloud cloud, const Shot::Object& object, const std::string& name, Layer layer,
               double frame, ByteWriter& out) {
  const bool is_instanced = !object.is_mesh && object.instance.count > 0;
  const Prim prim = object.is_mesh ? MeshOf(std::move(cloud))
                    : is_instanced ? InstancerOf(std::move(cloud), object)
                                   : PointsOf(std::move(cloud));
  out.Text(absl::StrCat("    def ", prim.type, " \"", name, "\" (customData = {string name = \"",
                        absl::CEscape(object.name), "\"}) {\n"));
  for (const Attribute& attribute : prim.attributes) {
    const std::string declaration = "        " + attribute.type + "[] " + attribute.values.name;
    out.Text(declaration + (attribute.is_per_vertex ? " (interpolation = \"vertex\")\n" : "\n"));
    if (layer != Layer::kFrame) continue;
    out.Text(declaration + ".timeSamples = {" + Decimal(frame) + ": ");
    WriteArray(attribute.values, out);
    out.Text("}\n");
  }
  if (layer != Layer::kManifest && object.is_mesh)
    out.Text("        uniform token subdivisionScheme = \"none\"\n");
  if (layer != Layer::kManifest && is_instanced) WritePrototype(object, name, out);
  out.Text("    }\n");
}

// `clips` is extra metadata for the World prim.
void WriteLayer(const PointCloud& cloud, const CacheContext& context, Layer layer, double first,
                double last, const std::string& clips, ByteWriter& out) {
  const std::string fps = Decimal(context.shot.fps);
  out.Text(absl::StrCat("#usda 1.0\n(\n    defaultPrim = \"World\"\n    upAxis = \"",
                        context.space.is_z_up ? "Z" : "Y",
                        "\"\n    metersPerUnit = ", Decimal(context.space.unit_metres),
                        "\n    framesPerSecond = ", fps, "\n    timeCodesPerSecond = ", fps, "\n"));
  if (layer != Layer::kManifest) {
    out.Text("    startTimeCode = " + Decimal(first) + "\n    endTimeCode = " + Decimal(last) +
             "\n");
  }
  out.Text(")\n\ndef Xform \"World\" (\n    kind = \"component\"\n" + clips + ") {\n");
  Identifiers names;
  if (context.shot.objects.empty()) {
    WritePrim(cloud, {0, context.name, cloud.is_mesh}, names.Allocate(context.name), layer, first,
              out);
  }
  std::vector<PointCloud> parts = context.shot.Split(cloud);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Shot::Object& object = context.shot.objects[i];
    PointCloud& part = parts[i];
    part.Remove("object");
    WritePrim(std::move(part), object, names.Allocate(object.name), layer, first, out);
  }
  out.Text("}\n");
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): every writer has this type.
void WriteUsd(PointCloud cloud, double frame, const CacheContext& context, ByteWriter& out) {
  WriteLayer(cloud, context, Layer::kFrame, frame, frame, "", out);
  if (!context.origin.empty()) out.Text("# " + context.origin + "\n");
}

// The clips are listed, because a template cannot name negative frames, gaps or every pattern.
absl::Status WriteUsdRoot(const CacheIndex& index) {
  const std::string manifest = ".manifest" + index.extension;
  const double first = index.entries.front().frame;
  const double last = index.entries.back().frame;
  std::string paths;
  std::string active;
  std::string times;
  for (size_t i = 0; i < index.entries.size(); ++i) {
    const char* comma = i == 0 ? "" : ", ";
    const std::string frame = Decimal(index.entries[i].frame);
    absl::StrAppend(&paths, comma, AssetPath(index.entries[i].path));
    absl::StrAppend(&active, comma, "(", frame, ", ", i, ")");
    absl::StrAppend(&times, comma, "(", frame, ", ", frame, ")");
  }
  const std::string clips = absl::StrCat(
      "    clips = {\n        dictionary default = {\n            string primPath = \"/World\"",
      "\n            asset manifestAssetPath = ", AssetPath(index.context.name + manifest),
      "\n            asset[] assetPaths = [", paths, "]\n            double2[] active = [", active,
      "]\n            double2[] times = [", times, "]\n        }\n    }\n");
  RETURN_IF_ERROR(index.write(manifest, [&](ByteWriter& out) {
    WriteLayer(index.schema, index.context, Layer::kManifest, first, last, "", out);
  }));
  return index.write(index.suffix, [&](ByteWriter& out) {
    WriteLayer(index.schema, index.context, Layer::kRoot, first, last, clips, out);
  });
}

}  // namespace spindrift::client

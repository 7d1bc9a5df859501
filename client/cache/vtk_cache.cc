// VTK's XML PolyData, with its arrays appended raw, and the collection that gives ParaView the
// times.
#include <absl/strings/str_cat.h>

#include "client/cache/attribute_names.h"
#include "client/cache/format.h"

namespace spindrift::client {
namespace {

struct Cells {
  void Add(std::span<const int32_t> points) {
    connectivity.insert(connectivity.end(), points.begin(), points.end());
    ends.push_back(static_cast<int32_t>(connectivity.size()));
  }

  std::vector<int32_t> connectivity, ends;
};

class Arrays {
 public:
  // Returns the XML element that declares the array. `values` must outlive this object.
  template <class T>
  std::string Add(const std::string& name, int components, const std::vector<T>& values) {
    const char* type = std::is_same_v<T, float> ? "Float32" : sizeof(T) == 4 ? "Int32" : "Int64";
    blocks_.emplace_back(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    return absl::StrCat("<DataArray type=\"", type, "\" Name=\"", XmlEscaped(name),
                        "\" NumberOfComponents=\"", components, R"(" format="appended" offset=")",
                        std::exchange(end_, end_ + sizeof(uint64_t) + blocks_.back().size()),
                        "\"/>\n");
  }
  std::string Add(const Column& column) {
    return std::visit([&](const auto& all) { return Add(column.name, column.components, all); },
                      column.values);
  }
  std::string Add(const Cells& cells) {
    const std::string first = Add("connectivity", 1, cells.connectivity);
    return first + Add("offsets", 1, cells.ends);
  }

  void Append(ByteWriter& out) const {
    for (const std::string_view block : blocks_) {
      out.Little<uint64_t>(block.size());
      out.Text(block);
    }
  }

 private:
  std::vector<std::string_view> blocks_;
  size_t end_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): every writer has this type.
void WriteVtp(PointCloud cloud, double /*frame*/, const CacheContext& context, ByteWriter& out) {
  Cells polygons;
  std::vector<bool> is_in_face(cloud.count);
  for (const PointCloud::Face& face : cloud.faces)
    polygons.Add(std::span(face).first(PointCloud::CornersOf(face)));
  for (const int32_t point : polygons.connectivity) is_in_face[point] = true;
  // ParaView draws only points that are in a cell.
  Cells lone;
  for (int32_t i = 0; i < static_cast<int64_t>(cloud.count); ++i) {
    if (!is_in_face[i]) lone.Add({&i, 1});
  }
  out.Text("<?xml version=\"1.0\"?>\n");
  if (!context.origin.empty()) out.Text("<!-- " + context.origin + " -->\n");
  out.Text(absl::StrCat(
      R"(<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">)"
      "\n<PolyData>\n<Piece NumberOfPoints=\"",
      cloud.count, "\" NumberOfVerts=\"", lone.ends.size(),
      R"(" NumberOfLines="0" NumberOfStrips="0" NumberOfPolys=")", polygons.ends.size(),
      "\">\n<PointData", cloud.Find("velocity") != nullptr ? R"( Vectors="velocity")" : "",
      cloud.Find("normal") != nullptr ? R"( Normals="normal")" : "", ">\n"));
  Arrays arrays;
  for (const Column& column : std::span(cloud.columns).subspan(1)) out.Text(arrays.Add(column));
  out.Text("</PointData>\n<Points>\n" + arrays.Add(cloud.columns[0]));
  out.Text("</Points>\n<Verts>\n" + arrays.Add(lone));
  out.Text("</Verts>\n<Polys>\n" + arrays.Add(polygons));
  out.Text("</Polys>\n</Piece>\n</PolyData>\n<AppendedData encoding=\"raw\">\n_");
  arrays.Append(out);
  out.Text("\n</AppendedData>\n</VTKFile>\n");
}

absl::Status WritePvd(const CacheIndex& index) {
  return index.write(index.suffix, [&](ByteWriter& out) {
    out.Text(R"(<?xml version="1.0"?>
<VTKFile type="Collection" version="0.1">
<Collection>
)");
    for (const CacheIndex::Entry& entry : index.entries) {
      out.Text("<DataSet timestep=\"");
      out.Decimal(entry.frame / index.context.shot.fps);
      out.Text(R"(" part="0" file=")" + XmlEscaped(entry.path) + "\"/>\n");
    }
    out.Text("</Collection>\n</VTKFile>\n");
  });
}

}  // namespace spindrift::client

// Meshes from other projects. They are not in this repository, and the tests skip without them.
#include <fstream>
#include <sstream>
#include <utility>

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "client/mesh/mesh_file.h"
#include "gpu/geometry/mesh.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

struct MeshIndexRow {
  std::string file;
  int triangles;
  Bounds bounds;
  bool closed;
};

class PublicMeshes : public testing::Test {
 protected:
  void SetUp() override {
    std::ifstream index(folder / "index.tsv");
    if (!index) GTEST_SKIP() << "no meshes in " << folder;
    std::string line;
    for (std::getline(index, line); std::getline(index, line);) {
      const std::vector<std::string> cells = absl::StrSplit(line, '\t');
      Bounds b;
      std::istringstream(cells[5] + " " + cells[6]) >> b.min.x >> b.min.y >> b.min.z >> b.max.x >>
          b.max.y >> b.max.z;
      rows.push_back({cells[0], std::stoi(cells[4]), b, cells[7] == "yes"});
    }
    ASSERT_FALSE(rows.empty());
  }

  IndexedMesh Load(const std::string& file) const {
    const v1::TriangleMesh source = Must(client::ReadMesh(folder / file));
    IndexedMesh mesh;
    for (int i = 0; i < source.vertices_size(); i += 3) {
      mesh.vertices.push_back({source.vertices(i), source.vertices(i + 1), source.vertices(i + 2)});
    }
    mesh.faces.resize(source.triangles_size() / 3);
    std::memcpy(mesh.faces.data(), source.triangles().data(),
                source.triangles_size() * sizeof(int32_t));
    return mesh;
  }

  const fs::path folder = kSourceRoot / "../shared/meshes";
  std::vector<MeshIndexRow> rows;
};

TEST_F(PublicMeshes, LoadAsTheirIndexSays) {
  for (const MeshIndexRow& row : rows) {
    SCOPED_TRACE(row.file);
    const IndexedMesh source = Load(row.file);
    EXPECT_EQ(source.faces.size(), row.triangles);
    const Mesh mesh(source);
    const double tolerance = 1e-5 * Largest(Max(Abs(row.bounds.min), Abs(row.bounds.max)));
    EXPECT_LT(Length(mesh.bounds().min - row.bounds.min), tolerance);
    EXPECT_LT(Length(mesh.bounds().max - row.bounds.max), tolerance);
    EXPECT_TRUE(mesh.has_inside() || !row.closed);
  }
}

TEST_F(PublicMeshes, HaveTheirTrueAreaWhereFacesAreConcave) {
  for (const auto& [file, expected] :
       {std::pair("wallhole.obj", 721.42), {"concave_polygon.obj", 0.2455}}) {
    const Mesh mesh(Load(file));
    double area = 0;
    for (const Triangle& triangle : mesh.triangles()) area += Length(triangle.Normal()) / 2;
    EXPECT_NEAR(area / expected, 1, 3e-4) << file;
  }
}

struct Throw {
  // How often a particle's path from one frame to the next crossed the mesh.
  int crossings = 0;
  std::vector<Vec3d> last_velocities;
};

// Reads the frames directly, because sorting all their columns, as Simulate does, takes longer than
// simulating them.
Throw SimulateThrow(const client::SceneFile& scene, const Mesh& mesh) {
  const client::Client& client = SharedClient();
  const client::SessionOwner session(client, Must(client.Create(scene)).id());
  Must(client.Run(session.id()));
  v1::StreamFramesRequest request;
  request.set_session(session.id());
  const auto stream = client.Frames(request);
  Throw result;
  std::vector<Vec3d> before;
  std::vector<Vec3f> velocities;
  while (const std::optional<client::Frame> frame = Must(stream->Next())) {
    const auto ids = frame->Values<int64_t>("id");
    const auto positions = frame->Values<Vec3f>("position");
    const bool is_first = before.empty();
    before.resize(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      const Vec3d now = Cast<double>(positions[i]);
      const Vec3d from = std::exchange(before.at(ids[i]), now);
      if (!is_first && mesh.bvh().FirstCrossed(from, now) >= 0) ++result.crossings;
    }
    velocities = frame->Values<Vec3f>("velocity");
  }
  for (const Vec3f& velocity : velocities) result.last_velocities.push_back(Cast<double>(velocity));
  return result;
}

// A sheet of water is thrown at each mesh, scaled to a metre, along its thinnest axis.
TEST_F(PublicMeshes, AreNeverCrossedByWater) {
  const auto list = [](const Vec3d& v) {
    return absl::StrFormat("[%.17g, %.17g, %.17g]", v.x, v.y, v.z);
  };
  for (const MeshIndexRow& row : rows) {
    SCOPED_TRACE(row.file);
    const double scale = 1 / Largest(row.bounds.size());
    const Vec3d shift = row.bounds.centre() * -scale;
    IndexedMesh placed = Load(row.file);
    for (Vec3d& vertex : placed.vertices) vertex = vertex * scale + shift;
    const Mesh mesh(placed);
    const Vec3d size = mesh.bounds().size();
    const Vec3d axis = Axis(size.x == Smallest(size) ? 0 : size.y == Smallest(size) ? 1 : 2);
    const Vec3d centre = axis * (Smallest(size) / 2 + 0.1);
    const Vec3d half = Vec3d{0.5, 0.5, 0.5} - axis * 0.44;
    const auto [crossings, velocities] = SimulateThrow(
        SceneFrom(absl::StrFormat("{frames: 160, fps: 400, spacing: 0.03, gravity: [0, 0, 0], "
                                  "objects: [{name: a, fluid: {}, "
                                  "velocity: %s, shape: {box: {min: %s, max: %s}}}], colliders: "
                                  "[{shape: {mesh: {file: '%s'}}, "
                                  "transform: {scale: %.17g, translate: %s}}]}",
                                  list(axis * -3), list(centre - half), list(centre + half),
                                  (folder / row.file).string(), scale, list(shift))),
        mesh);
    EXPECT_EQ(crossings, 0);
    EXPECT_GT(Dot(Mean(velocities), axis), -2.95) << "the water never met the mesh";
    EXPECT_LT(RootMeanSquare(velocities), 3) << "the water gained energy";
  }
}

}  // namespace
}  // namespace spindrift::test

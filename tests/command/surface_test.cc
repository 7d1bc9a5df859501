// Tests --surface and `spindrift mesh`.
#include "client/cache/format.h"
#include "tests/command/run_fixture.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using client::PointCloud;
using testing::ElementsAre;

class Surfaces : public InFolderWithScene {
 protected:
  Surfaces() {
    folder.Write("mixed.yaml", R"(frames: 3
spacing: 0.025
gravity: [0, 0, 0]
attributes: [{name: heat, initial: "3", objects: [oil]}]
objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.2, 0.2, 0.2]}}, fluid: {}, velocity: [1, 0, 0]}
  - {name: sand, shape: {box: {min: [1, 0, 0], max: [1.1, 0.1, 0.1]}}, grains: {}}
  - {name: oil, shape: {box: {min: [2, 0, 0], max: [2.2, 0.2, 0.2]}}, fluid: {}}
  - {name: flag, shape: {sheet: {origin: [3, 0, 0], u: [0.1, 0, 0], v: [0, 0.1, 0]}}, cloth: {}}
  - {name: later, fluid: {}}
)");
  }

  PointCloud Read(const std::string& name) const {
    return Must(client::ReadCache(folder / name)).cloud;
  }
};

double VolumeOf(const PointCloud& mesh) {
  const std::span<const float> all = mesh.Values<float>("position", 3);
  double volume = 0;
  for (const PointCloud::Face& face : mesh.faces) {
    const auto at = [&](int n) {
      return Vec3d{all[3L * face[n]], all[3L * face[n] + 1], all[3L * face[n] + 2]};
    };
    volume += Dot(at(0), Cross(at(1), at(2))) / 6;
  }
  return volume;
}

TEST_F(Surfaces, PartitionsLeaveNoTrace) {
  Expect("spindrift run tank.yaml --frames 1,8 --surface one/#.obj", 0);
  Expect("spindrift run tank.yaml --frames 1,8 --surface five/#.obj --partitions 5 --simd-width 1",
         0);
  EXPECT_THAT(NamesIn("one"), ElementsAre("1.obj", "8.obj"));
  EXPECT_TRUE(AreSame(FilesIn(folder / "one"), FilesIn(folder / "five")));
  EXPECT_THAT(Contents(folder / "one/8.obj"), testing::HasSubstr("\nvn "));
}

TEST_F(Surfaces, FarmTasksMeshCachesAsTheRunWouldHave) {
  const std::string run = "spindrift run tank.yaml --set start_frame=-2 --set frames=6 ";
  Expect(run + "--out p.#.ply --out p.#.prt --up z", 0);
  Expect(
      run + "--surface run/m.#.usda --surface-smoothing 2 --surface-attributes density --samples 2",
      0);
  for (const std::string frames : {"1-3", "-2-0"})
    Expect(
        "spindrift mesh p.#.ply --out farm/m.#.usda --smoothing 2 --attributes density --samples 2 "
        "--frames " +
            frames,
        0);
  EXPECT_EQ(NamesIn("run").size(), 6 + 5 + 2);
  EXPECT_TRUE(AreSame(FilesIn(folder / "run"), FilesIn(folder / "farm")));
  Expect("spindrift mesh p.3.prt --out prt.ply", 0);
  Expect("spindrift mesh p.3.ply --out ply.ply", 0);
  EXPECT_TRUE(Read("prt.ply").faces == Read("ply.ply").faces);
}

TEST_F(Surfaces, LiquidsAreMeshedTogetherOrByObject) {
  Expect("spindrift run mixed.yaml --frames 2 --surface all.ply --surface-attributes heat", 0);
  const PointCloud all = Read("all.ply");
  EXPECT_NEAR(VolumeOf(all.OfObject(0)), 2 * 0.008, 2 * 0.008 * 0.06);
  const PointCloud flag = all.OfObject(3);
  EXPECT_EQ(flag.faces.size(), 16);
  EXPECT_NEAR(std::abs(flag.Values<float>("normal", 3)[2]), 1, 1e-4);
  EXPECT_THAT(Contents(folder / "all.ply"), testing::HasSubstr("float nx\n"));

  Expect(
      "spindrift run mixed.yaml --frames 2 --surface 'each/{object}.bgeo' --surface-attributes "
      "heat",
      0);
  EXPECT_THAT(NamesIn("each"), ElementsAre("flag.bgeo", "later.bgeo", "oil.bgeo", "water.bgeo"));
  EXPECT_EQ(Read("each/later.bgeo").count, 0);
  const PointCloud oil = Read("each/oil.bgeo"), water = Read("each/water.bgeo");
  EXPECT_THAT(oil.Find("heat")->As<float>(), testing::Each(testing::FloatNear(3, 1e-4)));
  EXPECT_NEAR(water.Values<float>("velocity", 3)[0], 1, 0.01);

  Expect(
      "spindrift run mixed.yaml --frames 1 --surface sand.ply --surface-objects sand --out p.ply",
      0);
  EXPECT_NEAR(Read("sand.ply").Bounds(0)[3], 1.1, 0.01);
  Expect("spindrift mesh p.ply --objects sand --out again.ply", 0);
  EXPECT_TRUE(Contents(folder / "again.ply") == Contents(folder / "sand.ply"));
  Expect("spindrift mesh p.ply --out 'usual/{object}.ply'", 0);
  EXPECT_THAT(NamesIn("usual"), ElementsAre("later.ply", "oil.ply", "water.ply"));
}

TEST_F(Surfaces, RadiusAndVoxelSizeAreTheUsers) {
  const std::string run = "spindrift run tank.yaml --frames 5 ";
  Expect(run + "--surface usual.ply", 0);
  Expect(run + "--surface fine.ply --surface-voxel-size 0.00625", 0);
  Expect(run + "--surface fat.ply --surface-radius 0.025", 0);
  EXPECT_NEAR(
      static_cast<double>(Read("fine.ply").count) / static_cast<double>(Read("usual.ply").count), 4,
      0.6);
  EXPECT_GT(VolumeOf(Read("fat.ply")), 1.5 * VolumeOf(Read("usual.ply")));
}

TEST_F(Surfaces, MovingCollidersCutItWhereTheyAreAtEachFrame) {
  // The pot is an open mesh with no floor, which slides over a plane and is then moved by an edit.
  folder.Write(
      "pot.obj",
      "v 0 -1 0\nv .2 -1 0\nv .2 -1 .2\nv 0 -1 .2\nv 0 1 0\nv .2 1 0\nv .2 1 .2\nv 0 1 .2\n"
      "f 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n");
  folder.Write("pot.yaml", R"(frames: 5
spacing: 0.02
objects: [{name: water, shape: {box: {min: [0, 0, 0], max: [0.2, 0.14, 0.2]}}, fluid: {}}]
colliders:
  - name: pot
    shape: {mesh: {file: pot.obj}}
    transform: {keys: [{frame: 1, translate: [0, 0, 0]}, {frame: 5, translate: [0.02, 0, 0]}]}
  - {shape: {plane: {}}}
edits: [{frame: 3, move: pot, to: [0, 0, 0.01], over: 2}]
)");
  Expect(
      "spindrift run pot.yaml --out p.#.ply --surface run/#.ply --surface-colliders pot,1 "
      "--surface-overlap 0.004",
      0);
  for (const auto& [name, x, z] :
       {std::tuple("run/1.ply", 0.0, 0.0), {"run/3.ply", 0.01, 0.0}, {"run/5.ply", 0.02, 0.01}}) {
    const auto bounds = Read(name).Bounds(0);
    EXPECT_NEAR(bounds[0], x - 0.004, 2e-4) << name;
    EXPECT_NEAR(bounds[1], -0.004, 2e-4) << name;
    EXPECT_NEAR(bounds[3], x + 0.204, 2e-4) << name;
    EXPECT_NEAR(bounds[5], z + 0.204, 2e-4) << name;
  }
  const std::string mesh = "spindrift mesh p.#.ply --scene pot.yaml --colliders ";
  Expect(mesh + "pot,1 --overlap 0.004 --out farm/#.ply", 0);
  EXPECT_TRUE(AreSame(FilesIn(folder / "run"), FilesIn(folder / "farm")));
  Expect(mesh + "all --out short/#.ply --set frames=4", 2, "the scene has frames 1 to 4, not 5");
  Expect(mesh + "cup --out m.#.ply", 2, "the scene has no collider \"cup\"");
  Expect("spindrift mesh p.#.ply --colliders pot --out m.#.ply", 2, "requires --scene");
}

TEST_F(Surfaces, OtherOptionsStartASequenceOver) {
  const std::string run =
      "spindrift run tank.yaml --set frames=3 --checkpoint saved --surface m.#.ply ";
  Expect(run, 0);
  const std::string before = Contents(folder / "m.1.ply");
  Expect(run + "--surface-smoothing 3", 0);
  EXPECT_FALSE(Contents(folder / "m.1.ply") == before);
}

TEST_F(Surfaces, MistakesAreNamed) {
  const std::string run =
      "spindrift run tank.yaml --set frames=100000 --frames 99999 --surface m.#.obj ";
  Expect(run + "--surface-attributes heat", 2, "no \"heat\"; they have position, velocity");
  Expect(run + "--surface-objects ice", 2, "no object \"ice\"");
  Expect(run + "--surface-voxel-size 1e-4", 2, "must be from 0.003125 to 0.05 m");
  Expect(run + "--surface-colliders 1", 2, "no collider \"1\"");
  Expect(run + "--surface-overlap 0.01", 2, "requires --surface-colliders");
  Expect(run + "--surface-colliders tank --surface-overlap 1", 2, "must be from 0 to 0.05 m");
  folder.Write("bare.ply",
               "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float "
               "y\nproperty float z\nend_header\n0 0 0\n");
  Expect("spindrift mesh bare.ply --out m.obj", 2, "bare.ply: the file does not say how large");
  Expect("spindrift mesh bare.ply --out m.prt --radius 1", 2, "must be .ply, .usda");
  Expect("spindrift mesh bare.ply --out m.ply --radius 1", 0);
  EXPECT_GT(Read("m.ply").faces.size(), 7);
  EXPECT_THAT(NamesIn("."), testing::Not(testing::Contains("m.obj")));
}

TEST(MeshParticles, AnUploadIsUsedUpAndAFrameMustBeThere) {
  const client::Client& client = SharedClient();
  v1::MeshParticlesRequest request;
  request.mutable_options()->set_radius(1);
  v1::ParticleChunk& particles = *request.mutable_particles();
  particles.set_particles(2);
  v1::Column& column = *particles.add_columns();
  column.set_name("position");
  column.set_type(v1::Column::FLOAT32);
  column.set_components(3);
  column.set_values(std::string(23, '\0'));
  EXPECT_THAT(client.Mesh(request).status().ToString(), testing::HasSubstr("wrong type or size"));
  column.set_values(std::string(24, '\0'));
  const client::ParticleMesh given = Must(client.Mesh(request));
  request.set_asset(Must(client.Upload(particles.SerializeAsString())));
  EXPECT_EQ(Must(client.Mesh(request)).triangles, given.triangles);
  EXPECT_THAT(client.Mesh(request).status().ToString(),
              testing::HasSubstr("has not been uploaded"));

  const client::SessionOwner session(
      client, Must(client.Create(Example("dam-break", {"spacing=0.1"}))).id());
  request.mutable_frame()->set_session(session.id());
  request.mutable_frame()->set_frame(5);
  EXPECT_THAT(client.Mesh(request).status().ToString(),
              testing::HasSubstr("still to be simulated"));
}

TEST_F(Surfaces, OneThatOutgrowsTheServerIsRefused) {
  const ServerProcess server("--memory 24MiB");
  Expect("spindrift run tank.yaml --frames 1 --out p.ply", 0);
  Expect("spindrift mesh p.ply --out m.ply --radius 0.001 --voxel-size 0.00025 --server " +
             server.address,
         2, "of memory, which the server cannot give it");
  Expect("spindrift mesh p.ply --out m.ply --server " + server.address, 0);
  EXPECT_THAT(server.HttpGet("/metrics"), testing::HasSubstr("kernel=\"surface.field\""));
}

}  // namespace
}  // namespace spindrift::test

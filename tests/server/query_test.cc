// Rays, sweeps and overlaps. The reference for distances is Bullet, in double precision.
#include <BulletCollision/NarrowPhaseCollision/btGjkEpaPenetrationDepthSolver.h>
#include <BulletCollision/NarrowPhaseCollision/btGjkPairDetector.h>
#include <BulletCollision/NarrowPhaseCollision/btPointCollector.h>
#include <btBulletCollisionCommon.h>

#include <random>
#include <span>

#include <absl/strings/str_format.h>
#include <google/protobuf/text_format.h>

#include "gpu/geometry/motion.h"
#include "tests/harness/rigid.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

class Queries : public testing::Test {
 protected:
  void Start(const client::SceneFile& scene) {
    session.emplace(client, Must(client.Create(scene)).id());
    Must(client.Run(session->id()));
    ReadFrames(client, session->id());
    request.set_session(session->id());
  }

  absl::StatusOr<v1::QueryResponse> Ask(const std::string& text) {
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request));
    request.set_session(session->id());
    return client.Query(request);
  }

  const client::Client& client = SharedClient();
  std::optional<client::SessionOwner> session;
  v1::QueryRequest request;
};

btVector3 ToBullet(const Vec3d& v) { return {v.x, v.y, v.z}; }

void Fill(const Vec3d& v, google::protobuf::RepeatedField<double>* values) {
  for (int axis = 0; axis < 3; ++axis) values->Add(v[axis]);
}

// Forty bodies of each of six shapes, ten metres apart and rotated at random.
class AgainstBullet : public Queries {
 protected:
  static constexpr int kEach = 40;
  // Bullet stops this far short of the true distance between two curved surfaces.
  static constexpr double kBulletsError = 1e-4;

  struct Posed {
    int shape;
    Vec3d degrees, position;

    btTransform transform() const {
      const Affine m = Rotation(degrees);
      return btTransform({m.x.x, m.y.x, m.z.x, m.x.y, m.y.y, m.z.y, m.x.z, m.y.z, m.z.z},
                         ToBullet(position));
    }
  };

  AgainstBullet() {
    std::string points;
    for (int i = 0; i < 30; ++i) {
      const Vec3d p = RandomVector(0.5);
      hull.addPoint(ToBullet(p));
      absl::StrAppendFormat(&points, "v %.17g %.17g %.17g\n%s", p.x, p.y, p.z,
                            i % 3 == 2 ? "f -1 -2 -3\n" : "");
    }
    for (btConvexShape* shape : std::span(shapes).subspan(2)) shape->setMargin(0);
    ends_hull.setMargin(0);
    const std::string texts[] = {
        "sphere: {radius: 0.4}",
        "capsule: {radius: 0.25, height: 0.7}",
        "box: {min: [-0.5, -0.3, -0.2], max: [0.5, 0.3, 0.2]}",
        "cylinder: {radius: 0.3, height: 0.8}",
        "cone: {radius: 0.4, height: 0.9}",
        "hull: {file: '" + std::string(folder.Write("gem.obj", points)) + "'}"};
    std::string objects;
    for (int shape = 0; shape < 6; ++shape) {
      absl::StrAppend(&objects, "{name: o", shape, ", rigid: {}, shape: {", texts[shape],
                      "}, copies: {list: [");
      for (int i = 0; i < kEach; ++i) {
        const auto [own, degrees, place] =
            bodies.emplace_back(Posed{shape, RandomVector(180), {10.0 * shape, 10.0 * i, 0}});
        absl::StrAppendFormat(&objects,
                              "{position: [%g, %g, 0], rotation: [%.17g, %.17g, %.17g]}, ", place.x,
                              place.y, degrees.x, degrees.y, degrees.z);
      }
      objects += "]}}, ";
    }
    const client::SceneFile file = SceneOf("frames: 1, objects: [", objects, "]");
    scene = file.scene();
    Start(file);
  }

  Vec3d RandomVector(double limit) {
    const auto one = [&] { return (static_cast<double>(random()) / 0x1p31 - 1) * limit; };
    return {one(), one(), one()};
  }

  template <class Message>
  void Put(const Posed& posed, Message& query) const {
    *query.mutable_shape() = scene.objects(posed.shape).shape();
    Fill(posed.degrees, query.mutable_transform()->mutable_rotate());
    Fill(posed.position, query.mutable_transform()->mutable_translate());
  }

  btPointCollector Closest(const Posed& a, const Posed& b) const {
    btVoronoiSimplexSolver simplex;
    btGjkEpaPenetrationDepthSolver depth;
    btGjkPairDetector::ClosestPointInput input;
    input.m_transformA = a.transform();
    input.m_transformB = b.transform();
    btPointCollector result;
    btGjkPairDetector(shapes[a.shape], shapes[b.shape], &simplex, &depth)
        .getClosestPoints(input, result, nullptr);
    return result;
  }

  std::mt19937 random{1};
  Scratch folder;
  btSphereShape sphere{0.4};
  // Bullet's rays are inaccurate on its own capsule, so they are cast at a hull of two spheres.
  std::array<btVector3, 2> ends = {btVector3(0, 0.35, 0), btVector3(0, -0.35, 0)};
  std::array<btScalar, 2> radii = {0.25, 0.25};
  btMultiSphereShape ends_hull{ends.data(), radii.data(), 2};
  btCapsuleShape capsule{0.25, 0.7};
  btBoxShape box{{0.5, 0.3, 0.2}};
  btCylinderShape cylinder{{0.3, 0.4, 0.3}};
  btConeShape cone{0.4, 0.9};
  btConvexHullShape hull;
  std::array<btConvexShape*, 6> shapes = {&sphere, &capsule, &box, &cylinder, &cone, &hull};
  std::vector<Posed> bodies;
  v1::Scene scene;
};

TEST_F(AgainstBullet, DistancesAndDepthsAgreeForEveryTwoShapes) {
  std::vector<Posed> probes;
  for (int shape = 0; shape < 6; ++shape) {
    for (const Posed& body : bodies) {
      Put(probes.emplace_back(Posed{shape, RandomVector(180), body.position + RandomVector(0.8)}),
          *request.add_overlaps());
      request.mutable_overlaps()->rbegin()->set_margin(3);
    }
  }
  const v1::QueryResponse response = Must(client.Query(request));
  int overlapping = 0;
  for (int i = 0; i < std::ssize(probes); ++i) {
    ASSERT_EQ(response.overlaps(i).hits_size(), 1) << i;
    const v1::QueryResponse::Hit& hit = response.overlaps(i).hits(0);
    ASSERT_EQ(hit.id(), i % std::ssize(bodies));
    const double theirs = Closest(probes[i], bodies[hit.id()]).m_distance;
    EXPECT_NEAR(hit.distance(), theirs, theirs > 0 ? kBulletsError : 1e-3)
        << "shapes " << probes[i].shape << " and " << hit.object();
    // Each distance is between two actual surface points, so the smaller one is the more accurate.
    EXPECT_TRUE(theirs < 0 || hit.distance() < theirs + 1e-6) << i;
    overlapping += theirs < 0 ? 1 : 0;
  }
  EXPECT_TRUE(overlapping > 400 && overlapping < 1040) << overlapping;
}

TEST_F(AgainstBullet, RaysHitTheSamePlaces) {
  std::vector<std::pair<Vec3d, Vec3d>> rays;
  for (int i = 0; i < 5 * std::ssize(bodies); ++i) {
    const Vec3d through = bodies[i / 5].position + RandomVector(0.4);
    const Vec3d along = DirectionOr(RandomVector(1), {}) * 2;
    rays.emplace_back(through - along, through + along);
    Fill(rays.back().first, request.add_rays()->mutable_from());
    Fill(rays.back().second, request.mutable_rays(i)->mutable_to());
  }
  const v1::QueryResponse response = Must(client.Query(request));
  int hits = 0;
  for (int i = 0; i < std::ssize(rays); ++i) {
    const btTransform from(btQuaternion::getIdentity(), ToBullet(rays[i].first));
    const btTransform to(btQuaternion::getIdentity(), ToBullet(rays[i].second));
    btCollisionWorld::ClosestRayResultCallback theirs(from.getOrigin(), to.getOrigin());
    btCollisionObject object;
    btCollisionWorld::rayTestSingle(
        from, to, &object, bodies[i / 5].shape == 1 ? &ends_hull : shapes[bodies[i / 5].shape],
        bodies[i / 5].transform(), theirs);
    ASSERT_EQ(response.rays(i).hits_size(), theirs.hasHit() ? 1 : 0) << i;
    if (!theirs.hasHit()) continue;
    const double slant = theirs.m_hitNormalWorld.dot(from.getOrigin() - to.getOrigin()) / 4;
    EXPECT_NEAR((response.rays(i).hits(0).distance() - 4 * theirs.m_closestHitFraction) * slant, 0,
                kBulletsError)
        << i;
    ++hits;
  }
  EXPECT_GT(hits, 600);
}

TEST_F(AgainstBullet, SweepsStopWhereTheShapesTouch) {
  std::vector<std::pair<Posed, Vec3d>> sweeps;
  for (int shape = 0; shape < 6; ++shape) {
    for (const Posed& body : bodies) {
      const Vec3d along = DirectionOr(RandomVector(1), {});
      sweeps.emplace_back(
          Posed{shape, RandomVector(180), body.position + RandomVector(0.15) - along * 2}, along);
      Put(sweeps.back().first, *request.add_sweeps());
      Fill(along * 3, request.mutable_sweeps()->rbegin()->mutable_motion());
    }
  }
  const v1::QueryResponse response = Must(client.Query(request));
  for (int i = 0; i < std::ssize(sweeps); ++i) {
    auto [probe, along] = sweeps[i];
    ASSERT_EQ(response.sweeps(i).hits_size(), 1) << i;
    const v1::QueryResponse::Hit& hit = response.sweeps(i).hits(0);
    // Bullet is unreliable for shapes that only just touch.
    probe.position += along * (hit.distance() - 0.002);
    const double gap = Closest(probe, bodies[hit.id()]).m_distance;
    EXPECT_TRUE(gap > 0 && gap < 0.002 + kBulletsError) << i << ": " << gap;
  }
}

TEST_F(Queries, SeeEveryKindOfColliderAndTheNewestFrame) {
  Start(SceneOf("frames: 25, objects: [{name: a, velocity: [0, 1, 0], ", kCube, "rigid: {}}], ",
                kWeightless, R"(colliders: [
      {name: floor, shape: {plane: {point: [0, -1, 0]}}}, {name: dome, container: true, shape: {sphere: {radius: 5}}},
      {name: cup, shape: {mesh: {file: cup.obj}}, transform: {translate: [2, 0, 0]}}])"));
  const v1::QueryResponse response = Must(Ask(R"(
      rays {from: [0, 0, 0] to: [0, 9, 0]} rays {from: [0, 0, 0] to: [0, -9, 0]} rays {from: [0, 0, 0] to: [0, 0, 9]}
      rays {from: [0, 0.5, 0] to: [9, 0.5, 0]} rays {from: [0, 0, 0] to: [0, 0, 1]}
      sweeps {shape {sphere {radius: 0.5}} motion: [-9, 0, 0]}
      overlaps {shape {box {min: [-1, -1.25, -1] max: [1, 1.05, 1]}}})"));
  EXPECT_EQ(response.frame(), 25);
  for (const auto& [i, collider, distance] :
       {std::tuple(0, -1, 1.0), {1, 0, 1}, {2, 1, 5}, {3, 2, 1.8}}) {
    ASSERT_EQ(response.rays(i).hits_size(), 1) << i;
    EXPECT_EQ(response.rays(i).hits(0).collider(), collider);
    EXPECT_NEAR(response.rays(i).hits(0).distance(), distance, 1e-5) << i;
  }
  EXPECT_THAT(response.rays(0).hits(0).normal(),
              testing::Pointwise(testing::DoubleNear(1e-5), {0, -1, 0}));
  EXPECT_EQ(response.rays(4).hits_size(), 0);
  EXPECT_NEAR(response.sweeps(0).hits().at(0).distance(), 4.5, 1e-5);
  ASSERT_EQ(response.overlaps(0).hits_size(), 2);
  EXPECT_NEAR(response.overlaps(0).hits(0).distance(), -0.05, 1e-5);
  EXPECT_NEAR(response.overlaps(0).hits(1).distance(), -0.25, 1e-5);
  EXPECT_EQ(
      Must(Ask("rays {from: [0, 0, 0] to: [0, 9, 0]} ignore: ['a', 'dome']")).rays(0).hits_size(),
      0);

  EXPECT_THAT(Ask("rays {from: [0, 0] to: [0, 9, 0]}").status().message(),
              HasSubstr("rays.0.from must be three numbers"));
  EXPECT_THAT(Ask("sweeps {motion: [0, 1, 0]}").status().message(),
              HasSubstr("sweeps.0.shape needs a kind"));
  EXPECT_THAT(Ask("overlaps {shape {plane {}}}").status().message(), HasSubstr("is a plane"));
  EXPECT_THAT(Ask("ignore: 'b'").status().message(), HasSubstr("no object and no collider"));
}

}  // namespace
}  // namespace spindrift::test

#include "tests/harness/simulate.h"

#include <numeric>

namespace spindrift::test {
namespace {

Particles Unpack(const client::Frame& frame) {
  const auto ids = frame.Values<int64_t>("id");
  const auto positions = frame.Values<Vec3f>("position");
  const auto velocities = frame.Values<Vec3f>("velocity");
  const auto objects = frame.Values<int32_t>("object");
  std::vector<size_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return ids[i]; });
  Particles particles{frame.header};
  for (const size_t i : order) {
    particles.positions.push_back(Cast<double>(positions[i]));
    particles.velocities.push_back(Cast<double>(velocities[i]));
    particles.objects.push_back(objects[i]);
    particles.ids.push_back(ids[i]);
  }
  EXPECT_EQ(std::ranges::adjacent_find(particles.ids), particles.ids.end()) << "an id comes twice";
  for (const v1::Column& column : frame.columns) {
    if (column.type() == v1::Column::INT64) continue;
    auto values = frame.Values<float>(column.name());
    if (column.type() == v1::Column::INT32) {
      std::ranges::transform(frame.Values<int32_t>(column.name()), values.begin(),
                             [](int32_t value) { return static_cast<float>(value); });
    }
    std::vector<float>& sorted = particles.floats[column.name()];
    for (const size_t i : order) {
      const float* own = &values[i * column.components()];
      sorted.insert(sorted.end(), own, own + column.components());
    }
  }
  particles.densities = particles.floats["density"];
  for (const v1::SurfaceChunk& chunk : frame.surfaces) {
    particles.surfaces.push_back(Must(client::Surface::From(chunk)));
    particles.poses.insert(particles.poses.end(), chunk.poses().begin(), chunk.poses().end());
  }
  particles.contacts.columns = frame.contacts;
  return particles;
}

}  // namespace

std::vector<Vec3d> Of(int32_t object, const Particles& frame, const std::vector<Vec3d>& values) {
  std::vector<Vec3d> own;
  for (size_t i = 0; i < values.size(); ++i) {
    if (frame.objects[i] == object) own.push_back(values[i]);
  }
  return own;
}

Vec3d Mean(const std::vector<Vec3d>& vectors) {
  Vec3d sum = {};
  for (const Vec3d& vector : vectors) sum += vector;
  return sum / static_cast<double>(vectors.size());
}

double TopSpeed(const Particles& frame) {
  double top = 0;
  for (const Vec3d& velocity : frame.velocities) top = Max(top, Length(velocity));
  return top;
}

double RootMeanSquare(const std::vector<Vec3d>& vectors) {
  double sum = 0;
  for (const Vec3d& vector : vectors) sum += Dot(vector, vector);
  return Sqrt(sum / static_cast<double>(vectors.size()));
}

client::SceneFile SceneFrom(const std::string& yaml, const std::vector<std::string>& overrides) {
  return Must(client::SceneFile::Parse(yaml, kExamples / "test.yaml", overrides));
}

client::SceneFile Example(const std::string& name, const std::vector<std::string>& overrides) {
  return Must(client::SceneFile::Load(kExamples / (name + ".yaml"), overrides));
}

const client::Client& SharedClient() {
  // Never destroyed: the server ends with this process.
  static const auto* connection = new client::Connection(
      Must(client::Connection::Open({.devices = {"cpu", "strict:0", "strict:1"}})));
  return connection->client;
}

Particles ReadFrames(const client::Client& client, const std::string& session,
                     const std::function<void(const Particles&)>& visit) {
  v1::StreamFramesRequest request;
  request.set_session(session);
  request.set_with_contacts(true);
  request.set_with_surfaces(true);
  const auto stream = client.Frames(request);
  Particles particles;
  while (const std::optional<client::Frame> frame = Must(stream->Next())) {
    particles = Unpack(*frame);
    if (visit) visit(particles);
  }
  return particles;
}

Particles Simulate(const client::SceneFile& scene,
                   const std::function<void(const Particles&)>& visit,
                   const v1::SessionOptions& options) {
  const client::Client& client = SharedClient();
  const client::SessionOwner session(client, Must(client.Create(scene, options)).id());
  Must(client.Run(session.id()));
  return ReadFrames(client, session.id(), visit);
}

std::vector<uint64_t> FrameHashes(const client::SceneFile& scene,
                                  const v1::SessionOptions& options) {
  std::vector<uint64_t> hashes;
  Simulate(
      scene, [&](const Particles& frame) { hashes.push_back(frame.header.hash()); }, options);
  return hashes;
}

}  // namespace spindrift::test

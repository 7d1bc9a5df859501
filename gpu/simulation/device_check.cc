#include "gpu/simulation/device_check.h"

#include "gpu/model/seeding.h"
#include "gpu/simulation/simulation.h"

namespace spindrift {
namespace {

// A block of water thrown at a mesh wedge, in a tank that tilts.
std::shared_ptr<const Model> SmallScene() {
  constexpr double kSpacing = 0.02;
  const auto box = [](const Vec3d& centre, const Vec3d& half, Motion motion) {
    return Shape({Primitive::Kind::kBox, half}, centre, Axis(1), std::move(motion));
  };
  auto model = std::make_shared<Model>();
  model->scale = {kSpacing};
  model->gravity = {0, -9.81, 0};
  model->frame_seconds = 0.04;
  model->solver = {1e-3, 100, 0.6, 0.004, 0.03};
  model->objects.push_back({.name = "water",
                            .liquid = {1000, 1e-3F, 1, 0},
                            .shapes = {box({-0.1, 0.08, 0}, {0.1, 0.08, 0.08}, {})},
                            .velocity = {1, 0, 0}});
  Motion tilt;
  tilt.degrees.keys.push_back({1, {0, 0, 20}});
  model->colliders.emplace_back("tank", box({0, 0.2, 0}, {0.2, 0.2, 0.08}, tilt), true,
                                ContactMaterial{}, kSpacing);
  const IndexedMesh wedge{{{0, 0, -0.1}, {0, 0, 0.1}, {0.1, 0.1, 0}, {0.1, 0, 0}},
                          {{0, 1, 2}, {0, 2, 3}, {1, 3, 2}}};
  model->colliders.emplace_back("wedge", Shape(wedge, {}), false, ContactMaterial{}, kSpacing);
  return model;
}

absl::StatusOr<uint64_t> FinalHash(const Hardware& hardware, const std::string& name,
                                   int partitions) {
  const std::shared_ptr<const Model> model = SmallScene();
  SD_ASSIGN(auto devices, hardware.OpenAll({name}));
  Simulation simulation(model, Seed(*model), std::move(devices), {partitions});
  for (int frame = 0; frame < 2; ++frame) {
    SD_TRY(simulation.AdvanceFrame([] { return true; }).status());
  }
  SD_ASSIGN(const State state, simulation.Snapshot());
  return HashParticles(model->schema, state.particles);
}

}  // namespace

absl::Status CheckDeviceAgainstCpu(const Hardware& hardware, const std::string& name) {
  SD_ASSIGN(const uint64_t expected, FinalHash(hardware, "cpu", 1));
  SD_ASSIGN(const uint64_t found, FinalHash(hardware, name, 2));
  if (found == expected) return absl::OkStatus();
  return absl::InternalError("it does not give the same bits as the cpu on a small scene");
}

}  // namespace spindrift

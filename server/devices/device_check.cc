#include "server/devices/device_check.h"

#include "gpu/simulation/seeding.h"
#include "gpu/simulation/simulation.h"
#include "proto/files/work_folder.h"
#include "proto/scene/conformance.h"
#include "server/hash/sha256.h"
#include "server/scene/compile_scene.h"

namespace spindrift::server {
namespace {

struct Check {
  std::string name;
  std::shared_ptr<const Model> model;
  uint64_t expected;
};

absl::StatusOr<uint64_t> FinalHash(const Hardware& hardware, const std::string& device,
                                   const std::shared_ptr<const Model>& model, int partitions) {
  ASSIGN_OR_RETURN(auto devices, hardware.OpenAll({device}));
  Simulation simulation(model, Seed(*model), std::move(devices), {partitions});
  RETURN_IF_ERROR(simulation.Recount());
  // The first frame is the initial state, so only the second one takes steps.
  for (int frame = 0; frame < 2; ++frame)
    RETURN_IF_ERROR(simulation.AdvanceFrame([] { return true; }).status());
  ASSIGN_OR_RETURN(const State state, simulation.Snapshot());
  const uint64_t hash = HashParticles(model->schema, state.particles);
  if (state.hash.value_or(hash) == hash) return hash;
  return absl::InternalError("its hash of a frame is not that of the particles that it sent");
}

absl::StatusOr<std::vector<Check>> PrepareChecks(const Hardware& hardware) {
  ASSIGN_OR_RETURN(const auto folder, wire::WorkFolder::Create());
  const Tokens tokens("", {});
  DiskBudget disk(tokens, Quota::kUnlimited);
  AssetStore assets(folder->path() / "assets", /*is_durable=*/false, disk);
  const auto add_asset = [&](const std::string& bytes) -> absl::StatusOr<std::string> {
    std::string hash = Sha256().Add(bytes).Finish();
    RETURN_IF_ERROR(assets.Put("", hash, bytes));
    return hash;
  };
  ASSIGN_OR_RETURN(const std::vector<v1::Scene> scenes, wire::LoadConformanceScenes(add_asset));
  std::vector<Check> checks;
  for (const v1::Scene& scene : scenes) {
    ASSIGN_OR_RETURN(auto model, CompileScene(scene, assets));
    ASSIGN_OR_RETURN(const uint64_t expected, FinalHash(hardware, "cpu", model, 1));
    checks.push_back({scene.name(), std::move(model), expected});
  }
  return checks;
}

// The checks are the same for every device. They are cached so that a full disk cannot make a later
// check fail.
absl::StatusOr<std::vector<Check>> Checks(const Hardware& hardware) {
  static absl::Mutex mutex;
  static std::vector<Check> checks;
  const absl::MutexLock lock(&mutex);
  if (checks.empty()) {
    ASSIGN_OR_RETURN(checks, PrepareChecks(hardware));
  }
  return checks;
}

}  // namespace

absl::Status CheckDeviceAgainstCpu(const Hardware& hardware, const std::string& name) {
  ASSIGN_OR_RETURN(const std::vector<Check> checks, Checks(hardware));
  for (const Check& check : checks) {
    ASSIGN_OR_RETURN(const uint64_t found, FinalHash(hardware, name, check.model, 2));
    if (found != check.expected)
      return absl::InternalError("it does not give the cpu's bits on the scene \"" + check.name +
                                 "\"");
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server

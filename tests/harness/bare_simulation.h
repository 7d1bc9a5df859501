// A scene's simulation in this process, with no server around it.
#pragma once

#include "client/scene/scene_file.h"
#include "gpu/simulation/seeding.h"
#include "gpu/simulation/simulation.h"
#include "proto/files/work_folder.h"
#include "server/scene/compile_scene.h"
#include "tests/harness/must.h"

namespace spindrift::test {

struct CompiledScene {
  explicit CompiledScene(const client::SceneFile& file) {
    for (const auto& [hash, bytes] : file.assets()) assets.Put("", hash, bytes).IgnoreError();
    model = Must(server::CompileScene(file.scene(), assets));
  }

  std::unique_ptr<wire::WorkFolder> folder = Must(wire::WorkFolder::Create());
  server::Tokens tokens{"", {}};
  server::DiskBudget budget{tokens, INT64_MAX / 2};
  server::AssetStore assets{folder->path(), false, budget};
  std::shared_ptr<const Model> model;
};

inline std::unique_ptr<Simulation> Advanced(const client::SceneFile& file, int frames,
                                            std::vector<std::unique_ptr<Device>> devices,
                                            int partitions) {
  const auto model = CompiledScene(file).model;
  auto simulation = std::make_unique<Simulation>(model, Seed(*model), std::move(devices),
                                                 Partitioning{partitions});
  simulation->Recount().IgnoreError();
  for (int frame = 0; frame < frames; ++frame) Must(simulation->AdvanceFrame([] { return true; }));
  return simulation;
}

inline std::unique_ptr<Simulation> Advanced(const client::SceneFile& file, int frames,
                                            std::unique_ptr<Device> device, int partitions) {
  std::vector<std::unique_ptr<Device>> devices;
  devices.push_back(std::move(device));
  return Advanced(file, frames, std::move(devices), partitions);
}

// `words` are a scene file, the number of frames to advance, and overrides.
inline client::SceneFile SceneOf(std::span<char*> words) {
  if (words.size() < 2) throw std::runtime_error("expected SCENE FRAMES [PATH=VALUE]...");
  return Must(client::SceneFile::Load(words[0], {words.begin() + 2, words.end()}));
}

inline std::unique_ptr<Simulation> Advanced(std::span<char*> words, std::unique_ptr<Device> device,
                                            int partitions = 1) {
  const client::SceneFile file = SceneOf(words);
  return Advanced(file, std::stoi(words[1]), std::move(device), partitions);
}

}  // namespace spindrift::test

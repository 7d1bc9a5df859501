// A scene's simulation in this process, with no server around it.
#pragma once

#include "client/scene/scene_file.h"
#include "gpu/model/seeding.h"
#include "gpu/simulation/simulation.h"
#include "proto/files/work_folder.h"
#include "server/scene/compile_scene.h"
#include "tests/harness/must.h"

namespace spindrift::test {

inline std::unique_ptr<Simulation> Advanced(const client::SceneFile& file, int frames,
                                            std::unique_ptr<Device> device, int partitions) {
  const auto folder = Must(wire::WorkFolder::Create());
  const server::Tokens tokens("", {});
  server::DiskBudget budget(tokens, INT64_MAX / 2);
  server::AssetStore assets(folder->path(), false, budget);
  for (const auto& [hash, bytes] : file.assets()) assets.Put("", hash, bytes).IgnoreError();
  const auto model = Must(server::CompileScene(file.scene(), assets));
  std::vector<std::unique_ptr<Device>> devices;
  devices.push_back(std::move(device));
  auto simulation = std::make_unique<Simulation>(model, Seed(*model), std::move(devices),
                                                 Partitioning{partitions});
  simulation->Recount().IgnoreError();
  for (int frame = 0; frame < frames; ++frame) Must(simulation->AdvanceFrame([] { return true; }));
  return simulation;
}

// `words` are a scene file, the frames to go on by, and overrides.
inline std::unique_ptr<Simulation> Advanced(std::span<char*> words, std::unique_ptr<Device> device,
                                            int partitions = 1) {
  if (words.size() < 2) throw std::runtime_error("expected SCENE FRAMES [PATH=VALUE]...");
  return Advanced(Must(client::SceneFile::Load(words[0], {words.begin() + 2, words.end()})),
                  std::stoi(words[1]), std::move(device), partitions);
}

}  // namespace spindrift::test

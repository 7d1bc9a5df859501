// One run of a scene, from its file to its caches, for `spindrift run`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/output/outputs.h"
#include "client/rpc/connection.h"

namespace spindrift::client {

struct JobSpec {
  std::string scene_path;
  std::vector<std::string> overrides;
  ServerChoice server;
  v1::SessionOptions options;

  std::vector<std::string> out_patterns;
  std::string frames;
  Resolution resolution;
  CacheOptions cache;
  SurfaceOptions surface;
  // Each of these outputs is skipped if its path is empty.
  std::string contacts_pattern;
  std::string surface_pattern;
  std::string poses_pattern;
  std::string checkpoint_folder;
  std::string stats_path;
  std::string trace_path;
  // Where a failure's capture goes. Without a value, the file is named after the scene, and goes in
  // the checkpoint folder or else in the current folder.
  std::optional<std::string> capture_path = "";
  // Shows the run in the server's viewer, and goes on until told to stop.
  bool view = false;

  // Returns the patterns of everything that the job writes for each frame.
  std::vector<std::string> patterns() const {
    std::vector<std::string> all = out_patterns;
    for (const std::string& pattern : {surface_pattern, contacts_pattern, poses_pattern}) {
      if (!pattern.empty()) all.push_back(pattern);
    }
    return all;
  }
};

struct JobProgress {
  // How much of this run's work is done, from 0 to 1.
  double fraction;
  // The frame in progress, and the run's last frame.
  int32_t frame;
  int32_t last_frame;
};

// The job calls `progress`, `notify` and `should_stop` from a second thread as well as its own.
struct JobHooks {
  std::function<void(const JobProgress&)> progress = [](const JobProgress&) {};
  Notify notify = [](const std::string&) {};
  Notify show_url = [](const std::string&) {};
  std::function<bool()> should_stop = [] { return false; };
  // While this is true, ending the process would lose work that the job is about to save.
  std::function<void(bool)> set_has_unsaved_work = [](bool) {};
  // Called after a stop signal, to end the process at once if the process exists only for this job.
  std::function<void()> give_up = [] {};
};

// Opens a connection that checks `should_stop`, and reports through `notify`.
absl::StatusOr<Connection> OpenFor(ServerChoice server, const JobHooks& hooks);

// Writes nothing. `inputs` are the files that the scene was read from.
absl::StatusOr<Outputs> PlanOutputs(const v1::Scene& scene, const InputFiles& inputs,
                                    const JobSpec& spec);

// Returns the headers of the frames that it received. When it is told to stop, it writes as many
// finished frames as time allows, saves a checkpoint if it has a folder, and returns CANCELLED
// unless every frame was finished.
absl::StatusOr<std::vector<v1::FrameHeader>> RunJob(const JobSpec& spec, const JobHooks& hooks);

}  // namespace spindrift::client

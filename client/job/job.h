// One run of a scene, from its file to its caches: what `spindrift run` does.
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
  // Each is left out where empty.
  std::string contacts_pattern;
  std::string surface_pattern;
  std::string poses_pattern;
  std::string checkpoint_folder;
  std::string stats_path;
  std::string trace_path;
  // For a failure's capture. Without a value, it is named after the scene, in the checkpoint folder
  // or else the current one.
  std::optional<std::string> capture_path = "";
  // Shows the run in the server's viewer, and goes on until told to stop.
  bool view = false;

  // Of all that it writes for each frame.
  std::vector<std::string> patterns() const {
    std::vector<std::string> all = out_patterns;
    for (const std::string& pattern : {surface_pattern, contacts_pattern, poses_pattern}) {
      if (!pattern.empty()) all.push_back(pattern);
    }
    return all;
  }
};

struct JobProgress {
  // Of this run's work, from 0 to 1.
  double fraction;
  // The one being worked on, and the run's last.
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
  // After a signal to stop: ends the process now, if it is the job's own.
  std::function<void()> give_up = [] {};
};

// The connection gives up, and has its say, through the hooks.
absl::StatusOr<Connection> OpenFor(ServerChoice server, const JobHooks& hooks);

// Writes nothing. `inputs` are the files that the scene was read from.
absl::StatusOr<Outputs> PlanOutputs(const v1::Scene& scene, const InputFiles& inputs,
                                    const JobSpec& spec);

// Returns the headers of the frames that it went through. When told to stop, it writes the
// finished frames that it has time for, saves a checkpoint if it has a folder, and returns
// CANCELLED, unless every frame was finished.
absl::StatusOr<std::vector<v1::FrameHeader>> RunJob(const JobSpec& spec, const JobHooks& hooks);

}  // namespace spindrift::client

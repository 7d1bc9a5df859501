// The flags that the subcommands share, in groups, and where their values go.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/commands.h"

namespace spindrift::client {

struct Flags {
  int64_t reader_memory_bytes = INT64_MAX;
  JobSpec job = {.server = {.access = {.patience = std::nullopt}}, .capture_path = std::nullopt};
  SessionFlags sessions;
  int partitions = 0;
  int simd_width = 0;
  std::string device_memory;
  bool balances = true;
  StudyPlan study;
  std::string report_folder = ".";
  int checkpoint_every = 0;
  int view_port = 0;
  std::string resolution = "1280x720";
  std::string session, take_folder;
  std::string progress = "auto";
  std::string up, unit, source_up, source_unit;
  CacheSource source;
};

// Adds the server flags for the commands that cannot use a private server.
void AddNamedServerFlags(CLI::App& command, ServerChoice& server);
void AddServerFlags(CLI::App& command, ServerChoice& server);
void AddDeviceFlag(CLI::App& command, ServerChoice& server);
void AddSceneFlags(CLI::App& command, Flags& flags);
void AddLayoutFlags(CLI::App& command, Flags& flags);
// The surface flags of `mesh`, and the scene that its colliders come from.
void AddMeshFlags(CLI::App& command, Flags& flags);
void AddConvertFlags(CLI::App& command, Flags& flags, const char* example);
void AddOutputFlags(CLI::App& command, Flags& flags);
void AddRunFlags(CLI::App& command, Flags& flags);
void AddScaleFlags(CLI::App& command, Flags& flags);
void AddExportFlags(CLI::App& command, Flags& flags);

// Call this after parsing. It checks the flags against each other, and completes the job from them.
absl::Status FinishSpec(Flags& flags);
// Refuses a flag that was given and would be ignored, or warns about it.
absl::Status CheckNoFlagIsIgnored(const CLI::App& command, const JobSpec& job);

}  // namespace spindrift::client

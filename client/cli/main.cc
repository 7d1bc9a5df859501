// spindrift: flags and exit codes.
#include <grpc/support/log.h>

#include <csignal>
#include <iostream>

#include <CLI/CLI.hpp>

#include "client/cli/commands.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_error.h"

namespace spindrift::client {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kTryAgain = 75;

int ExitCode(const absl::Status& status) {
  if (status.ok()) return 0;
  // An error with a place starts with it, as a compiler's does.
  std::cerr << (wire::ScenePathOf(status).empty() ? "spindrift: " : "") << status.message() << '\n';
  if (StopSignal() != 0 && absl::IsCancelled(status)) return 128 + StopSignal();
  if (absl::IsInvalidArgument(status)) return kBadInput;
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ? kTryAgain : kFailed;
}

struct Flags {
  JobSpec job;
  int partitions = 0;
  int simd_width = 0;
  int checkpoint_every = 0;
  int view_port = 0;
  std::string resolution = "1280x720";
  std::string session, take_folder;
  std::string progress = "auto";
};

void AddServerFlags(CLI::App& command, ServerChoice& server) {
  command.add_option("--server", server.address, "Use this server, not a private one")
      ->type_name("HOST:PORT");
  command.add_option("--devices", server.devices, "cpu, strict, or cuda:0,cuda:1 and so on")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  command.add_option("--threads", server.threads, "Threads of a private server's cpu device")
      ->check(CLI::Range(1, 1024));
}

void AddSceneFlags(CLI::App& command, Flags& flags) {
  command.add_option("SCENE", flags.job.scene_path, "A YAML or JSON scene file")->required();
  command.add_option("--set", flags.job.overrides, "Override a scene value, as in spacing=0.02")
      ->allow_extra_args(false)
      ->type_name("PATH=VALUE");
  AddServerFlags(command, flags.job.server);
  command.add_option("--partitions", flags.partitions, "Cut the scene into this many parts")
      ->check(CLI::Range(1, wire::kMostPartitions));
  command.add_option("--simd-width", flags.simd_width, "SIMD lanes; by default, the most")
      ->check(CLI::Range(1, 64));
}

void AddRunFlags(CLI::App& command, Flags& flags) {
  JobSpec& job = flags.job;
  command
      .add_option("--out", job.out_patterns,
                  "Where to write frames: water.####.ply, shot.####.png or shot.mp4")
      ->allow_extra_args(false)
      ->type_name("PATTERN");
  command
      .add_option("--contacts", job.contacts_pattern,
                  "Where to write contact events: hits.####.ply")
      ->type_name("PATTERN");
  command
      .add_option("--surface", job.surface_pattern,
                  "Where to write the meshes of cloth, strands, bodies and ragdolls: mesh.####.ply")
      ->type_name("PATTERN");
  command
      .add_option("--poses", job.poses_pattern,
                  "Where to write the bones of ragdolls: pose.####.json")
      ->type_name("PATTERN");
  command.add_option("--frames", job.frames, "The frames to write: 7, 1-100, 1-100x5, or a list");
  command.add_option("--resolution", flags.resolution, "Of .png and .mp4 playblasts")
      ->type_name("WxH")
      ->capture_default_str();
  auto* view =
      command.add_flag("--view", job.view, "Print a URL that shows the run, and stay until Ctrl-C");
  command
      .add_option("--view-port", flags.view_port,
                  "A private server's port for --view; by default, any")
      ->check(CLI::Range(0, 65535))
      ->needs(view)
      ->excludes("--server");
  command.add_option("--checkpoint", job.checkpoint_folder, "Save to and resume from here")
      ->type_name("DIR");
  command
      .add_option("--checkpoint-every", flags.checkpoint_every,
                  "Frames between checkpoints; by default 10, or 1 for --view")
      ->check(CLI::Range(1, 1'000'000));
  command.add_option("--stats", job.stats_path, "Write hashes and timings as JSON")
      ->type_name("FILE");
  command.add_option("--progress", flags.progress, "How to show progress")
      ->transform(CLI::IsMember(ProgressDisplay::Styles(), CLI::ignore_case));
}

void AddExportFlags(CLI::App& command, Flags& flags) {
  command.add_option("SESSION", flags.session, "Its id, as the viewer shows it")->required();
  command.add_option("--server", flags.job.server.address, "The server that has it")
      ->type_name("HOST:PORT")
      ->required();
  command.add_option("--out", flags.take_folder, "A new or empty folder")
      ->type_name("DIR")
      ->required();
}

absl::Status FinishSpec(Flags& flags) {
  JobSpec& job = flags.job;
  for (const std::string& device : job.server.devices) {
    if (device != "auto") job.options.add_devices(device);
  }
  job.options.set_partitions(flags.partitions);
  job.options.set_simd_width(flags.simd_width);
  const bool saves = !job.checkpoint_folder.empty();
  if (flags.checkpoint_every > 0 && !saves && !job.view) {
    return absl::InvalidArgumentError("--checkpoint-every requires --checkpoint or --view");
  }
  job.options.set_checkpoint_every_frames(
      saves && flags.checkpoint_every == 0 ? 10 : flags.checkpoint_every);
  if (job.view) job.server.viewer_port = flags.view_port;
  ASSIGN_OR_RETURN(job.resolution, Resolution::Parse(flags.resolution));
  if (!job.server.address.empty() && job.server.threads > 0) {
    std::cerr << "spindrift: --threads has no effect with --server, which has its own\n";
  }
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Spindrift simulates particles, with the same bits everywhere.", "spindrift");
  app.set_version_flag("--version", wire::kRelease);
  app.require_subcommand(0, 1);
  CLI::App& run = *app.add_subcommand("run", "Simulate a scene and write its frames");
  AddSceneFlags(run, flags);
  AddRunFlags(run, flags);
  CLI::App& check =
      *app.add_subcommand("check", "Validate a scene; print its particles and memory");
  AddSceneFlags(check, flags);
  CLI::App& selftest = *app.add_subcommand("selftest", "Compare every device on small scenes");
  AddServerFlags(selftest, flags.job.server);
  CLI::App& export_take =
      *app.add_subcommand("export", "Save a session's take as a folder that runs anywhere");
  AddExportFlags(export_take, flags);
  const CLI::App& read_scene = *app.add_subcommand("read-scene")->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (const absl::Status flaw = FinishSpec(flags); !flaw.ok()) return ExitCode(flaw);

  // A closed pipe or a limit on file size is then an error to report, not a sudden end.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  if (run) return ExitCode(RunCommand(flags.job, ProgressDisplay::Styles().at(flags.progress)));
  if (check) return ExitCode(CheckCommand(flags.job));
  if (selftest) return ExitCode(SelftestCommand(flags.job.server));
  if (export_take)
    return ExitCode(ExportCommand(flags.job.server, flags.session, flags.take_folder));
  if (read_scene) return ExitCode(ReadSceneCommand());
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace
}  // namespace spindrift::client

int main(int argc, char** argv) {
  try {
    return spindrift::client::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "spindrift: " << error.what() << '\n';
    return spindrift::client::kFailed;
  }
}

// The `spindrift` program: its subcommands and its exit codes.
#include <grpc/support/log.h>
#include <malloc.h>

#include <csignal>
#include <iostream>

#include "client/cli/flags.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_error.h"

namespace spindrift::client {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kTryAgain = 75;

int ExitCode(const absl::Status& status) {
  if (status.ok()) return 0;
  // An error that has a source location starts with that location, as a compiler's does.
  std::cerr << (wire::ScenePathOf(status).empty() ? "spindrift: " : "") << status.message() << '\n';
  if (StopSignal() != 0 && (absl::IsCancelled(status) || absl::IsUnavailable(status)))
    return 128 + StopSignal();
  if (absl::IsInvalidArgument(status) || absl::IsUnauthenticated(status) ||
      absl::IsPermissionDenied(status))
    return kBadInput;
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) || HasLostSession(status)
             ? kTryAgain
             : kFailed;
}

using Commands = std::map<const CLI::App*, std::function<absl::Status()>>;

void AddSceneCommands(CLI::App& app, Flags& flags, Commands& commands) {
  JobSpec& job = flags.job;
  const auto add = [&](const char* name, const char* help,
                       std::function<absl::Status()> work) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    commands[command] = std::move(work);
    AddServerFlags(*command, job.server);
    return *command;
  };
  CLI::App& run = add("run", "Simulate a scene and write its frames", [&] {
    return RunCommand(job, ProgressDisplay::Styles().at(flags.progress));
  });
  AddSceneFlags(run, flags);
  AddLayoutFlags(run, flags);
  AddOutputFlags(run, flags);
  AddRunFlags(run, flags);
  CLI::App& check = add("check", "Validate a scene; print its particles and memory",
                        [&] { return CheckCommand(job); });
  AddSceneFlags(check, flags);
  AddLayoutFlags(check, flags);
  CLI::App& scale = add("scale", "Measure how a scene scales, and project it to a cluster",
                        [&] { return ScaleCommand(job, flags.study, flags.report_folder); });
  AddSceneFlags(scale, flags);
  AddLayoutFlags(scale, flags);
  AddScaleFlags(scale, flags);
  AddDeviceFlag(add("selftest", "Compare every device on small scenes",
                    [&] { return SelftestCommand(job.server); }),
                job.server);
  CLI::App& replay = add("replay", "Reproduce a failure, and name the kernel that began it",
                         [&] { return ReplayCommand(job); });
  replay.add_option("CAPTURE", job.scene_path, "The file that the failure left")->required();
  AddLayoutFlags(replay, flags);
  CLI::App* convert = app.add_subcommand("convert", "Write cache files in another format");
  AddConvertFlags(*convert, flags, "water.####.bgeo, .usda, .vdb and so on");
  commands[convert] = [&] {
    return ConvertCommand(flags.source, job, false, ProgressDisplay::Styles().at(flags.progress));
  };
  CLI::App& mesh = add("mesh", "Make surfaces from cache files", [&] {
    return ConvertCommand(flags.source, job, true, ProgressDisplay::Styles().at(flags.progress));
  });
  AddConvertFlags(mesh, flags, "mesh.####.obj, .ply, .bgeo, .usda or .vtp");
  AddMeshFlags(mesh, flags);
  AddDeviceFlag(mesh, job.server);
  CLI::App* read_scene = app.add_subcommand("read-scene")->group("");
  read_scene->add_option("BYTES", flags.reader_memory_bytes);
  commands[read_scene] = [&] { return ReadSceneCommand(flags.reader_memory_bytes); };
}

void AddSessionCommands(CLI::App& app, Flags& flags, Commands& commands) {
  constexpr const char* kGroup = "Sessions on a server";
  JobSpec& job = flags.job;
  SessionFlags& sessions = flags.sessions;
  const auto add = [&](const char* name, const char* help, auto work) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help)->group(kGroup);
    commands[command] = [&job, &sessions, work] { return work(job, sessions); };
    AddNamedServerFlags(*command, job.server);
    command->add_flag("--json", sessions.as_json, "Print JSON");
    return *command;
  };
  const auto add_ids = [&](CLI::App& command) {
    return command.add_option("ID", sessions.ids, "Of sessions, or of wedges");
  };
  const auto add_request_id = [&](CLI::App& command) {
    command.add_option("--request-id", sessions.submission.request_id,
                       "Repeating it with the same text makes nothing new");
  };
  CLI::App& submit = add("submit", "Leave a scene to run, and print its id", SubmitCommand);
  AddSceneFlags(submit, flags);
  AddLayoutFlags(submit, flags);
  CLI::Option* wedge =
      submit
          .add_option("--wedge", sessions.submission.wedges,
                      "Make a session for each value; repeat it for every combination")
          ->allow_extra_args(false)
          ->type_name("PATH=a,b,c");
  submit
      .add_option("--from", sessions.submission.from_frame,
                  "The last frame before the values act, which all share")
      ->type_name("FRAME")
      ->needs(wedge);
  submit
      .add_option_function<int>(
          "--checkpoint-every",
          [&job](int frames) { job.options.set_checkpoint_every_frames(frames); },
          "Frames between the states that a fork can start from")
      ->check(CLI::Range(1, 1'000'000));
  add_request_id(submit);
  add_ids(add("ls", "List sessions", ListCommand));
  CLI::App& fetch =
      add("fetch", "Write a session's frames, waiting for those to come",
          [&flags](const JobSpec& spec, const SessionFlags& own) {
            return FetchCommand(spec, own, ProgressDisplay::Styles().at(flags.progress));
          });
  add_ids(fetch)->required();
  AddOutputFlags(fetch, flags);
  fetch.add_flag("--no-wait", sessions.no_wait, "Take only the frames that are there");
  add_ids(add("pause", "Stop stepping sessions", PauseCommand))->required();
  add_ids(add("resume", "Run them on to their end", ResumeCommand))->required();
  CLI::App& fork =
      add("fork", "Make a session that shares another's frames up to one", ForkCommand);
  add_ids(fork)->required()->expected(1)->allow_extra_args(false);
  fork.add_option("--from", sessions.submission.from_frame,
                  "The last frame that they share; by default, the newest")
      ->type_name("FRAME");
  fork.add_option("--set", job.overrides, "Change a live value after that frame")
      ->allow_extra_args(false)
      ->type_name("PATH=VALUE");
  fork.add_flag("--paused", sessions.is_paused, "Do not run it yet");
  add_request_id(fork);
  add_ids(add("rm", "Delete sessions and their frames", RemoveCommand))->required();
  CLI::App* export_take =
      app.add_subcommand("export", "Save a session's take as a folder that runs anywhere")
          ->group(kGroup);
  AddExportFlags(*export_take, flags);
  commands[export_take] = [&] {
    return ExportCommand(job.server, flags.session, flags.take_folder);
  };
}

// Overwrites the token in argv, because other users of the machine can read a running command's
// line.
void HideToken(std::span<char*> words) {
  constexpr std::string_view kFlag = "--token";
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (words[i - 1] == kFlag) std::ranges::fill_n(words[i], std::ssize(word), '*');
    if (word.starts_with("--token="))
      std::fill(words[i] + kFlag.size() + 1, words[i] + word.size(), '*');
  }
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Spindrift simulates particles, with the same bits everywhere.", "spindrift");
  app.set_version_flag("--version", wire::kRelease);
  app.require_subcommand(0, 1);
  Commands commands;
  AddSceneCommands(app, flags, commands);
  AddSessionCommands(app, flags, commands);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  HideToken(std::span(argv, argc));
  for (const CLI::App* chosen : app.get_subcommands()) {
    if (const absl::Status status = CheckNoFlagIsIgnored(*chosen, flags.job); !status.ok())
      return ExitCode(status);
  }
  if (const absl::Status status = FinishSpec(flags); !status.ok()) return ExitCode(status);

  // With these ignored, a closed pipe or a file size limit is an error to report instead of a kill.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // These make each frame's arrays reuse the last frame's pages. The kernel would zero new ones.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  for (const CLI::App* chosen : app.get_subcommands()) return ExitCode(commands.at(chosen)());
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

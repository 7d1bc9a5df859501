#include "server/config/flags.h"

#include <CLI/CLI.hpp>

#include "proto/rpc/protocol.h"
#include "server/units/units.h"

namespace spindrift::server {
namespace {

template <class T, class Value>
CLI::Option* AddParsed(CLI::App& app, const std::string& flag, Value& value,
                       absl::StatusOr<T> (*parse)(const std::string&), const std::string& help) {
  const auto set = [flag, &value, parse](const std::string& text) {
    const absl::StatusOr<T> parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(flag, std::string(parsed.status().message()));
    value = *parsed;
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->type_name(std::is_same_v<T, int64_t> ? "SIZE" : "TIME");
}

absl::StatusOr<int64_t> ParseBytesOrZero(const std::string& text) {
  return text == "0" ? 0 : ParseBytes(text);
}

void AddResources(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Resources");
  app.add_option("--state-dir", settings.state_dir,
                 "Keep sessions and assets here, across restarts")
      ->check([](const std::string& path) {
        return path.empty() || path.starts_with("--") ? "the name is empty" : "";
      })
      ->type_name("DIR");
  app.add_option("--devices", settings.devices,
                 "Any of auto, cpu, cuda, cuda:N, strict and strict:N")
      ->delimiter(',');
  app.add_option("--threads", settings.threads, "Threads of the cpu device")
      ->check(CLI::Range(1, 1024));
  AddParsed(app, "--memory", settings.memory_bytes, ParseBytes,
            "Memory for sessions, such as 8GiB");
  AddParsed(app, "--device-memory", settings.device_memory_bytes, ParseBytes,
            "The same on each device; a session that needs more spills the rest");
  AddParsed(app, "--disk", settings.disk_bytes, ParseBytes,
            "The budget for stored frames and assets");
  AddParsed(app, "--disk-reserve", settings.disk_reserve_bytes, ParseBytesOrZero,
            "What to leave free on that disk; by default a tenth of it, up to 2GiB");
  app.add_option("--max-connections", settings.max_connections, "To the gRPC port, at once")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
}

void AddTimeouts(CLI::App& app, Timeouts& timeouts) {
  app.option_defaults()->group("Times, such as 30s, 2h, 14d or never");
  const auto add = [&](const char* flag, absl::Duration& time, const char* help) {
    AddParsed(app, flag, time, ParseTime, help)->default_str(absl::FormatDuration(time));
  };
  add("--lease", timeouts.lease,
      "Delete a preview this long after its last use; by default, not one with edits");
  add("--retention", timeouts.retention, "The same for a submitted session that is not running");
  add("--park-after", timeouts.park_after, "Move an idle session to the disk");
  add("--watchdog", timeouts.watchdog, "Fail a session that starts no kernel for this long");
  add("--save-every", timeouts.save_every, "Save each running session's state in --state-dir");
  add("--rank-timeout", timeouts.rank, "End the job when one of its ranks is silent for this long");
  add("--drain", timeouts.drain, "At a stop, let frames that are under way finish");
}

void AddAccess(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Access");
  CLI::Option* tokens =
      app.add_option("--tokens", settings.tokens_file,
                     "Admit only these; a line is TOKEN [NAME [ROLE]] [group=NAME]")
          ->check(CLI::ExistingFile);
  CLI::Option* certificate = app.add_option("--tls-cert", settings.certificate_file,
                                            "Serve TLS on both ports, with this PEM chain")
                                 ->check(CLI::ExistingFile);
  certificate->needs(app.add_option("--tls-key", settings.key_file, "Its key")
                         ->check(CLI::ExistingFile)
                         ->needs(certificate));
  app.add_flag("--insecure", settings.insecure,
               "Without tokens, allow addresses that other machines can reach");
  Quota& quota = settings.quota;
  const auto add_count = [&](const char* flag, int64_t& count, const char* help) {
    app.add_option(flag, count, help)
        ->check(CLI::Range(1, 1'000'000))
        ->capture_default_str()
        ->needs(tokens);
  };
  add_count("--quota-sessions", quota.sessions, "Sessions that each user may have");
  AddParsed(app, "--quota-memory", quota.memory_bytes, ParseBytes, "Memory that they may hold")
      ->needs(tokens);
  AddParsed(app, "--quota-disk", quota.disk_bytes, ParseBytes, "Disk that they may fill")
      ->needs(tokens);
  add_count("--quota-streams", quota.streams, "Calls that each user may have open");
  add_count("--quota-rate", quota.rate, "Calls that each user may make in a second");
}

}  // namespace

std::optional<int> ParseFlags(int argc, char** argv, Settings& settings) {
  static const std::map<std::string, Log::Level> levels = {{"debug", Log::Level::kDebug},
                                                           {"info", Log::Level::kInfo},
                                                           {"warning", Log::Level::kWarning},
                                                           {"error", Log::Level::kError},
                                                           {"off", Log::Level::kOff}};
  CLI::App app("Simulates particle scenes for Spindrift's clients.", "spindrift-server");
  app.set_version_flag("--version", wire::kRelease);
  app.add_option("--listen", settings.listen, "Where to serve gRPC: HOST:PORT or unix:PATH")
      ->capture_default_str();
  const CLI::Option* http =
      app.add_option("--http", settings.http,
                     "Where to serve the viewer, metrics and probes; off for nowhere")
          ->capture_default_str();
  app.add_option("--http-name", settings.http_names, "Further names that browsers may reach it by")
      ->delimiter(',');
  std::string level = "info";
  app.add_option("--log-level", level, "The least that is logged")
      ->check(CLI::IsMember(levels))
      ->capture_default_str();
  app.add_flag("--private", settings.is_private)->group("");
  const CLI::Option* is_rank = app.add_flag("--private-rank")->group("");
  AddResources(app, settings);
  AddTimeouts(app, settings.timeouts);
  AddAccess(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  settings.timeouts.retains_edited_previews = app.count("--lease") == 0;
  // "off" exists because launchers and job scripts tend to drop an empty argument.
  if (settings.http == "off") settings.http = "";
  settings.log_level = settings.is_private ? Log::Level::kOff : levels.at(level);
  if (!settings.is_private) return std::nullopt;
  // A private server joins ranks only if told to, because its parent may itself be one of a
  // launcher's tasks.
  settings.joins_ranks = is_rank->count() > 0;
  settings.listen = "";
  if (http->count() == 0) settings.http = "";
  settings.timeouts.lease = settings.timeouts.retention = absl::InfiniteDuration();
  return std::nullopt;
}

}  // namespace spindrift::server

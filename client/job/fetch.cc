#include "client/job/fetch.h"

#include <cmath>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "client/job/frame_receiver.h"

namespace spindrift::client {
namespace {

constexpr const char* kWedgePlaceholder = "{wedge}";

// Returns the session's index in its wedge, padded so that the names sort, or its id if it is in no
// wedge.
std::string LabelOf(const v1::Session& session) {
  if (!session.has_wedge()) return session.id();
  const auto digits = static_cast<int>(std::to_string(session.wedge().count() - 1).size());
  return absl::StrFormat("%0*d", digits, session.wedge().index());
}

std::vector<std::string*> PathsIn(JobSpec& job) {
  std::vector<std::string*> paths;
  paths.reserve(job.out_patterns.size());
  for (std::string& pattern : job.out_patterns) paths.push_back(&pattern);
  for (std::string* path : {&job.contacts_pattern, &job.surface_pattern, &job.poses_pattern,
                            &job.stats_path, &job.trace_path}) {
    if (!path->empty()) paths.push_back(path);
  }
  if (job.capture_path && !job.capture_path->empty()) paths.push_back(&*job.capture_path);
  return paths;
}

JobSpec JobFor(JobSpec job, const v1::Session& session) {
  for (std::string* path : PathsIn(job))
    absl::StrReplaceAll({{kWedgePlaceholder, LabelOf(session)}}, path);
  return job;
}

absl::Status CheckDistinctPaths(JobSpec job, const std::vector<v1::Session>& sessions) {
  for (const v1::Session& session : sessions) {
    if (std::ranges::count(sessions, LabelOf(session), LabelOf) > 1)
      return absl::InvalidArgumentError(
          "the sessions of two wedges would get the same files; fetch one at a time");
  }
  for (const std::string* path : PathsIn(job)) {
    if (sessions.size() > 1 && !absl::StrContains(*path, kWedgePlaceholder)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%d sessions would all write %s; put {wedge} in it, as in out/{wedge}/water.####.ply",
          sessions.size(), *path));
    }
  }
  return absl::OkStatus();
}

// Returns an empty path if no output path has {wedge}.
std::filesystem::path ManifestPath(JobSpec job) {
  const std::vector<std::string*> paths = PathsIn(job);
  const auto first = std::ranges::find_if(
      paths, [](const std::string* path) { return absl::StrContains(*path, kWedgePlaceholder); });
  if (first == paths.end()) return {};
  const std::string fixed =
      (*first)->substr(0, std::min((*first)->find(kWedgePlaceholder), (*first)->find("{object}")));
  return std::filesystem::path(fixed).parent_path() / "wedges.json";
}

bool MayReplaceManifest(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error)) return true;
  const JsonObject old = ReadJson(path);
  const auto has = [&](const char* key) { return old.fields().contains(key); };
  return has("version") && has("id") && has("wedges") &&
         old.fields_size() == (has("from_frame") ? 4 : 3);
}

// Checks every session's outputs first, so that a problem with the last session is found before any
// frame is written.
absl::Status CheckDestinations(const Client& client, const std::vector<v1::Session>& sessions,
                               const JobSpec& job) {
  if (sessions[0].has_wedge() && !MayReplaceManifest(ManifestPath(job)))
    return ForeignFileError(ManifestPath(job));
  for (const v1::Session& session : std::span(sessions).subspan(1)) {
    if (session.created() == 0) continue;
    ASSIGN_OR_RETURN(const v1::Take take, client.GetTake(session.id()));
    RETURN_IF_ERROR(PlanOutputs(take.scene(), take.inputs(), JobFor(job, session)).status());
  }
  return absl::OkStatus();
}

// The manifest lists the whole wedge, so that farm tasks which fetch one session each all write the
// same file.
absl::Status WriteManifest(const Client& client, const JobSpec& job, const v1::Wedge& wedge) {
  const std::filesystem::path path = ManifestPath(job);
  if (path.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::ListSessionsResponse all, client.List());
  JsonObject manifest;
  Put(manifest, "version", 1);
  Put(manifest, "id", wedge.id());
  if (wedge.has_from_frame()) Put(manifest, "from_frame", wedge.from_frame());
  google::protobuf::ListValue& entries = PutList(manifest, "wedges");
  for (const v1::Session& session : all.sessions()) {
    if (session.wedge().id() != wedge.id()) continue;
    JsonObject& entry = *entries.add_values()->mutable_struct_value();
    Put(entry, "wedge", LabelOf(session));
    Put(entry, "session", session.id());
    Put(entry, "values", WedgeValues(session.wedge()));
    const JobSpec own = JobFor(job, session);
    for (const std::string& pattern : own.out_patterns)
      PutList(entry, "out").add_values()->set_string_value(pattern);
  }
  return wire::WriteFile(path, ToText(manifest));
}

absl::Status FetchOne(const Client& client, bool waits, const JobHooks& hooks, Fetched& fetched) {
  const JobSpec& job = fetched.job;
  ASSIGN_OR_RETURN(const v1::Session session, client.Get(fetched.session.id()));
  if (session.created() == 0) return absl::AbortedError(session.error());
  ASSIGN_OR_RETURN(const v1::Take take, client.GetTake(session.id()));
  ASSIGN_OR_RETURN(Outputs outputs, PlanOutputs(take.scene(), take.inputs(), job));
  const int32_t first = std::max(outputs.first_frame(), session.first_kept_frame());
  if (first > outputs.first_frame()) {
    const std::string gone =
        absl::StrCat("session ", session.id(), " has no frames before ", first);
    if (!job.frames.empty() || first > outputs.last_frame())
      return absl::InvalidArgumentError(gone);
    hooks.notify(gone);
  }
  const bool takes_all = waits || session.state() == v1::Session::FAILED;
  const int32_t newest = session.has_latest_frame() ? session.latest_frame() : first - 1;
  RETURN_IF_ERROR(outputs.PrepareMovies(""));
  FrameReceiver receiver(
      client, session, job, outputs, hooks,
      {FrameReceiver::Role::kReader, first,
       takes_all ? outputs.last_frame() : std::min(newest, outputs.last_frame())});
  absl::Status outcome = receiver.Run(take.scene());
  fetched.frames = receiver.headers();
  fetched.session = client.Get(session.id()).value_or(session);
  return outcome;
}

}  // namespace

JsonObject WedgeValues(const v1::Wedge& wedge) {
  JsonObject values;
  for (const auto& [path, text] : wedge.values()) {
    double number = 0;
    absl::SimpleAtod(text, &number) && std::isfinite(number) ? Put(values, path, number)
                                                             : Put(values, path, text);
  }
  return values;
}

absl::StatusOr<std::vector<Fetched>> Fetch(const Client& client,
                                           const std::vector<v1::Session>& sessions,
                                           const JobSpec& job, bool waits, const JobHooks& hooks) {
  RETURN_IF_ERROR(CheckDistinctPaths(job, sessions));
  std::vector<Fetched> all;
  if (sessions.empty()) return all;
  RETURN_IF_ERROR(CheckDestinations(client, sessions, job));
  for (const v1::Session& session : sessions) {
    JobHooks session_hooks = hooks;
    session_hooks.progress = [&, done = static_cast<double>(all.size())](JobProgress progress) {
      progress.fraction = (done + progress.fraction) / static_cast<double>(sessions.size());
      hooks.progress(progress);
    };
    Fetched& fetched = all.emplace_back(Fetched{session, LabelOf(session), JobFor(job, session)});
    fetched.outcome = FetchOne(client, waits, session_hooks, fetched);
    if (!absl::IsAborted(fetched.outcome)) RETURN_IF_ERROR(fetched.outcome);
    if (all.size() == 1 && session.has_wedge())
      RETURN_IF_ERROR(WriteManifest(client, job, session.wedge()));
  }
  return all;
}

}  // namespace spindrift::client

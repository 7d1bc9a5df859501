#include "client/cli/session_report.h"

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include "client/job/fetch.h"

namespace spindrift::client {
namespace {

std::string StateOf(const v1::Session& session) {
  return absl::AsciiStrToLower(v1::Session::State_Name(session.state()));
}

std::string TimeText(double seconds, const char* format) {
  return absl::FormatTime(format, absl::UnixEpoch() + absl::Seconds(seconds), absl::UTCTimeZone());
}

std::string NotesOn(const v1::Session& session) {
  std::string text;
  if (session.has_wedge()) {
    const v1::Wedge& wedge = session.wedge();
    text = absl::StrCat(wedge.id(), " ", wedge.index(), ":");
    for (const auto& [path, value] :
         std::map<std::string, std::string>(wedge.values().begin(), wedge.values().end()))
      absl::StrAppend(&text, " ", path, "=", value);
  }
  const std::string state =
      session.waiting_for().empty() ? session.error() : "waits for " + session.waiting_for();
  return absl::StrCat(text, text.empty() || state.empty() ? "" : "; ", state);
}

}  // namespace

JsonObject ToJson(const v1::Session& session) {
  constexpr const char* kTime = "%Y-%m-%dT%H:%M:%SZ";
  JsonObject json;
  Put(json, "id", session.id());
  Put(json, "name", session.name());
  Put(json, "owner", session.owner());
  Put(json, "state", StateOf(session));
  Put(json, "interactive", session.options().interactive());
  Put(json, "parked", session.parked());
  Put(json, "first_frame", session.first_kept_frame());
  Put(json, "last_frame", session.last_frame());
  Put(json, "particles", session.particles());
  Put(json, "disk_bytes", session.disk_bytes());
  Put(json, "created", TimeText(session.created(), kTime));
  for (const std::string& device : session.options().devices())
    PutList(json, "devices").add_values()->set_string_value(device);
  if (session.has_latest_frame()) Put(json, "latest_frame", session.latest_frame());
  if (session.has_expires()) Put(json, "expires", TimeText(session.expires(), kTime));
  if (!session.waiting_for().empty()) Put(json, "waiting_for", session.waiting_for());
  if (!session.error().empty()) {
    Put(json, "error", session.error());
    Put(json, "may_resume", session.may_resume());
  }
  if (!session.has_wedge()) return json;
  JsonObject wedge;
  Put(wedge, "id", session.wedge().id());
  Put(wedge, "index", session.wedge().index());
  Put(wedge, "count", session.wedge().count());
  Put(wedge, "values", WedgeValues(session.wedge()));
  Put(json, "wedge", wedge);
  return json;
}

std::string ToTable(const std::vector<v1::Session>& sessions) {
  std::vector<std::vector<std::string>> rows = {
      {"SESSION", "NAME", "OWNER", "STATE", "FRAME", "DISK", "EXPIRES", ""}};
  for (const v1::Session& session : sessions) {
    rows.push_back(
        {session.id(), session.name().empty() ? "-" : session.name(),
         session.owner().empty() ? "-" : session.owner(), StateOf(session),
         absl::StrCat(session.has_latest_frame() ? std::to_string(session.latest_frame()) : "-",
                      "/", session.last_frame()),
         absl::StrFormat("%.1f MiB", static_cast<double>(session.disk_bytes()) / (1 << 20)),
         session.has_expires() ? TimeText(session.expires(), "%Y-%m-%d") : "-", NotesOn(session)});
  }
  // Counts characters, not bytes, by skipping UTF-8 continuation bytes.
  const auto width_of = [](const std::string& cell) {
    return static_cast<size_t>(
        std::ranges::count_if(cell, [](char c) { return (c & 0xC0) != 0x80; }));
  };
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line.append(row[i]).append(widths[i] - width_of(row[i]) + 2, ' ');
    // Other users chose these names, and must not be able to send escape codes to the terminal.
    std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
    absl::StrAppend(&table, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return table;
}

}  // namespace spindrift::client

#include "client/job/stats.h"

#include <map>

#include <absl/strings/str_format.h>

#include "client/output/json.h"

namespace spindrift::client {
namespace {

using google::protobuf::ListValue;

void PutFrame(JsonObject& object, const v1::FrameHeader& frame) {
  Put(object, "frame", frame.frame());
  Put(object, "time", frame.time());
  Put(object, "particles", frame.particles());
  Put(object, "steps", frame.steps());
  Put(object, "seconds", frame.seconds());
  Put(object, "hash", HashText(frame.hash()));
  Put(object, "pressure_iterations", frame.pressure_iterations());
  Put(object, "compression", frame.compression());
}

void PutRank(JsonObject& object, const v1::RankLoad& rank) {
  Put(object, "particles", rank.particles());
  Put(object, "compute_seconds", rank.compute_seconds());
  Put(object, "exchange_seconds", rank.exchange_seconds());
  Put(object, "wait_seconds", rank.wait_seconds());
  Put(object, "sent_bytes", rank.sent_bytes());
}

}  // namespace

std::string HashText(uint64_t hash) { return absl::StrFormat("%016x", hash); }

std::string StatsJson(const v1::ServerInfo& server, const v1::Session& session,
                      const std::vector<v1::FrameHeader>& frames) {
  JsonObject stats;
  Put(stats, "version", 1);
  Put(stats, "release", server.release());
  Put(stats, "threads", server.threads());
  Put(stats, "partitions", session.options().partitions());
  Put(stats, "simd_width", session.options().simd_width());
  Put(stats, "worst_imbalance", session.worst_imbalance());
  Put(stats, "spilled_bytes", session.most_spilled_bytes());
  ListValue& ranks = PutList(stats, "ranks");
  for (const v1::RankLoad& rank : session.ranks())
    PutRank(*ranks.add_values()->mutable_struct_value(), rank);
  ListValue& devices = PutList(stats, "devices");
  for (const std::string& name : session.options().devices()) {
    devices.add_values()->set_string_value(name);
  }
  ListValue& frame_list = PutList(stats, "frames");
  for (const v1::FrameHeader& frame : frames) {
    PutFrame(*frame_list.add_values()->mutable_struct_value(), frame);
  }

  std::map<std::string, std::pair<int64_t, double>> totals;
  for (const v1::KernelTime& kernel : session.kernels()) {
    totals[kernel.name()].first += kernel.calls();
    totals[kernel.name()].second += kernel.seconds();
  }
  ListValue& kernels = PutList(stats, "kernels");
  for (const auto& [name, total] : totals) {
    JsonObject& kernel = *kernels.add_values()->mutable_struct_value();
    Put(kernel, "name", name);
    Put(kernel, "calls", total.first);
    Put(kernel, "seconds", total.second);
  }

  return ToText(stats);
}

}  // namespace spindrift::client

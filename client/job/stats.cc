#include "client/job/stats.h"

#include <map>

#include <absl/strings/str_format.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

namespace spindrift::client {
namespace {

using google::protobuf::ListValue;
using google::protobuf::Struct;

template <class T>
void Put(Struct& object, const std::string& key, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    (*object.mutable_fields())[key].set_number_value(static_cast<double>(value));
  } else {
    (*object.mutable_fields())[key].set_string_value(value);
  }
}

ListValue& PutList(Struct& object, const std::string& key) {
  return *(*object.mutable_fields())[key].mutable_list_value();
}

void PutFrame(Struct& object, const v1::FrameHeader& frame) {
  Put(object, "frame", frame.frame());
  Put(object, "time", frame.time());
  Put(object, "particles", frame.particles());
  Put(object, "steps", frame.steps());
  Put(object, "seconds", frame.seconds());
  Put(object, "hash", HashText(frame.hash()));
  Put(object, "pressure_iterations", frame.pressure_iterations());
  Put(object, "compression", frame.compression());
}

}  // namespace

std::string HashText(uint64_t hash) { return absl::StrFormat("%016x", hash); }

std::string StatsJson(const v1::ServerInfo& server, const v1::Session& session,
                      const std::vector<v1::FrameHeader>& frames) {
  Struct stats;
  Put(stats, "version", 1);
  Put(stats, "release", server.release());
  Put(stats, "threads", server.threads());
  Put(stats, "partitions", session.options().partitions());
  Put(stats, "simd_width", session.options().simd_width());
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
    Struct& kernel = *kernels.add_values()->mutable_struct_value();
    Put(kernel, "name", name);
    Put(kernel, "calls", total.first);
    Put(kernel, "seconds", total.second);
  }

  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  // A Struct of finite numbers always converts.
  static_cast<void>(google::protobuf::util::MessageToJsonString(stats, &json, options));
  return json;
}

}  // namespace spindrift::client

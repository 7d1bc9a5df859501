#include "server/http/json_messages.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

namespace spindrift::server {
namespace {

namespace protobuf = google::protobuf;

protobuf::util::TypeResolver* Resolver() {
  static protobuf::util::TypeResolver* const resolver =
      protobuf::util::NewTypeResolverForDescriptorPool("",
                                                       protobuf::DescriptorPool::generated_pool());
  return resolver;
}

}  // namespace

absl::StatusOr<JsonMessages> JsonMessages::For(std::string_view path) {
  std::string name(path.substr(1));
  std::ranges::replace(name, '/', '.');
  const auto* method = protobuf::DescriptorPool::generated_pool()->FindMethodByName(name);
  if (method == nullptr) return absl::UnimplementedError("the server has no call " + name);
  return JsonMessages(method);
}

absl::StatusOr<std::string> JsonMessages::RequestFrom(std::string_view json) const {
  std::string bytes;
  const auto read = protobuf::util::JsonToBinaryString(
      Resolver(), "/" + method_->input_type()->full_name(), {json.data(), json.size()}, &bytes);
  if (read.ok()) return bytes;
  return absl::InvalidArgumentError(absl::StrCat(
      "the request is no ", method_->input_type()->name(), ": ", read.message().ToString()));
}

absl::StatusOr<std::string> JsonMessages::ResponseAsJson(const std::string& bytes) const {
  protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto written = protobuf::util::BinaryToJsonString(
      Resolver(), "/" + method_->output_type()->full_name(), bytes, &json, options);
  if (written.ok()) return json;
  return absl::InternalError("the answer cannot be written as JSON: " +
                             written.message().ToString());
}

}  // namespace spindrift::server

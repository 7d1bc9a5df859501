#include "client/output/json.h"

#include <memory>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "client/output/file_content.h"

namespace spindrift::client {

// This goes through the deterministic binary form, which is the only one that sorts a map's keys.
std::string ToText(const JsonObject& object) {
  namespace protobuf = google::protobuf;
  std::string binary;
  {
    protobuf::io::StringOutputStream sink(&binary);
    protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    object.SerializeToCodedStream(&stream);
  }
  const std::unique_ptr<protobuf::util::TypeResolver> types(
      protobuf::util::NewTypeResolverForDescriptorPool("type.googleapis.com",
                                                       protobuf::DescriptorPool::generated_pool()));
  protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  static_cast<void>(protobuf::util::BinaryToJsonString(
      types.get(), "type.googleapis.com/google.protobuf.Struct", binary, &json, options));
  return json;
}

JsonObject ReadJson(const std::filesystem::path& path) {
  JsonObject object;
  const bool is_read =
      google::protobuf::util::JsonStringToMessage(HeadOf(path, 16 << 20), &object).ok();
  return is_read ? object : JsonObject();
}

}  // namespace spindrift::client

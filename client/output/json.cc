#include "client/output/json.h"

#include <google/protobuf/util/json_util.h>

namespace spindrift::client {

std::string ToText(const JsonObject& object) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  static_cast<void>(google::protobuf::util::MessageToJsonString(object, &json, options));
  return json;
}

}  // namespace spindrift::client

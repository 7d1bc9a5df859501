#include "client/mesh/gltf_buffers.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

namespace spindrift::client {

std::vector<std::string> GltfBufferPaths(const std::string& json) {
  google::protobuf::Struct gltf;
  if (!google::protobuf::util::JsonStringToMessage(json, &gltf).ok()) return {};
  const auto buffers = gltf.fields().find("buffers");
  if (buffers == gltf.fields().end()) return {};
  std::vector<std::string> paths;
  for (const google::protobuf::Value& buffer : buffers->second.list_value().values()) {
    const auto& keys = buffer.struct_value().fields();
    const auto found = keys.find("uri");
    if (found == keys.end()) continue;
    const std::string& uri = found->second.string_value();
    if (!uri.empty() && !uri.starts_with("data:")) paths.push_back(uri);
  }
  return paths;
}

}  // namespace spindrift::client

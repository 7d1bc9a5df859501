// Converts one method's messages between protobuf's JSON and binary forms.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>

namespace spindrift::server {

class JsonMessages {
 public:
  // `path` has the form /spindrift.v1.Spindrift/GetSession.
  static absl::StatusOr<JsonMessages> For(std::string_view path);

  absl::StatusOr<std::string> RequestFrom(std::string_view json) const;
  // Fields have the names that the .proto files give them.
  absl::StatusOr<std::string> ResponseAsJson(const std::string& bytes) const;

 private:
  explicit JsonMessages(const google::protobuf::MethodDescriptor* method) : method_(method) {}

  const google::protobuf::MethodDescriptor* method_;
};

}  // namespace spindrift::server

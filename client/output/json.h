// Builds the JSON that commands write.
#pragma once

#include <filesystem>
#include <string>

#include <google/protobuf/struct.pb.h>

namespace spindrift::client {

using JsonObject = google::protobuf::Struct;

template <class T>
void Put(JsonObject& object, const std::string& key, const T& value) {
  google::protobuf::Value& place = (*object.mutable_fields())[key];
  if constexpr (std::is_same_v<T, bool>) {
    place.set_bool_value(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    place.set_number_value(static_cast<double>(value));
  } else if constexpr (std::is_same_v<T, JsonObject>) {
    *place.mutable_struct_value() = value;
  } else {
    place.set_string_value(value);
  }
}

inline google::protobuf::ListValue& PutList(JsonObject& object, const std::string& key) {
  return *(*object.mutable_fields())[key].mutable_list_value();
}

// The keys are sorted. The object's numbers must be finite, and then conversion cannot fail.
std::string ToText(const JsonObject& object);

// Returns an empty object if the file is not a JSON object.
JsonObject ReadJson(const std::filesystem::path& path);

}  // namespace spindrift::client

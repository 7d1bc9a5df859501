// Translates between a frame's attribute names and the names that an application expects.
#pragma once

#include <set>

#include "client/cache/point_cloud.h"

namespace spindrift::client {

// A mapping applies only to a column with that number of components.
struct NameMapping {
  const char* name;
  const char* application_name;
  int components;
  // A value in our unit is multiplied by this to give the application's unit.
  float factor = 1;
};

// Columns without a mapping keep their names, except as Identifiers must change them.
void ToApplicationNames(PointCloud& cloud, std::span<const NameMapping> mappings,
                        size_t max_letters = 255);
void FromApplicationNames(PointCloud& cloud, std::span<const NameMapping> mappings);

// Allocates unique names that have only ASCII letters, digits and _, and do not start with a digit.
class Identifiers {
 public:
  explicit Identifiers(size_t max_letters = 255) : max_letters_(max_letters) {}

  std::string Allocate(std::string preferred);

 private:
  size_t max_letters_;
  std::set<std::string> taken_;
};

// Escapes text for use as an XML attribute's value, between double quotes.
std::string XmlEscaped(std::string_view text);

}  // namespace spindrift::client

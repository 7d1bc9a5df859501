#include "client/cache/attribute_names.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace spindrift::client {
namespace {

const NameMapping* Match(const Column& column, std::span<const NameMapping> mappings,
                         const char* NameMapping::*side) {
  const auto found = std::ranges::find_if(mappings, [&](const NameMapping& mapping) {
    return column.name == mapping.*side && column.components == mapping.components;
  });
  return found == mappings.end() ? nullptr : &*found;
}

// The mapped columns are named first, so that no other column can take one of their names.
void Translate(PointCloud& cloud, std::span<const NameMapping> mappings, bool is_export,
               Identifiers names) {
  std::vector<Column*> others;
  for (Column& column : cloud.columns) {
    const NameMapping* mapping =
        Match(column, mappings, is_export ? &NameMapping::name : &NameMapping::application_name);
    if (mapping == nullptr) {
      others.push_back(&column);
      continue;
    }
    column.name = names.Allocate(is_export ? mapping->application_name : mapping->name);
    if (mapping->factor == 1 || !column.is_float()) continue;
    for (float& value : std::get<std::vector<float>>(column.values))
      value = is_export ? value * mapping->factor : value / mapping->factor;
  }
  for (Column* column : others) column->name = names.Allocate(column->name);
}

}  // namespace

void ToApplicationNames(PointCloud& cloud, std::span<const NameMapping> mappings,
                        size_t max_letters) {
  Translate(cloud, mappings, true, Identifiers(max_letters));
}

void FromApplicationNames(PointCloud& cloud, std::span<const NameMapping> mappings) {
  Translate(cloud, mappings, false, Identifiers());
}

std::string Identifiers::Allocate(std::string preferred) {
  std::ranges::replace_if(
      preferred, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  if (preferred.empty() || absl::ascii_isdigit(preferred[0])) preferred.insert(0, "_");
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : "_" + std::to_string(attempt);
    std::string name = preferred.substr(0, max_letters_ - suffix.size()) + suffix;
    if (taken_.insert(name).second) return name;
  }
}

std::string XmlEscaped(std::string_view text) {
  return absl::StrReplaceAll(absl::string_view(text.data(), text.size()),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace spindrift::client

#include "client/cache/space.h"

#include <map>

#include <absl/strings/ascii.h>

#include "client/text/decoding.h"

namespace spindrift::client {

absl::StatusOr<SpaceChoice> SpaceChoice::Parse(const std::string& up, const std::string& unit) {
  static const std::map<std::string, double> units = {
      {"m", 1}, {"dm", 0.1}, {"cm", 0.01}, {"mm", 0.001}, {"in", 0.0254}, {"ft", 0.3048}};
  SpaceChoice choice;
  if (!up.empty()) {
    const std::string axis = absl::AsciiStrToLower(up);
    if (axis != "y" && axis != "z")
      return absl::InvalidArgumentError("the up axis must be y or z, not " + Quoted(up));
    choice.is_z_up = axis == "z";
  }
  if (unit.empty()) return choice;
  const double metres = units.contains(unit) ? units.at(unit) : ParseNumber(unit).value_or(0);
  if (!(metres >= 1e-9 && metres <= 1e9)) {
    return absl::InvalidArgumentError(
        "the unit must be m, dm, cm, mm, in, ft or a number of metres, not " + Quoted(unit));
  }
  choice.unit_metres = metres;
  return choice;
}

void ChangeSpace(PointCloud& cloud, const Space& from, const Space& to) {
  if (const double factor = from.unit_metres / to.unit_metres; factor != 1) {
    for (const auto& [name, width] : {std::pair("position", 3), {"velocity", 3}, {"radius", 1}}) {
      for (float& value : cloud.Edit<float>(name, width))
        value = static_cast<float>(value * factor);
    }
  }
  if (from.is_z_up == to.is_z_up) return;
  // This is a rotation of 90 degrees about x. A quaternion's axis rotates like any vector, and so
  // must the instance that the quaternion orients.
  for (const auto& [name, width] : {std::pair("position", 3),
                                    {"velocity", 3},
                                    {"normal", 3},
                                    {"spin", 3},
                                    {"orientation", 4},
                                    {"scale", 3}}) {
    const std::span<float> values = cloud.Edit<float>(name, width);
    const bool has_sign = std::string_view(name) != "scale";
    for (size_t i = 0; i < values.size(); i += width) {
      std::swap(values[i + 1], values[i + 2]);
      float& mirrored = values[i + (to.is_z_up ? 1 : 2)];
      if (has_sign) mirrored = 0 - mirrored;
    }
  }
}

}  // namespace spindrift::client

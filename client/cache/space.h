// The axes and the unit of length of a cache. Every space is right-handed.
#pragma once

#include <optional>

#include <absl/status/statusor.h>

#include "client/cache/point_cloud.h"

namespace spindrift::client {

// The defaults are a scene's own space.
struct Space {
  bool operator==(const Space&) const = default;

  bool is_z_up = false;
  double unit_metres = 1;
};

// The parts of a space that the user has chosen.
struct SpaceChoice {
  // Either may be empty. `up` is y or z; `unit` is a name such as cm, or a number of metres.
  static absl::StatusOr<SpaceChoice> Parse(const std::string& up, const std::string& unit);

  Space Over(const Space& usual) const {
    return {is_z_up.value_or(usual.is_z_up), unit_metres.value_or(usual.unit_metres)};
  }

  std::optional<bool> is_z_up;
  std::optional<double> unit_metres;
};

// Converts the columns whose meaning is known. A scene's custom vector attributes could mean
// anything, so they are left unchanged.
void ChangeSpace(PointCloud& cloud, const Space& from, const Space& to);

}  // namespace spindrift::client

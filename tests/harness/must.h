#pragma once

#include <stdexcept>
#include <utility>

namespace spindrift::test {

// The value of an absl::StatusOr. An error ends the test, with its message.
template <class StatusOr>
auto Must(StatusOr result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace spindrift::test

// Reads previews. viewer/src/codec/ is its twin, and a test holds the two to the same results.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "spindrift/v1/preview.pb.h"

namespace spindrift::wire {

struct Preview {
  v1::PreviewHeader header;
  // x, y and z of each particle, in metres.
  std::vector<double> positions;
  // In the same order, with each particle's components together.
  std::map<std::string, std::vector<double>> attributes;
};

// Reads one frame, starting with `first`. `next` gives each further part, or false if there is
// none. Damage is DATA_LOSS.
absl::StatusOr<Preview> DecodePreview(
    const v1::PreviewPart& first, absl::FunctionRef<absl::StatusOr<bool>(v1::PreviewPart&)> next);
absl::StatusOr<Preview> DecodePreview(const std::vector<v1::PreviewPart>& parts);

}  // namespace spindrift::wire

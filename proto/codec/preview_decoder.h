// Decodes previews. viewer/src/codec/ implements the same decoder, and a test checks that the two
// agree.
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
  // The values are in the same order, and the components of one particle are adjacent.
  std::map<std::string, std::vector<double>> attributes;
};

// Decodes one frame, starting with `first`. `next` supplies each further part, and returns false if
// there is none. Damaged input gives DATA_LOSS.
absl::StatusOr<Preview> DecodePreview(
    const v1::PreviewPart& first, absl::FunctionRef<absl::StatusOr<bool>(v1::PreviewPart&)> next);
absl::StatusOr<Preview> DecodePreview(const std::vector<v1::PreviewPart>& parts);

}  // namespace spindrift::wire

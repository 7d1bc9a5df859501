// The attributes that a preview can carry, and their quantisation.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/rpc/frame.h"
#include "spindrift/v1/preview.pb.h"

namespace spindrift::wire {

// Returns the frame's own attributes, followed by those that can be derived from it.
std::vector<std::string> AvailableAttributes(const Frame& frame);
// Returns the name of the column that an attribute is made from.
std::string SourceColumnOf(const std::string& attribute);

struct CodedAttribute {
  v1::PreviewAttribute description;
  // There is one stream for each component and each byte of its code. A stream has one byte for
  // each chosen particle.
  std::vector<std::vector<uint8_t>> byte_streams;
};

// Returns nullopt if the frame has no such attribute. A value that is not finite is coded as the
// min.
std::optional<CodedAttribute> CodeAttribute(const Frame& frame, const std::string& name,
                                            std::span<const uint32_t> chosen, int bits);

}  // namespace spindrift::wire

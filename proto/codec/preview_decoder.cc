#include "proto/codec/preview_decoder.h"

#include <cmath>
#include <cstring>

#include "proto/codec/preview_format.h"
#include "status_macros.h"

namespace spindrift::wire {
namespace {

absl::Status CheckHeader(const v1::PreviewHeader& header) {
  if (header.particles() < 0 || header.blocks() < 0 || !(header.cell() > 0) ||
      !std::isfinite(header.cell())) {
    return DamagedPreview("its header is impossible");
  }
  for (const v1::PreviewAttribute& attribute : header.attributes()) {
    if (attribute.components() < 1 || attribute.components() > kMaxComponents ||
        attribute.bytes() < 1 || attribute.bytes() > 8 ||
        !std::isfinite(attribute.min() + attribute.step())) {
      return DamagedPreview("an attribute is impossible");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadPositions(const v1::PreviewBlock& block, double cell,
                           std::vector<double>& positions) {
  ASSIGN_OR_RETURN(const std::string codes, Decompress(block.gap_codes(), block.particles()));
  const std::string bits = block.gap_bits() + std::string(sizeof(uint64_t), '\0');
  size_t at = 0;
  uint64_t key = 0;
  for (const char byte : codes) {
    const int code = static_cast<uint8_t>(byte);
    const int rest = std::max(code / 4 - 1, 0);
    if (rest > kKeyBits - 3 || at + rest > block.gap_bits().size() * 8) {
      return DamagedPreview("a block's gaps overrun it");
    }
    uint64_t word = 0;
    std::memcpy(&word, &bits[at / 8], sizeof word);
    key += static_cast<uint64_t>(code - rest * 4) << rest |
           (word >> at % 8 & ((uint64_t{1} << rest) - 1));
    at += rest;
    if (key >> kKeyBits != 0) return DamagedPreview("a particle is outside its block");
    for (int axis = 0; axis < 3; ++axis) {
      positions.push_back((static_cast<double>(block.corner(axis)) + GatherBits(key >> axis)) *
                          cell);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadAttribute(const v1::PreviewAttribute& attribute, const std::string& compressed,
                           size_t count, std::vector<double>& values) {
  const size_t components = attribute.components();
  ASSIGN_OR_RETURN(const std::string differences,
                   Decompress(compressed, count * components * attribute.bytes()));
  const size_t first = values.size();
  values.resize(first + count * components);
  const char* difference = differences.data();
  for (size_t component = 0; component < components; ++component) {
    for (int byte = 0; byte < attribute.bytes(); ++byte) {
      const double weight = std::ldexp(1.0, 8 * byte);
      uint8_t code = 0;
      for (size_t i = 0; i < count; ++i) {
        code += *difference++;
        values[first + i * components + component] += code * weight;
      }
    }
  }
  for (size_t i = first; i < values.size(); ++i) {
    values[i] = attribute.min() + attribute.step() * values[i];
  }
  return absl::OkStatus();
}

absl::Status ReadBlock(const v1::PreviewPart& part, Preview& preview) {
  const v1::PreviewHeader& header = preview.header;
  v1::PreviewBlock block;
  RETURN_IF_ERROR(ParseWithCrc(part.block(), block));
  if (block.particles() < 1 || block.particles() > kBlockParticles ||
      block.particles() > header.particles() - std::ssize(preview.positions) / 3 ||
      block.corner_size() != 3 || block.attributes_size() != header.attributes_size()) {
    return DamagedPreview("a block does not fit its header");
  }
  RETURN_IF_ERROR(ReadPositions(block, header.cell(), preview.positions));
  for (int i = 0; i < header.attributes_size(); ++i) {
    RETURN_IF_ERROR(ReadAttribute(header.attributes(i), block.attributes(i), block.particles(),
                                  preview.attributes[header.attributes(i).name()]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Preview> DecodePreview(
    const v1::PreviewPart& first, absl::FunctionRef<absl::StatusOr<bool>(v1::PreviewPart&)> next) {
  Preview preview;
  RETURN_IF_ERROR(ParseWithCrc(first.header(), preview.header));
  RETURN_IF_ERROR(CheckHeader(preview.header));
  for (const v1::PreviewAttribute& attribute : preview.header.attributes()) {
    if (!preview.attributes.try_emplace(attribute.name()).second) {
      return DamagedPreview("an attribute comes twice");
    }
  }
  v1::PreviewPart part;
  for (int32_t block = 0; block < preview.header.blocks(); ++block) {
    ASSIGN_OR_RETURN(const bool more, next(part));
    if (!more) return DamagedPreview("it is cut short");
    RETURN_IF_ERROR(ReadBlock(part, preview));
  }
  if (std::ssize(preview.positions) / 3 != preview.header.particles()) {
    return DamagedPreview("it lacks particles");
  }
  return preview;
}

absl::StatusOr<Preview> DecodePreview(const std::vector<v1::PreviewPart>& parts) {
  if (parts.empty()) return DamagedPreview("it is cut short");
  size_t taken = 1;
  return DecodePreview(parts[0], [&](v1::PreviewPart& part) -> absl::StatusOr<bool> {
    if (taken == parts.size()) return false;
    part = parts[taken++];
    return true;
  });
}

}  // namespace spindrift::wire

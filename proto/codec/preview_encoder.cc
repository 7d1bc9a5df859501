#include "proto/codec/preview_encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "proto/codec/preview_attributes.h"
#include "proto/codec/preview_format.h"
#include "proto/codec/stable_subset.h"
#include "status_macros.h"

namespace spindrift::wire {
namespace {

constexpr int kMaxAttributes = 16;
constexpr int kIndexBits = 64 - kKeyBits;

struct Point {
  Cell cell;
  // The point's index among the chosen particles.
  uint32_t number;
};

// Sorts by the lowest `bits` bits of the keys, which lie above each entry's kIndexBits of index.
void RadixSort(std::vector<uint64_t>& entries, std::vector<uint64_t>& spare, int bits) {
  constexpr int kDigitBits = 10;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  if (entries.size() <= kDigitMask / 4) return std::sort(entries.begin(), entries.end());
  spare.resize(entries.size());
  for (int shift = kIndexBits; shift < kIndexBits + bits; shift += kDigitBits) {
    std::array<uint32_t, kDigitMask + 1> starts = {};
    for (const uint64_t entry : entries) ++starts[entry >> shift & kDigitMask];
    for (uint32_t sum = 0; uint32_t & start : starts) start = std::exchange(sum, sum + start);
    for (const uint64_t entry : entries) spare[starts[entry >> shift & kDigitMask]++] = entry;
    entries.swap(spare);
  }
}

void PutGaps(const std::vector<uint64_t>& entries, v1::PreviewBlock& block) {
  std::string codes(entries.size(), '\0');
  std::string bits(entries.size() * kKeyBits / 8 + sizeof(uint64_t), '\0');
  char* out = bits.data();
  uint64_t pending = 0;
  int pending_bits = 0;
  uint64_t last = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const uint64_t key = entries[i] >> kIndexBits;
    const uint64_t gap = key - std::exchange(last, key);
    const int rest = static_cast<int>(std::bit_width(gap | 7)) - 3;
    codes[i] = static_cast<char>(rest * 4 + static_cast<int>(gap >> rest));
    pending |= (gap & ((uint64_t{1} << rest) - 1)) << pending_bits;
    pending_bits += rest;
    std::memcpy(out, &pending, sizeof pending);
    out += pending_bits / 8;
    pending >>= pending_bits / 8 * 8;
    pending_bits %= 8;
  }
  block.set_gap_codes(Compress(codes));
  block.set_gap_bits(bits.data(), out - bits.data() + (pending_bits > 0 ? 1 : 0));
}

class BlockWriter {
 public:
  BlockWriter(const std::vector<CodedAttribute>& attributes, std::vector<v1::PreviewPart>& parts)
      : attributes_(attributes), parts_(parts) {}

  // Writes one block, or several if the points are too far apart for one.
  void Write(std::span<Point> points) {
    Cell low = points[0].cell;
    Cell high = low;
    for (const Point& point : points) {
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], point.cell[axis]);
        high[axis] = std::max(high[axis], point.cell[axis]);
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (high[axis] - low[axis] < kBlockCells) continue;
      const int32_t middle = low[axis] + (high[axis] - low[axis]) / 2;
      const auto upper = std::partition(points.begin(), points.end(), [&](const Point& point) {
        return point.cell[axis] <= middle;
      });
      Write({points.begin(), upper});
      return Write({upper, points.end()});
    }
    WriteNear(points, low);
  }

 private:
  void WriteNear(std::span<const Point> points, const Cell& corner) {
    entries_.resize(points.size());
    uint64_t used = 0;
    for (size_t i = 0; i < points.size(); ++i) {
      const Cell& cell = points[i].cell;
      const uint64_t key = SpreadBits(cell[0] - corner[0]) | SpreadBits(cell[1] - corner[1]) << 1 |
                           SpreadBits(cell[2] - corner[2]) << 2;
      used |= key;
      entries_[i] = key << kIndexBits | i;
    }
    RadixSort(entries_, spare_, static_cast<int>(std::bit_width(used)));

    v1::PreviewBlock block;
    block.set_particles(static_cast<int32_t>(points.size()));
    block.mutable_corner()->Assign(corner.begin(), corner.end());
    PutGaps(entries_, block);
    order_.resize(attributes_.empty() ? 0 : points.size());
    for (size_t i = 0; i < order_.size(); ++i) {
      order_[i] = points[entries_[i] % kBlockParticles].number;
    }
    for (const CodedAttribute& attribute : attributes_) PutAttribute(attribute, block);
    parts_.emplace_back().set_block(SerializeWithCrc(block));
  }

  void PutAttribute(const CodedAttribute& attribute, v1::PreviewBlock& block) const {
    std::string differences(attribute.byte_streams.size() * order_.size(), '\0');
    char* out = differences.data();
    for (const std::vector<uint8_t>& stream : attribute.byte_streams) {
      const uint8_t* codes = stream.data();
      uint8_t last = 0;
      for (const uint32_t number : order_) {
        *out++ = static_cast<char>(codes[number] - std::exchange(last, codes[number]));
      }
    }
    block.add_attributes(Compress(differences));
  }

  const std::vector<CodedAttribute>& attributes_;
  std::vector<v1::PreviewPart>& parts_;
  // Each entry is a Morton key in the high bits, and its point's index in the block in the low
  // bits.
  std::vector<uint64_t> entries_, spare_;
  std::vector<uint32_t> order_;
};

absl::Status WriteBlocks(const Frame& frame, std::span<const uint32_t> chosen, double cell,
                         BlockWriter& writer) {
  // Adding this to a coordinate of smaller magnitude makes it positive, so that a cast rounds it
  // down.
  constexpr int32_t kGridOffset = 1 << 30;
  const double per_metre = 1 / cell;
  const char* positions = frame.Find("position")->values().data();
  std::vector<Point> points;
  for (size_t first = 0; first < chosen.size(); first += kBlockParticles) {
    points.resize(std::min<size_t>(kBlockParticles, chosen.size() - first));
    for (size_t i = 0; i < points.size(); ++i) {
      float metres[3];
      std::memcpy(metres, positions + chosen[first + i] * sizeof metres, sizeof metres);
      for (int axis = 0; axis < 3; ++axis) {
        const double cells = metres[axis] * per_metre;
        if (!(std::abs(cells) < kGridOffset - 1)) {
          return absl::OutOfRangeError("a particle is beyond the reach of the preview's grid");
        }
        points[i].cell[axis] = static_cast<int32_t>(cells + (kGridOffset + 0.5)) - kGridOffset;
      }
      points[i].number = static_cast<uint32_t>(first + i);
    }
    writer.Write(points);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::PreviewOptions> ResolvePreviewOptions(v1::PreviewOptions options) {
  if (options.cells_per_spacing() == 0) options.set_cells_per_spacing(16);
  if (options.attribute_bits() == 0) options.set_attribute_bits(8);
  if (options.cells_per_spacing() < 1 || options.cells_per_spacing() > 256) {
    return absl::InvalidArgumentError("cells_per_spacing must be from 1 to 256");
  }
  if (options.attribute_bits() < 1 || options.attribute_bits() > 16) {
    return absl::InvalidArgumentError("attribute_bits must be from 1 to 16");
  }
  if (options.most_particles() < 0) {
    return absl::InvalidArgumentError("most_particles must not be negative");
  }
  if (options.attributes_size() > kMaxAttributes) {
    return absl::InvalidArgumentError("a preview takes 16 attributes at most");
  }
  std::vector<std::string> names(options.attributes().begin(), options.attributes().end());
  std::sort(names.begin(), names.end());
  options.mutable_attributes()->Assign(names.begin(), std::unique(names.begin(), names.end()));
  return options;
}

bool PreviewReads(const v1::PreviewOptions& options, const std::string& column) {
  return column == "position" || (column == "id" && options.most_particles() > 0) ||
         std::ranges::any_of(options.attributes(), [&](const std::string& attribute) {
           return SourceColumnOf(attribute) == column;
         });
}

absl::StatusOr<std::vector<v1::PreviewPart>> EncodePreview(const Frame& frame, double spacing,
                                                           const v1::PreviewOptions& options) {
  ASSIGN_OR_RETURN(const v1::PreviewOptions resolved, ResolvePreviewOptions(options));
  const int64_t count = frame.header.particles();
  const bool is_thinned = resolved.most_particles() > 0 && count > resolved.most_particles();
  if (count > 0 && (!frame.Has("position", v1::Column::FLOAT32, 3) ||
                    (is_thinned && !frame.Has("id", v1::Column::INT64, 1)))) {
    return absl::DataLossError("the frame lacks its positions or ids");
  }
  const std::vector<uint32_t> chosen =
      is_thinned ? StableSubset(frame.Values<int64_t>("id"), resolved.most_particles())
                 : AllOf(count);

  v1::PreviewHeader header;
  *header.mutable_frame() = frame.header;
  header.set_particles(std::ssize(chosen));
  header.set_cell(spacing / resolved.cells_per_spacing());
  for (const std::string& name : AvailableAttributes(frame)) header.add_available(name);
  std::vector<CodedAttribute> attributes;
  for (const std::string& name : resolved.attributes()) {
    auto coded = CodeAttribute(frame, name, chosen, resolved.attribute_bits());
    if (!coded) continue;
    *header.add_attributes() = coded->description;
    attributes.push_back(*std::move(coded));
  }

  std::vector<v1::PreviewPart> parts(1);
  BlockWriter writer(attributes, parts);
  if (count > 0) RETURN_IF_ERROR(WriteBlocks(frame, chosen, header.cell(), writer));
  header.set_blocks(static_cast<int32_t>(parts.size() - 1));
  parts[0].set_header(SerializeWithCrc(header));
  return parts;
}

}  // namespace spindrift::wire

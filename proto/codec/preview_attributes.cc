#include "proto/codec/preview_attributes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "proto/codec/preview_format.h"

namespace spindrift::wire {
namespace {

constexpr const char* kSpeed = "speed";
constexpr const char* kPartition = "partition";

template <class T>
std::vector<T> Pick(const v1::Column& column, std::span<const uint32_t> chosen) {
  const size_t components = column.components();
  const char* source = column.values().data();
  std::vector<T> values(chosen.size() * components);
  T* out = values.data();
  for (const uint32_t particle : chosen) {
    for (size_t i = 0; i < components; ++i) {
      std::memcpy(out++, source + (particle * components + i) * sizeof(T), sizeof(T));
    }
  }
  return values;
}

std::vector<float> Speeds(const v1::Column& velocity, std::span<const uint32_t> chosen) {
  const char* source = velocity.values().data();
  std::vector<float> speeds(chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    float v[3];
    std::memcpy(v, source + chosen[i] * sizeof v, sizeof v);
    speeds[i] = std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
  }
  return speeds;
}

// `chosen` is in ascending order.
std::vector<int32_t> Partitions(const v1::FrameHeader& header, std::span<const uint32_t> chosen) {
  std::vector<int32_t> partitions(chosen.size());
  int32_t passed = 0;
  int64_t end = 0;
  for (size_t i = 0; i < chosen.size(); ++i) {
    while (chosen[i] >= end && passed < header.partition_particles_size()) {
      end += header.partition_particles(passed++);
    }
    partitions[i] = std::max(passed - 1, 0);
  }
  return partitions;
}

template <class T, class ToCode>
void FillByteStreams(const std::vector<T>& values, const ToCode& to_code, CodedAttribute& coded) {
  const size_t components = coded.description.components();
  const size_t count = values.size() / components;
  for (size_t component = 0; component < components; ++component) {
    for (int byte = 0; byte < coded.description.bytes(); ++byte) {
      uint8_t* stream = coded.byte_streams.emplace_back(count).data();
      const T* source = values.data();
      for (size_t i = 0; i < count; ++i) {
        stream[i] = static_cast<uint8_t>(to_code(source[i * components + component]) >> 8 * byte);
      }
    }
  }
}

template <class T>
CodedAttribute Quantise(const std::string& name, int components, const std::vector<T>& values,
                        int bits) {
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::lowest();
  for (const T value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) low = high = 0;
  CodedAttribute coded;
  v1::PreviewAttribute& description = coded.description;
  description.set_name(name);
  description.set_components(components);
  description.set_min(static_cast<double>(low));
  description.set_max(static_cast<double>(high));
  if constexpr (std::is_integral_v<T>) {
    const auto to_code = [low](T value) {
      return static_cast<uint64_t>(value) - static_cast<uint64_t>(low);
    };
    description.set_is_integer(true);
    description.set_step(1);
    description.set_bytes((static_cast<int>(std::bit_width(to_code(high) | 1)) + 7) / 8);
    FillByteStreams(values, to_code, coded);
  } else {
    description.set_step((description.max() - description.min()) / ((1 << bits) - 1));
    description.set_bytes((bits + 7) / 8);
    const double per_unit = high > low ? 1 / description.step() : 0;
    const auto to_code = [low, per_unit](double value) {
      return std::isfinite(value) ? static_cast<uint32_t>((value - low) * 2 * per_unit + 1) / 2 : 0;
    };
    FillByteStreams(values, to_code, coded);
  }
  return coded;
}

}  // namespace

std::vector<std::string> AvailableAttributes(const Frame& frame) {
  std::vector<std::string> names;
  for (const v1::Column& column : frame.columns) {
    if (column.name() != "position" && column.components() <= kMaxComponents) {
      names.push_back(column.name());
    }
  }
  if (frame.Find("velocity") != nullptr) names.emplace_back(kSpeed);
  names.emplace_back(kPartition);
  return names;
}

std::string SourceColumnOf(const std::string& attribute) {
  return attribute == kSpeed ? "velocity" : attribute;
}

std::optional<CodedAttribute> CodeAttribute(const Frame& frame, const std::string& name,
                                            std::span<const uint32_t> chosen, int bits) {
  if (name == kPartition) return Quantise(name, 1, Partitions(frame.header, chosen), bits);
  if (name == kSpeed && frame.Has("velocity", v1::Column::FLOAT32, 3)) {
    return Quantise(name, 1, Speeds(*frame.Find("velocity"), chosen), bits);
  }
  const v1::Column* column = frame.Find(name);
  if (column == nullptr || column->components() > kMaxComponents ||
      !frame.Has(name, column->type(), column->components())) {
    return std::nullopt;
  }
  const auto quantise = [&](const auto& values) {
    return Quantise(name, column->components(), values, bits);
  };
  if (column->type() == v1::Column::FLOAT32) return quantise(Pick<float>(*column, chosen));
  if (column->type() == v1::Column::INT32) return quantise(Pick<int32_t>(*column, chosen));
  if (column->type() == v1::Column::INT64) return quantise(Pick<int64_t>(*column, chosen));
  return std::nullopt;
}

}  // namespace spindrift::wire

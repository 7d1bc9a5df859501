// Particles in host memory, stored in the columns of a Schema.
#pragma once

#include <bit>
#include <vector>

#include "gpu/particles/schema.h"

namespace spindrift {

struct HostParticles {
  int64_t count = 0;
  // Indexed by column number. Columns that were not requested are empty.
  std::vector<std::vector<uint32_t>> columns;

  // Resizes the state columns. New particles are all zero.
  void Resize(const Schema& schema, int64_t new_count) {
    count = new_count;
    columns.resize(schema.column_count());
    for (const int column : schema.StateColumns()) columns[column].resize(count);
  }

  template <class T>
  T Get(Attribute<T> attribute, int64_t i) const {
    Words<T> words;
    for (int word = 0; word < Attribute<T>::kColumns; ++word) {
      words.values[word] = columns[attribute.column + word][i];
    }
    return std::bit_cast<T>(words);
  }

  template <class T>
  void Set(Attribute<T> attribute, int64_t i, const T& value) {
    const auto words = std::bit_cast<Words<T>>(value);
    for (int word = 0; word < Attribute<T>::kColumns; ++word) {
      columns[attribute.column + word][i] = words.values[word];
    }
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  template <class T>
  struct Words {
    uint32_t values[Attribute<T>::kColumns];
  };
};

}  // namespace spindrift

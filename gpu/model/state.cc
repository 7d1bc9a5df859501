#include "gpu/model/state.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace spindrift {

uint64_t HashParticles(const Schema& schema, const HostParticles& particles) {
  return HashParticles(schema, particles, [](int64_t) { return true; });
}

uint64_t HashParticles(const Schema& schema, const HostParticles& particles,
                       absl::FunctionRef<bool(int64_t row)> picks) {
  const std::vector<int> columns = schema.StateColumns();
  std::vector<uint32_t> words(columns.size());
  uint64_t sum = 0;
  for (int64_t i = 0; i < particles.count; ++i) {
    if (!picks(i)) continue;
    for (size_t word = 0; word < words.size(); ++word) {
      words[word] = particles.columns[columns[word]][i];
    }
    sum += XXH3_64bits(words.data(), words.size() * sizeof(uint32_t));
  }
  return sum;
}

}  // namespace spindrift

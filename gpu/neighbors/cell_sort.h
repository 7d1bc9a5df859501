#pragma once

#include "gpu/neighbors/sort_kernels.h"
#include "gpu/particles/key_bits.h"
#include "gpu/particles/particle_set.h"

namespace spindrift {

// Finds the global order of one set's owned particles.
class CellSort {
 public:
  explicit CellSort(Device& device)
      : keys_(device), sorted_keys_(device), slots_(device), bits_(device, 3) {}

  // `kept_count` is how many of the owned particles lie in `kept`; the rest are left out.
  void Sort(ParticleSet& set, const CoreAttributes& core, KeyRange kept, int32_t kept_count);
  // It sorts by the bits that earlier keys used. This waits, and returns whether those were enough.
  // If not, the order was some permutation of the particles, and Sort must be called again.
  absl::StatusOr<bool> Confirm() { return bits_.Confirm(); }

  int32_t count() const { return count_; }
  // The slot of each particle in order, for ParticleSet::Reorder, and its cell.
  In<int32_t> order() const { return slots_; }
  In<CellKey> keys() const { return sorted_keys_; }

  // The cell of every slot of the reordered set, once its ghosts have their positions.
  In<CellKey> KeysWithGhosts(ParticleSet& set, const CoreAttributes& core);

  // Lends the memory of order() and of KeysWithGhosts until the next sort: two arrays of twice
  // `count` floats.
  std::array<Out<float>, 2> Lend(int32_t count);

 private:
  Buffer<CellKey> keys_, sorted_keys_;
  // Before the sort, and then after it.
  Buffer<int32_t> slots_;
  KeyBits bits_;
  int32_t count_ = 0;
};

}  // namespace spindrift

// The spatial sort, which finds the global order of one set's owned particles.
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

  // Sorts the owned particles whose cells lie in `kept`, and leaves out the rest. `kept_count` is
  // the number of the former.
  void Sort(ParticleSet& set, const CoreAttributes& core, KeyRange kept, int32_t kept_count);
  // Sort speculates that the key bits that earlier keys used are enough. This waits, and returns
  // whether they were. If not, order() is an arbitrary permutation of the particles, and Sort must
  // be called again.
  absl::StatusOr<bool> Confirm() { return bits_.Confirm(); }

  int32_t count() const { return count_; }
  // The slot and the cell key of each particle, in sorted order. order() is for
  // ParticleSet::Reorder.
  In<int32_t> order() const { return slots_; }
  In<CellKey> keys() const { return sorted_keys_; }

  // The cell key of every slot of the reordered set. The ghosts must already have their positions.
  In<CellKey> KeysWithGhosts(ParticleSet& set, const CoreAttributes& core);

  // Returns the memory of order() and of KeysWithGhosts as scratch space until the next sort. Each
  // of the two arrays holds twice `count` floats.
  std::array<Out<float>, 2> BorrowScratch(int32_t count);

 private:
  Buffer<CellKey> keys_, sorted_keys_;
  // The first half is the sort's input, and later order(). The second half is the sort's output.
  Buffer<int32_t> slots_;
  KeyBits bits_;
  int32_t count_ = 0;
};

}  // namespace spindrift

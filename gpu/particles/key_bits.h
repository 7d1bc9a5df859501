// Finds which bits of a set of sort keys determine their order. A GPU's radix sort takes one pass
// for every eight bits, so it gains by skipping the others. The cpu's sort does not, and is given
// all the bits.
#pragma once

#include <bit>
#include <optional>

#include "gpu/device/buffer.h"
#include "gpu/particles/key_bits_kernel.h"

namespace spindrift {

class KeyBits {
 public:
  // See FindKeyBits for the meaning of `stride`.
  KeyBits(Device& device, int32_t stride)
      : device_(device), stride_(stride), found_(device), host_found_(device) {}

  // Starts to examine the keys and, without waiting, returns the bits that earlier keys used.
  uint64_t Guess(In<uint64_t> keys, int32_t count) {
    if (!device_.is_async() || count == 0) return ~uint64_t{0};
    const uint64_t zero[] = {0};
    found_.Assign(zero);
    device_.Launch("particles.key_bits", {0, count},
                   FindKeyBits{keys, stride_, known_.value_or(0), found_});
    host_found_.Download(found_.data(), 1);
    is_pending_ = true;
    return known_.value_or(~uint64_t{0});
  }

  // Waits, and returns whether the last guess covered all the bits of its keys. If it did not, the
  // next guess will.
  absl::StatusOr<bool> Confirm() {
    if (!std::exchange(is_pending_, false)) return true;
    ASSIGN_OR_RETURN(const auto new_bits, host_found_.Await());
    const bool was_right = !known_ || new_bits[0] == 0;
    known_ = known_.value_or(0) | new_bits[0];
    return was_right;
  }

  // Waits for the keys to be examined, and returns bits that are certain to cover them.
  absl::StatusOr<uint64_t> Measure(In<uint64_t> keys, int32_t count) {
    Guess(keys, count);
    RETURN_IF_ERROR(Confirm().status());
    return known_.value_or(~uint64_t{0});
  }

 private:
  Device& device_;
  int32_t stride_;
  Buffer<uint64_t> found_;
  HostBuffer<uint64_t> host_found_;
  std::optional<uint64_t> known_;
  bool is_pending_ = false;
};

// The mask of the bits that the numbers from zero to `largest` use.
inline uint64_t BitsUpTo(uint64_t largest) { return std::bit_ceil(largest + 1) - 1; }

}  // namespace spindrift

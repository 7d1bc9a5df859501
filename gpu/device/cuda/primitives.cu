#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/device/cuda/primitives.h"

namespace spindrift {

cudaError_t CubSortPairs(void* scratch, size_t& scratch_bytes, const uint64_t* keys,
                         const int32_t* values, uint64_t* sorted_keys, int32_t* sorted_values,
                         int32_t count, int begin_bit, int end_bit, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, keys, sorted_keys, values,
                                         sorted_values, count, begin_bit, end_bit, stream);
}

cudaError_t CubExclusiveScan(void* scratch, size_t& scratch_bytes, int64_t* values, int32_t count,
                             cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, values, values, count, stream);
}

}  // namespace spindrift

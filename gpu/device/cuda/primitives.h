// CUB's sort and scan, wrapped in plain functions so that nvcc sees nothing else of the engine. If
// `scratch` is null, each function only sets `scratch_bytes` to the size that it needs.
#pragma once

#include <cstddef>
#include <cstdint>

#include <cuda_runtime.h>

namespace spindrift {

cudaError_t CubSortPairs(void* scratch, size_t& scratch_bytes, const uint64_t* keys,
                         const int32_t* values, uint64_t* sorted_keys, int32_t* sorted_values,
                         int32_t count, int begin_bit, int end_bit, cudaStream_t stream);

cudaError_t CubExclusiveScan(void* scratch, size_t& scratch_bytes, int64_t* values, int32_t count,
                             cudaStream_t stream);

}  // namespace spindrift

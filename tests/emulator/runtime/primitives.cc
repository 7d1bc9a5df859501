// Stands in for CUB, whose kernels need shared memory and barriers.
#include "gpu/device/cuda/primitives.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "tests/emulator/machine.h"

namespace spindrift {
namespace {

template <class T>
std::span<T> Translate(T* memory, int32_t count, int gpu) {
  return {reinterpret_cast<T*>(emulator::Machine::Translate(memory, count * sizeof(T), gpu)),
          static_cast<size_t>(count)};
}

// As CUB does, it reports an error that an earlier call has left, and overwrites its scratch.
cudaError_t Queue(void* scratch, size_t& scratch_bytes, size_t needed, int launches,
                  cudaStream_t handle, const std::function<void(int gpu)>& work) {
  return emulator::Call([&](emulator::Machine& machine) {
    if (emulator::LastError() != cudaSuccess) return emulator::LastError();
    if (scratch == nullptr) {
      scratch_bytes = needed;
      return cudaSuccess;
    }
    emulator::Stream& stream = machine.Find(handle);
    if (stream.gpu != emulator::CurrentGpu()) return cudaErrorInvalidResourceHandle;
    if (scratch_bytes < needed) return cudaErrorInvalidValue;
    machine.counts.calls += launches - 1;
    stream.Queue([=, gpu = stream.gpu] {
      std::memset(emulator::Machine::Translate(scratch, needed, gpu), emulator::kPoison, needed);
      work(gpu);
    });
    return cudaSuccess;
  });
}

}  // namespace

cudaError_t CubSortPairs(void* scratch, size_t& scratch_bytes, const uint64_t* keys,
                         const int32_t* values, uint64_t* sorted_keys, int32_t* sorted_values,
                         int32_t count, int begin_bit, int end_bit, cudaStream_t stream) {
  if (begin_bit < 0 || end_bit <= begin_bit || end_bit > 64 || keys == sorted_keys ||
      values == sorted_values)
    return cudaErrorInvalidValue;
  const int passes = (end_bit - begin_bit + 7) / 8;
  const uint64_t mask = ~uint64_t{0} >> (64 - (end_bit - begin_bit)) << begin_bit;
  // Two clears, a histogram and its scan, and then a clear and a launch for each pass.
  return Queue(scratch, scratch_bytes, size_t{12} * count + 1024, 4 + 2 * passes, stream,
               [=](int gpu) {
                 emulator::Machine::Get().counts.sort_passes += passes;
                 const std::span in_keys = Translate(keys, count, gpu);
                 const std::span in_values = Translate(values, count, gpu);
                 const std::span out_keys = Translate(sorted_keys, count, gpu);
                 const std::span out_values = Translate(sorted_values, count, gpu);
                 std::vector<int32_t> order(count);
                 std::iota(order.begin(), order.end(), 0);
                 std::ranges::stable_sort(order, {}, [&](int32_t i) { return in_keys[i] & mask; });
                 for (int32_t i = 0; i < count; ++i) {
                   out_keys[i] = in_keys[order[i]];
                   out_values[i] = in_values[order[i]];
                 }
               });
}

cudaError_t CubExclusiveScan(void* scratch, size_t& scratch_bytes, int64_t* values, int32_t count,
                             cudaStream_t stream) {
  return Queue(scratch, scratch_bytes, 1024, 2, stream, [=](int gpu) {
    const std::span own = Translate(values, count, gpu);
    std::exclusive_scan(own.begin(), own.end(), own.begin(), int64_t{0});
  });
}

}  // namespace spindrift

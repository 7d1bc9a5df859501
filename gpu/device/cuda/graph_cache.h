// CUDA graphs for the batches of launches that come again. A batch's shape is its kernels, their
// GPUs and their order; nothing else of it is in a graph (see launch.h).
#pragma once

#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "gpu/device/cuda/stream.h"

namespace spindrift {

// One launch of a batch.
struct BatchNode {
  CudaStream* stream;
  const void* entry;
  // Null for the device's own copies, which are not timed.
  const char* label;
  // Its LaunchHead, in the stream's table.
  std::byte* launch;
  int32_t blocks;
  // The earlier nodes that it must follow.
  std::vector<int32_t> after;
};

class GraphCache {
 public:
  GraphCache() = default;
  GraphCache(const GraphCache&) = delete;
  GraphCache& operator=(const GraphCache&) = delete;
  ~GraphCache();

  // Null the first time that a shape is seen, since many never come again; and where CUDA cannot
  // make the graph. The caller then launches the kernels one by one.
  cudaGraphExec_t Find(std::span<const BatchNode> batch);

 private:
  struct Entry {
    cudaGraphExec_t graph = nullptr;
    // By node. The graph serves any batch that needs no more.
    std::vector<int32_t> blocks;
    int64_t last_use = 0;
    bool has_failed = false;
  };

  static void Build(std::span<const BatchNode> batch, Entry& entry);
  static void Destroy(Entry& entry);

  absl::flat_hash_map<std::vector<uintptr_t>, Entry> entries_;
  std::vector<uintptr_t> shape_;
  int64_t uses_ = 0;
};

}  // namespace spindrift

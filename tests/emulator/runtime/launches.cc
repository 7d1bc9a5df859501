// The runtime's calls about kernels and graphs, and those that nvcc's own host code makes.
#include <algorithm>
#include <cstring>
#include <random>

#include "tests/emulator/machine.h"

namespace spindrift::emulator {
namespace {

struct Node {
  KernelLaunch launch;
  std::vector<size_t> after;
};
// A node's handle is its index plus one.
using Graph = std::vector<Node>;
using SharedGraph = std::shared_ptr<const Graph>;

// Runs the nodes in a random topological order, so that a missing edge changes results.
void RunGraph(const Graph& graph) {
  static std::minstd_rand random(1);
  std::vector<std::vector<size_t>> successors(graph.size());
  std::vector<size_t> missing(graph.size());
  std::vector<size_t> ready;
  for (size_t i = 0; i < graph.size(); ++i) {
    for (const size_t earlier : graph[i].after) successors[earlier].push_back(i);
    missing[i] = graph[i].after.size();
    if (missing[i] == 0) ready.push_back(i);
  }
  while (!ready.empty()) {
    std::swap(ready[random() % ready.size()], ready.back());
    const size_t next = ready.back();
    ready.pop_back();
    graph[next].launch.Run();
    for (const size_t successor : successors[next]) {
      if (--missing[successor] == 0) ready.push_back(successor);
    }
  }
}

// Finds the PTX in a fat binary, which the build tells nvcc not to compress. The binary's header
// ends with the size of the rest.
std::string_view PtxIn(const void* wrapper) {
  struct Header {
    uint32_t magic;
    uint16_t version, bytes;
    uint64_t rest;
  };
  struct Wrapper {
    int32_t magic, version;
    const Header* binary;
  };
  const Header* header = static_cast<const Wrapper*>(wrapper)->binary;
  std::string_view binary(reinterpret_cast<const char*>(header), header->bytes + header->rest);
  binary.remove_prefix(std::min(binary.find(".version "), binary.size()));
  return binary.substr(0, binary.find('\0'));
}

}  // namespace

extern "C" {

cudaError_t cudaLaunchKernel(const void* entry, dim3 grid, dim3 block, void** arguments,
                             size_t /*shared_bytes*/, cudaStream_t handle) {
  return Call([&](Machine& machine) {
    Stream& stream = machine.Find(handle);
    if (stream.gpu != CurrentGpu()) return cudaErrorInvalidResourceHandle;
    stream.Queue([launch = KernelLaunch(entry, grid, block, arguments)] { launch.Run(); });
    return cudaSuccess;
  });
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return Call([&](Machine&) {
    *graph = reinterpret_cast<cudaGraph_t>(new Graph);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t handle,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* kernel) {
  return Call([&](Machine&) {
    Graph& graph = *reinterpret_cast<Graph*>(handle);
    std::set<size_t> earlier;
    for (cudaGraphNode_t each : std::span(after, count)) {
      const size_t number = reinterpret_cast<size_t>(each) - 1;
      if (number >= graph.size() || !earlier.insert(number).second) return cudaErrorInvalidValue;
    }
    graph.push_back({{kernel->func, kernel->gridDim, kernel->blockDim, kernel->kernelParams},
                     {earlier.begin(), earlier.end()}});
    *node = reinterpret_cast<cudaGraphNode_t>(graph.size());  // NOLINT(performance-no-int-to-ptr)
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return Call([&](Machine& machine) {
    if (machine.HasFault("no-memory")) return cudaErrorMemoryAllocation;
    *ready = reinterpret_cast<cudaGraphExec_t>(
        new SharedGraph(std::make_shared<const Graph>(*reinterpret_cast<Graph*>(graph))));
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t handle) {
  return Call([&](Machine& machine) {
    ++machine.counts.graph_launches;
    machine.Find(handle).Queue(
        [graph = *reinterpret_cast<SharedGraph*>(ready)] { RunGraph(*graph); });
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return Call([&](Machine&) {
    delete reinterpret_cast<Graph*>(graph);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
  return Call([&](Machine&) {
    delete reinterpret_cast<SharedGraph*>(ready);
    return cudaSuccess;
  });
}

// Before main, each object file registers its code and its kernels through these.
void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(
      &Machine::Get().images.emplace_back(Kernel::Image{PtxIn(wrapper)}));
}
void __cudaRegisterFunction(void** image, const char* entry, char* /*device_function*/,
                            const char* name, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  Machine::Get().kernels[entry] = {reinterpret_cast<Kernel::Image*>(image), name};
}
void __cudaRegisterFatBinaryEnd(void** /*image*/) {}
void __cudaUnregisterFatBinary(void** /*image*/) {}

// nvcc's stubs refer to these, for launches with <<<>>>. The engine makes none.
cudaError_t __cudaPopCallConfiguration(dim3* /*grid*/, dim3* /*block*/, size_t* /*shared_bytes*/,
                                       void* /*stream*/) {
  std::abort();
}
cudaError_t __cudaGetKernel(cudaKernel_t* /*kernel*/, const void* /*entry*/) { std::abort(); }
cudaError_t __cudaLaunchKernel(cudaKernel_t /*kernel*/, dim3 /*grid*/, dim3 /*block*/,
                               void** /*arguments*/, size_t /*shared_bytes*/,
                               cudaStream_t /*stream*/) {
  std::abort();
}

}  // extern "C"
}  // namespace spindrift::emulator

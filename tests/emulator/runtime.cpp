// Stand-ins for the CUDA runtime's calls. Device memory is host memory that starts as NaNs.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "tests/emulator/emulator.h"

struct CUstream_st {};
struct CUevent_st {
  double seconds = 0;
};
struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

constexpr int most_threads = 2048;

double clock_seconds = 0;
std::unique_ptr<CUgraph_st> capturing;
std::map<void*, std::size_t> allocations;

template <class T>
cudaError_t give(T* result, T value) {
  *result = value;
  return cudaSuccess;
}

template <class T>
cudaError_t destroy(T* handle) {
  delete handle;
  return cudaSuccess;
}

cudaError_t refuse_while_capturing() { return capturing ? cudaErrorStreamCaptureUnsupported : cudaSuccess; }

}  // namespace

namespace cnnbench::emulator {

Card& card() {
  static Card card;
  return card;
}

void spend(double seconds) { clock_seconds += seconds; }

void enqueue(std::function<void()> work) {
  if (capturing) {
    capturing->work.push_back(std::move(work));
  } else {
    work();
  }
}

}  // namespace cnnbench::emulator

using cnnbench::emulator::card;
using cnnbench::emulator::enqueue;

// NOLINTBEGIN(readability-*): the names are CUDA's
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "refused by the emulator"; }
const char* cudaGetErrorName(cudaError_t) { return "cudaError"; }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return give(value, card().compute_capability / 10);
    case cudaDevAttrComputeCapabilityMinor:
      return give(value, card().compute_capability % 10);
    case cudaDevAttrMultiProcessorCount:
      return give(value, card().multiprocessors);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
    case cudaDevAttrMaxSharedMemoryPerBlock:
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return give(value, static_cast<int>(card().shared_bytes));
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return give(value, 0);
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return give(value, most_threads);
    default:
      return cudaErrorInvalidValue;
  }
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  card().name.copy(properties->name, sizeof(properties->name) - 1);
  return cudaSuccess;
}

// The emulator has no registers to run out of.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int threads,
                                                          size_t shared_bytes) {
  return give(blocks, std::min(most_threads / threads, static_cast<int>(card().shared_bytes / shared_bytes)));
}

cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  return give(&attributes->ptxVersion, card().compute_capability);
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) { return give<void*>(memory, new char[bytes]); }
cudaError_t cudaFreeHost(void* memory) { return delete[] static_cast<char*>(memory), cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = card().memory_bytes;
  for (const auto& allocation : allocations) *free -= allocation.second;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (posix_memalign(memory, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*memory, 0xFF, bytes);
  allocations[*memory] = bytes;
  return refuse_while_capturing();
}

cudaError_t cudaFree(void* memory) {
  allocations.erase(memory);
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
  enqueue([=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t) {
  enqueue([=] { std::memset(to, byte, bytes); });
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) { return give(lowest, *highest = 0); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return give(stream, new CUstream_st);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return refuse_while_capturing(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return give(event, new CUevent_st); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { return give(&event->seconds, clock_seconds); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return refuse_while_capturing(); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return give(milliseconds, static_cast<float>(1e3 * (end->seconds - start->seconds)));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  capturing = std::make_unique<CUgraph_st>();
  return cudaSuccess;
}
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  return give(graph, capturing.release());
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  return give(executable, new CUgraphExec_st{*graph});
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }
cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t) {
  for (const auto& work : executable->work) work();
  return cudaSuccess;
}
// NOLINTEND(readability-*)

// The runtime's calls about streams and events.
#include <chrono>
#include <optional>

#include "gpu/device/interrupt.h"
#include "tests/emulator/machine.h"

namespace spindrift::emulator {
namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  int gpu;
  bool keeps_time;
  // The latest record: its stream, how many items were queued up to it, and when it was reached.
  std::shared_ptr<Stream> stream;
  int64_t count = 0;
  std::shared_ptr<std::optional<Clock::time_point>> time;
};

Event& EventOf(cudaEvent_t handle) { return *reinterpret_cast<Event*>(handle); }

}  // namespace

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned /*flags*/) {
  return Call([&](Machine& machine) {
    auto stream = std::make_shared<Stream>();
    stream->gpu = CurrentGpu();
    *handle = reinterpret_cast<cudaStream_t>(stream.get());
    machine.streams[*handle] = std::move(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  const cudaError_t result = Call([&](Machine& machine) {
    machine.Drain(machine.Find(handle));
    return cudaSuccess;
  });
  const std::scoped_lock lock(Machine::Get().mutex);
  Machine::Get().streams.erase(handle);
  return result;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return Call([&](Machine& machine) {
    ++machine.counts.host_waits;
    machine.Drain(machine.Find(handle));
    return cudaSuccess;
  });
}

// The engine polls until the work is done, so a query counts as a wait. While an interrupt is
// pending, the first query reports "not ready", so that the engine gets to act on the interrupt.
cudaError_t cudaStreamQuery(cudaStream_t handle) {
  thread_local bool was_busy = false;
  if (IsInterrupted() && !std::exchange(was_busy, true)) return cudaErrorNotReady;
  was_busy = false;
  return cudaStreamSynchronize(handle);
}

cudaError_t cudaDeviceSynchronize() {
  return Call([&](Machine& machine) {
    ++machine.counts.host_waits;
    for (const auto& [handle, stream] : machine.streams) {
      if (stream->gpu == CurrentGpu()) machine.Drain(*stream);
    }
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return Call([&](Machine& machine) {
    ++machine.counts.stream_waits;
    machine.Find(handle).Queue([other = EventOf(event).stream, count = EventOf(event).count] {
      if (other) other->RunTo(count);
    });
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Call([&](Machine&) {
    *event = reinterpret_cast<cudaEvent_t>(
        new Event{CurrentGpu(), (flags & cudaEventDisableTiming) == 0});
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return Call([&](Machine&) {
    delete &EventOf(event);
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream_handle) {
  return Call([&](Machine& machine) {
    ++machine.counts.event_records;
    Event& event = EventOf(handle);
    Stream& stream = machine.Find(stream_handle);
    if (event.gpu != stream.gpu) return cudaErrorInvalidResourceHandle;
    event.time = std::make_shared<std::optional<Clock::time_point>>();
    stream.Queue([time = event.time] { *time = Clock::now(); });
    event.stream = stream.shared_from_this();
    event.count = stream.queued;
    return cudaSuccess;
  });
}

// Reports the time that the emulation took, which says nothing about a real GPU.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Call([&](Machine&) {
    const Event& first = EventOf(start);
    const Event& last = EventOf(end);
    if (!first.keeps_time || !last.keeps_time || !first.time || !last.time || first.gpu != last.gpu)
      return cudaErrorInvalidResourceHandle;
    if (!*first.time || !*last.time) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(**last.time - **first.time).count();
    return cudaSuccess;
  });
}

}  // extern "C"
}  // namespace spindrift::emulator

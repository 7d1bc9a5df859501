// A stand-in for the CUDA runtime, which runs the build's own PTX on the host. A program is linked
// with it in place of cudart and of CUB's sort and scan. See docs/gpus.md.
//
// This header lets the tests that are linked with it configure and observe it. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/emulator/ptx/warp.h"

namespace spindrift::emulator {

// Each field starts from an environment variable: `gpus` from SPINDRIFT_EMULATED_GPUS, and so on.
struct Settings {
  int gpus = 2;
  // The free memory on each GPU, out of a total of 80 GiB.
  int64_t free_mib = 16 << 10;
  // The fault to inject: old-driver, no-memory, no-pinned, sticky, no-peers or no-pools. It may
  // also be the absolute path of a file that names one, which then applies while the file exists.
  std::string fault;
  // When the process exits, it appends to this file each kernel's launch count and name.
  std::string report;
};

struct Counts {
  // Calls to the runtime. A sort or a scan counts as the launches that CUB makes for it.
  int64_t calls = 0;
  // Calls in which the host waits for a GPU, and calls in which one stream waits for another.
  int64_t host_waits = 0, stream_waits = 0;
  // Kernels that have run, in graphs or not.
  int64_t kernels = 0;
  int64_t graph_launches = 0, event_records = 0, sort_passes = 0, pageable_copies = 0;
  // Time spent inside the emulator, which benchmarks subtract from the program's own.
  double seconds = 0;

  int64_t waits() const { return host_waits + stream_waits; }
};

// Also clears a sticky error, and turns peer access off.
void Configure(const Settings& settings);
// Returns the counts since the previous call.
Counts TakeCounts();
// Returns the launch count since the previous call of every kernel in the program, by name.
std::map<std::string, int64_t> TakeLaunches();
// Describes the cause of the last sticky error.
std::string LastFault();
// Starts counting loads into `watch`, or stops counting if it is null.
void SetWatch(Watch* watch);

}  // namespace spindrift::emulator

// A stand-in for the CUDA runtime, which runs the build's own PTX on the host. A program is linked
// with it in place of cudart and of CUB's sort and scan. See docs/gpus.md.
//
// This header is for tests that are linked with it. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/emulator/ptx/warp.h"

namespace spindrift::emulator {

// At first, from the environment variables whose names are SPINDRIFT_EMULATED_ and the field's.
struct Settings {
  int gpus = 2;
  // On each, out of 80 GiB.
  int64_t free_mib = 16 << 10;
  // One of old-driver, no-memory, no-pinned, sticky, no-peers and no-pools. Or the absolute path of
  // a file that names one, for as long as it exists.
  std::string fault;
  // A file to which the process adds a line for each kernel as it ends: its launches, and its name.
  std::string report;
};

struct Counts {
  // To the runtime. A sort or a scan counts as the launches that CUB makes for it.
  int64_t calls = 0;
  // Those in which the host waits for a GPU, and those in which one stream waits for another.
  int64_t host_waits = 0, stream_waits = 0;
  // Kernels that have run, in graphs or not.
  int64_t kernels = 0;
  int64_t graph_launches = 0, event_records = 0, sort_passes = 0, pageable_copies = 0;
  // Spent in the emulator, which is no work of the program's own.
  double seconds = 0;

  int64_t waits() const { return host_waits + stream_waits; }
};

// Also clears a sticky error, and turns peer access off.
void Configure(const Settings& settings);
// Since the last call.
Counts TakeCounts();
// Of every kernel that the program has, by name.
std::map<std::string, int64_t> TakeLaunches();
// What the last sticky error was for.
std::string LastFault();
// Null ends it.
void SetWatch(Watch* watch);

}  // namespace spindrift::emulator

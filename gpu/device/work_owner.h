// Lets a crash handler find out whose work the crashing thread was doing.
#pragma once

namespace spindrift {

// An opaque tag, whose meaning is up to whoever sets it. While a thread of the cpu's pool runs a
// kernel, it has the tag of the thread that launched the kernel.
inline thread_local const void* work_owner = nullptr;

}  // namespace spindrift

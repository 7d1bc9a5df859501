#pragma once

namespace spindrift {

// Whose work this thread is doing, for a handler of crashes. Its meaning is that of whoever sets
// it. A thread of the cpu's pool has the value of the thread whose kernel it is running.
inline thread_local const void* work_owner = nullptr;

}  // namespace spindrift

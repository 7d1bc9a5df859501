// The declarations of <sanitizer/tsan_interface.h>, which the linter's compiler lacks.
#pragma once

extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);

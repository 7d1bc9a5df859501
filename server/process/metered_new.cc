// The server's operator new and delete, which report to the CompileMeter. Every form is defined
// here, because a sanitizer would otherwise supply some of its own.
#include <cstdlib>
#include <new>

#include "server/schedule/compile_meter.h"

using spindrift::server::CompileMeter;

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  CompileMeter::RecordAllocation(memory);
  return memory;
}

void* operator new(size_t bytes) {
  CompileMeter::BeforeAllocating(bytes);
  void* memory = operator new(bytes, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  CompileMeter::RecordFree(memory);
  std::free(memory);
}

void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new[](size_t bytes, const std::nothrow_t& tag) noexcept {
  return operator new(bytes, tag);
}
void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }

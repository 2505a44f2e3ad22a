#pragma once

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

// Replaces operator new to count what it hands out. Include it in one file of a program.

namespace assay {

struct HeapMeter {
  static inline std::atomic<int64_t> allocations = 0;
  static inline std::atomic<int64_t> live_bytes = 0;

  static void* allocate(size_t bytes, size_t alignment) {
    void* block = nullptr;
    if (posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)), bytes) != 0) {
      throw std::bad_alloc();
    }
    ++allocations;
    live_bytes += static_cast<int64_t>(malloc_usable_size(block));
    return block;
  }

  [[gnu::noinline]] static void release(void* block) {
    live_bytes -= static_cast<int64_t>(malloc_usable_size(block));
    std::free(block);
  }
};

}  // namespace assay

// Replacements may not be inline, and their parameters need no names from the library's header.
// NOLINTBEGIN(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
void* operator new(size_t bytes) { return assay::HeapMeter::allocate(bytes, 1); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}
void* operator new(size_t bytes, std::align_val_t alignment) {
  return assay::HeapMeter::allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { assay::HeapMeter::release(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { assay::HeapMeter::release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  assay::HeapMeter::release(block);
}
void operator delete(void* block, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  assay::HeapMeter::release(block);
}
// NOLINTEND(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)

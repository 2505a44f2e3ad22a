#include "assay/tuning/cache_sweeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "assay/core/parallel.h"

namespace assay {
namespace {

// For a system that does not say.
constexpr size_t kUsualLastCacheBytes = size_t{32} << 20;
// No core has more to itself.
constexpr size_t kPrivateCacheBytes = size_t{2} << 20;
// A virtual machine can take a second to map some hundreds of megabytes.
constexpr size_t kBytesBetweenChecks = size_t{4} << 20;

// sysconf() would give the sum over all of a socket's dies, of which a core uses one.
size_t last_cache_bytes() {
  size_t largest_kib = 0;
  for (int index = 0;; ++index) {
    size_t kib = 0;
    std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index));
    if (!(file >> kib)) break;
    largest_kib = std::max(largest_kib, kib);
  }
  return largest_kib > 0 ? largest_kib << 10 : kUsualLastCacheBytes;
}

}  // namespace

size_t bytes_that_flush_caches(int threads) {
  // Twice over, since caches do not evict strictly by age.
  static const size_t shared = 2 * last_cache_bytes();
  return shared + threads * kPrivateCacheBytes;
}

void CacheSweeper::reserve(size_t bytes, const Monitor& monitor) {
  if (bytes <= buffer_.size()) return;
  buffer_ = {};
  AlignedBuffer larger(bytes);
  // Pages that were never written would all be one page of zeros.
  parallel_for(threads_, threads_, [&](int64_t part, int /*worker*/) {
    const size_t end = bytes * (part + 1) / threads_;
    for (size_t at = bytes * part / threads_; at < end; at += kBytesBetweenChecks) {
      monitor.check();
      std::memset(larger.data() + at, 1, std::min(kBytesBetweenChecks, end - at));
    }
  });
  buffer_ = std::move(larger);
}

void CacheSweeper::sweep(size_t bytes) {
  reserve(bytes);
  if (next_ + bytes > buffer_.size()) next_ = 0;
  const volatile std::byte* data = buffer_.data() + next_;
  next_ += bytes;
  parallel_for(threads_, threads_, [&](int64_t part, int /*worker*/) {
    const size_t end = bytes * (part + 1) / threads_;
    for (size_t at = bytes * part / threads_; at < end; at += kAlignment) {
      [[maybe_unused]] const std::byte fetched = data[at];
    }
  });
}

}  // namespace assay

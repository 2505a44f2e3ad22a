#include "engine/cache/trace_keys.h"

#include <xxhash.h>

#include <algorithm>

#include "assay/cache/slot_table.h"

namespace assay {

TraceKeys TraceKeys::of(const Trace& trace) {
  TraceKeys keys;
  keys.of_request.reserve(trace.requests());
  // With nothing ever taken out, the table's slots count up from 0.
  SlotTable<size_t> first_requests;
  for (size_t request = 0; request < trace.requests(); ++request) {
    const std::span<const int64_t> shape = trace.row(request);
    const size_t hash = XXH3_64bits(shape.data(), shape.size_bytes());
    const std::optional<CacheSlot> seen = first_requests.find(
        hash, [&](size_t first) { return std::ranges::equal(trace.row(first), shape); });
    keys.of_request.push_back(seen ? *seen : first_requests.insert(hash, size_t{request}));
    if (!seen) keys.first_request.push_back(request);
  }
  return keys;
}

}  // namespace assay

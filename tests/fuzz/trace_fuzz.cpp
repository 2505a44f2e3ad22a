#include <algorithm>
#include <cstdlib>

#include "assay/core/error.h"
#include "engine/formats/trace_columns.h"

// A trace that is read has whole requests, of sizes that an axis can have.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  assay::Trace trace;
  try {
    trace = assay::parse_trace({reinterpret_cast<const char*>(bytes), size});
    assay::require_evident_axes(trace);
  } catch (const assay::InputError&) {
    return 0;
  }
  if (trace.requests() == 0 || trace.sizes.size() % trace.columns.size() != 0 ||
      std::ranges::min(trace.sizes) < 1 || std::ranges::max(trace.sizes) > assay::kMaxTraceSize) {
    std::abort();
  }
  return 0;
}

#pragma once

#include <vector>

#include "engine/formats/trace.h"

namespace assay {

/// A trace's distinct shapes, numbered from 0 in order of first appearance.
struct TraceKeys {
  std::vector<size_t> of_request;     ///< Cache keys, and what BeladyPolicy is built from.
  std::vector<size_t> first_request;  ///< For each key, the row of the trace that has its shape.

  static TraceKeys of(const Trace& trace);
};

}  // namespace assay

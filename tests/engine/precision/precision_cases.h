#pragma once

#include "assay/precision/precision_selector.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

namespace assay::test {

inline AnalysisOptions by_bitops(int threads = 2) {
  return {.cost = CostMeasure::Bitops, .target = {best_isa(), threads}};
}

inline bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

/// For a graph whose one input is "x". The first axis counts samples.
inline Samples samples_of(const Graph& graph, const Tensor& inputs) {
  return split_samples(graph, {{"x", inputs}}, "samples");
}

}  // namespace assay::test

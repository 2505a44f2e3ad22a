#pragma once

#include "assay/analysis/element_statistics.h"
#include "assay/analysis/spectrum.h"
#include "assay/analysis/tensor_characteristics.h"

namespace assay {

/// All that Assay measures of one tensor.
struct TensorAnalysis {
  TensorCharacteristics characteristics;
  ElementStatistics elements;
  ElementDistribution distribution;
  Spectrum spectrum;
};

/// The result is the same at any thread count. Throws Cancelled if the monitor asks.
TensorAnalysis analyze_tensor(const Tensor& tensor, const SpectrumEffort& effort = {},
                              const Monitor& monitor = {});
TensorAnalysis analyze_tensor(const SparseMatrix& matrix, const SpectrumEffort& effort = {},
                              const Monitor& monitor = {});

/// Only the characteristics, which saves a pass over the elements.
TensorCharacteristics characterize(const Tensor& tensor, const SpectrumEffort& effort,
                                   const Monitor& monitor = {});
TensorCharacteristics characterize(const SparseMatrix& matrix, const SpectrumEffort& effort,
                                   const Monitor& monitor = {});

}  // namespace assay

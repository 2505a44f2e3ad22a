#include "assay/analysis/tensor_analysis.h"

#include <cmath>

#include "assay/analysis/tensor_characteristics.h"

namespace assay {
namespace {

// A multiplication and an addition, in each of two products.
constexpr double kPassFlopsPerElement = 4;

// A walk reads runs of neighbouring elements, and the rest of a run's last cache line is wasted
// unless the next run starts in it.
double cache_line_use(const Layout& layout) {
  constexpr int64_t kLineBytes = 64;
  if (layout.size() == 0) return 1;
  const int64_t width = element_bytes(layout.dtype());
  int64_t run = width;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    const int64_t pitch = std::abs(layout.stride(axis)) * width;
    if (layout.extent(axis) == 1) continue;
    if (pitch > run) {
      const int64_t whole_lines = (run + kLineBytes - 1) / kLineBytes * kLineBytes;
      return static_cast<double>(run) / static_cast<double>(std::min(pitch, whole_lines));
    }
    run += (layout.extent(axis) - 1) * pitch;
  }
  return 1;
}

TensorCharacteristics storage_characteristics(const Tensor& tensor) {
  return {.size = tensor.size(),
          .memory_layout_score = cache_line_use(tensor.layout()),
          .computational_complexity = kPassFlopsPerElement * static_cast<double>(tensor.size())};
}

TensorCharacteristics storage_characteristics(const SparseMatrix& matrix) {
  return {
      .size = matrix.rows() * matrix.columns(),
      .computational_complexity = kPassFlopsPerElement * static_cast<double>(matrix.nonzeros())};
}

int significand_bits(const Tensor& tensor) {
  return visit_dtype(tensor.dtype(),
                     [](auto zero) { return std::numeric_limits<decltype(zero)>::digits; });
}

int significand_bits(const SparseMatrix& /*matrix*/) { return std::numeric_limits<double>::digits; }

template <class Matrix>
TensorAnalysis analysis_without_distribution(const Matrix& matrix, const SpectrumEffort& effort,
                                             const Monitor& monitor) {
  TensorAnalysis analysis;
  analysis.elements = ElementStatistics::of(matrix, monitor);
  analysis.spectrum = Spectrum::of(matrix, analysis.elements, effort, monitor);

  TensorCharacteristics& found = analysis.characteristics = storage_characteristics(matrix);
  found.condition_number = analysis.spectrum.condition_number;
  found.condition_is_estimate = analysis.spectrum.is_estimate;
  found.condition_converged = analysis.spectrum.converged;
  if (found.size > 0) {
    found.sparsity = static_cast<double>(analysis.elements.zeros) / static_cast<double>(found.size);
  }
  found.numerical_precision =
      std::isfinite(found.condition_number)
          ? std::max(0.0, 1 - std::log2(found.condition_number) / significand_bits(matrix))
          : 0;
  return analysis;
}

template <class Matrix>
TensorAnalysis whole_analysis(const Matrix& matrix, const SpectrumEffort& effort,
                              const Monitor& monitor) {
  TensorAnalysis analysis = analysis_without_distribution(matrix, effort, monitor);
  analysis.distribution = ElementDistribution::of(matrix, analysis.elements, monitor);
  return analysis;
}

}  // namespace

TensorAnalysis analyze_tensor(const Tensor& tensor, const SpectrumEffort& effort,
                              const Monitor& monitor) {
  return whole_analysis(tensor, effort, monitor);
}

TensorAnalysis analyze_tensor(const SparseMatrix& matrix, const SpectrumEffort& effort,
                              const Monitor& monitor) {
  return whole_analysis(matrix, effort, monitor);
}

TensorCharacteristics characterize(const Tensor& tensor, const SpectrumEffort& effort,
                                   const Monitor& monitor) {
  return analysis_without_distribution(tensor, effort, monitor).characteristics;
}

TensorCharacteristics characterize(const SparseMatrix& matrix, const SpectrumEffort& effort,
                                   const Monitor& monitor) {
  return analysis_without_distribution(matrix, effort, monitor).characteristics;
}

namespace {

SpectrumEffort effort_of_passes(int passes) {
  return {.max_svd_flops = 0, .max_passes = std::max(passes, 1), .max_factor_flops = 0};
}

}  // namespace

TensorCharacteristics TensorCharacteristics::analyze(const Tensor& tensor, const Monitor& monitor) {
  return characterize(tensor, {}, monitor);
}

TensorCharacteristics TensorCharacteristics::analyze(const SparseMatrix& matrix,
                                                     const Monitor& monitor) {
  return characterize(matrix, {}, monitor);
}

TensorCharacteristics TensorCharacteristics::estimate(const Tensor& tensor, int passes) {
  return characterize(tensor, effort_of_passes(passes));
}

TensorCharacteristics TensorCharacteristics::estimate(const SparseMatrix& matrix, int passes) {
  return characterize(matrix, effort_of_passes(passes));
}

}  // namespace assay

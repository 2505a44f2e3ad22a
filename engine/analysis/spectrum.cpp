#include "assay/analysis/spectrum.h"

#include "engine/analysis/bidiagonal.h"
#include "engine/analysis/lanczos.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {
namespace {

// The decomposition holds about three copies of the matrix: 400 MB at this size.
constexpr double kMaxSvdElements = 1 << 24;

bool svd_is_affordable(const TallMatrix& matrix, const SpectrumEffort& effort) {
  const auto m = static_cast<double>(matrix.rows());
  const auto n = static_cast<double>(matrix.columns());
  const double bidiagonalization_flops = 4 * n * n * (m - n / 3);
  return m * n <= kMaxSvdElements && bidiagonalization_flops <= effort.max_svd_flops;
}

Spectrum exact_spectrum(const std::vector<double>& values, double zero_ratio) {
  Spectrum spectrum;
  spectrum.rank = 0;
  for (const double value : values) {
    spectrum.values.push_back({std::ssize(spectrum.values), value});
    if (value > zero_ratio * values.front()) ++*spectrum.rank;
  }
  return spectrum;
}

template <class Matrix>
Spectrum spectrum_of_matrix(const Matrix& matrix, const ElementStatistics& elements,
                            const SpectrumEffort& effort, const Monitor& monitor) {
  const Shape shape = matrix_shape(matrix.shape());
  const auto [count, longer_side] = std::minmax(shape[0], shape[1]);
  const double zero_ratio =
      static_cast<double>(longer_side) * std::numeric_limits<double>::epsilon();
  Spectrum spectrum = exact_spectrum({}, zero_ratio);
  if (count == 0) return spectrum;
  if (!elements.all_finite()) return {{}, ElementStatistics::kUndefined, std::nullopt};

  double scale = 1;
  int64_t found = 0;
  if (elements.largest_magnitude() > 0) {
    const auto tall = TallMatrix::of(matrix, elements.largest_magnitude());
    scale = tall->scale();
    found = tall->columns();
    spectrum = svd_is_affordable(*tall, effort)
                   ? exact_spectrum(dense_singular_values(tall->dense(), monitor), zero_ratio)
                   : lanczos_spectrum(*tall, zero_ratio, effort, monitor);
  }
  if (found < count) {
    spectrum.values.push_back({found, 0});
    if (found < count - 1) spectrum.values.push_back({count - 1, 0});
    spectrum.converged = true;
  }

  const double largest = spectrum.values.front().value;
  const double smallest = spectrum.values.back().value;
  spectrum.condition_number = smallest > zero_ratio * largest
                                  ? largest / smallest
                                  : std::numeric_limits<double>::infinity();
  for (SingularValue& singular : spectrum.values) singular.value /= scale;
  return spectrum;
}

}  // namespace

Spectrum Spectrum::of(const Tensor& tensor, const ElementStatistics& elements,
                      const SpectrumEffort& effort, const Monitor& monitor) {
  return spectrum_of_matrix(tensor, elements, effort, monitor);
}

Spectrum Spectrum::of(const SparseMatrix& matrix, const ElementStatistics& elements,
                      const SpectrumEffort& effort, const Monitor& monitor) {
  return spectrum_of_matrix(matrix, elements, effort, monitor);
}

}  // namespace assay

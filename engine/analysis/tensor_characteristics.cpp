#include "assay/analysis/tensor_characteristics.h"

#include "assay/analysis/tensor_analysis.h"

namespace assay {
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

#include "engine/quantize/error_feedback.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/quantize/covariance.h"
#include "engine/quantize/patches.h"

namespace assay {
namespace {

// Added to a covariance's diagonal, as a share of its mean, for inputs unlike the patches.
constexpr double kDamping = 0.01;
// Errors are passed on among so many inputs one by one, and to the others by a matrix product.
constexpr int64_t kFeedbackStep = 24;

}  // namespace

ErrorFeedback::ErrorFeedback(const Tensor& inputs, double shrinkage, Isa isa)
    : order_(inputs.shape()[1]), isa_(isa) {
  Tensor covariance = multiply_matrices(inputs.transpose({1, 0}), inputs, isa);
  const auto variance = [entries = covariance.data<float>(),
                         step = size() + 1](int64_t i) -> float& { return entries[i * step]; };
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, variance);
  double mean = 0;
  for (int64_t i = 0; i < size(); ++i) mean += variance(i) / static_cast<double>(size());
  // With shrinkage a few loud inputs are damped by their own variance, and need not swamp the rest.
  const double usual = shrinkage > 0 ? variance(order_[size() / 2]) + kDamping * mean : mean;
  for (int64_t i = 0; i < size(); ++i) variance(i) *= static_cast<float>(1 + shrinkage);
  shares_ =
      Tensor::from_values(factor_covariance(covariance, order_,
                                            kDamping * usual + std::numeric_limits<float>::min()))
          .cast(DType::Float32)
          .reshape({size(), size()});
}

void ErrorFeedback::round(const Tensor& weights, const Rounder& rounder) const {
  const int64_t filters = weights.shape()[1];
  Tensor errors(DType::Float32, {size(), filters});
  for (int64_t end = size(); end > 0; end -= kFeedbackStep) {
    const int64_t first = std::max<int64_t>(end - kFeedbackStep, 0);
    Tensor owed =
        multiply_matrices(shares_.slice(0, first, end - first).slice(1, end, size() - end),
                          errors.slice(0, end, size() - end), isa_);
    for (int64_t k = end - 1; k >= first; --k) {
      const float* exact = weights.data<float>() + order_[k] * weights.layout().stride(0);
      float* own = owed.data<float>() + (k - first) * filters;
      for (int64_t later = k + 1; later < end; ++later) {
        const float share = shares_.data<float>()[k * size() + later];
        const float* error = errors.data<float>() + later * filters;
        for (int64_t i = 0; i < filters; ++i) own[i] += share * error[i];
      }
      for (int64_t i = 0; i < filters; ++i) own[i] += exact[i];
      rounder(order_[k], {own, static_cast<size_t>(filters)});
      float* error = errors.data<float>() + k * filters;
      for (int64_t i = 0; i < filters; ++i) error[i] = exact[i] - own[i];
    }
  }
}

}  // namespace assay

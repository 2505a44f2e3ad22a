#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "assay/core/enum_names.h"

namespace assay {

/// A line for each optimiser: its enumerator, its name in commands and files, its title, and the
/// function in its own file.
#define ASSAY_OPTIMIZERS(X)                                          \
  X(GradientDescent, "gd", "gradient descent", run_gradient_descent) \
  X(MomentumGradientDescent, "momentum", "momentum", run_momentum)   \
  X(Adam, "adam", "Adam", run_adam)                                  \
  X(LBFGS, "lbfgs", "L-BFGS", run_lbfgs)                             \
  X(ConjugateGradient, "cg", "conjugate gradient", run_conjugate_gradient)

#define ASSAY_ENUMERATOR(id, name, title, run) id,
enum class OptimizationAlgorithm { ASSAY_OPTIMIZERS(ASSAY_ENUMERATOR) };
#undef ASSAY_ENUMERATOR

#define ASSAY_VALUE(id, name, title, run) OptimizationAlgorithm::id,
inline constexpr std::array kOptimizationAlgorithms{ASSAY_OPTIMIZERS(ASSAY_VALUE)};
#undef ASSAY_VALUE

/// A value for each algorithm, at its index_of().
template <class T>
using PerAlgorithm = std::array<T, kOptimizationAlgorithms.size()>;

constexpr size_t index_of(OptimizationAlgorithm algorithm) {
  return static_cast<size_t>(algorithm);
}

#define ASSAY_NAME(id, name, title, run) {OptimizationAlgorithm::id, name},
inline constexpr EnumNames<OptimizationAlgorithm, kOptimizationAlgorithms.size()>
    kOptimizationAlgorithmNames{"optimiser", {{ASSAY_OPTIMIZERS(ASSAY_NAME)}}};
#undef ASSAY_NAME

/// As written in a sentence or a legend.
constexpr std::string_view title_of(OptimizationAlgorithm algorithm) {
#define ASSAY_TITLE(id, name, title, run) title,
  return PerAlgorithm<std::string_view>{ASSAY_OPTIMIZERS(ASSAY_TITLE)}[index_of(algorithm)];
#undef ASSAY_TITLE
}

}  // namespace assay

#pragma once

// The loops over an output's elements. A search judges thousands of outputs, and a language model's
// have millions of elements each, so these are vectorised. They sum in double and in a fixed order,
// and so give the same result on any CPU. Two rows have the same length, and `T` is float or
// double.

#include <cstddef>
#include <span>

#include "engine/precision/loss/loss_table.h"

namespace assay {

/// ‖actual − reference‖² and ‖reference‖², leaving out infinities and masks that agree.
template <class T>
LossTerm squared_difference(std::span<const T> actual, std::span<const T> reference);

/// 1 less the cosine, leaving out masks that agree. It is 1 if either row is all zeros.
template <class T>
double cosine_distance(std::span<const T> actual, std::span<const T> reference);

/// KL(softmax(reference) ‖ softmax(actual)) in nats, within 1e-5 of itself however small it is.
/// `scratch` is as long as a row.
double softmax_divergence(std::span<const float> actual, std::span<const float> reference,
                          std::span<float> scratch);

/// The same, element by element in double, and so some twenty times slower.
double softmax_divergence(std::span<const double> actual, std::span<const double> reference);

/// ln Σ eˣ.
double log_sum_of_exponentials(std::span<const float> row);

/// The place of the first of the largest elements. NaN counts as the least of all.
size_t place_of_largest(std::span<const float> row);

/// Passes over NaN.
struct Extremes {
  double low;
  double high;
};
template <class T>
Extremes extremes_of(std::span<const T> values);

/// Over a row's elements that are not masks, unless it says otherwise.
struct RowDeviation {
  double count = 0;
  double error = 0;  ///< From the reference.
  double squared_error = 0;
  double distance = 0;  ///< Of the reference from the mean.
  double squared_distance = 0;
  double squared_size = 0;
  double squared_mask_error = 0;  ///< Over the masks.
  bool varies = false;            ///< Whether any distance is more than the element's own rounding.
};

/// Masks are infinite, or below `mask_limit`, in the reference.
template <class T>
RowDeviation deviation_of(std::span<const T> actual, std::span<const T> reference,
                          std::span<const double> means, float mask_limit);

/// Adds each element that is no mask to its place in `sums`, and 1 to that in `counts`.
template <class T>
void add_unmasked(std::span<const T> row, float mask_limit, std::span<double> sums,
                  std::span<double> counts);

}  // namespace assay

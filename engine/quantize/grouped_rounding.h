#pragma once

#include <span>
#include <vector>

#include "engine/quantize/error_feedback.h"
#include "engine/quantize/forms.h"

namespace assay {

/// What rounding in groups may know of a matrix's inputs. Any of it may be left empty.
struct GroupGuidance {
  std::span<const float> energies{};  ///< Each column's mean square, by which its errors count.
  std::span<const float> factors{};   ///< What each column is multiplied by before it is rounded.
  std::span<const ErrorFeedback> feedback{};  ///< For blocks of columns, in order, that cover all.
};

/// Rounds a matrix with any strides, to the form's bits, group size and symmetry. Each scale is a
/// float16 where the weights' sizes allow that, and in 4 bits may cut the largest weights short if
/// the rest gain more by it.
GroupedWeights round_weights_in_groups(const Tensor& filters, const Form& form,
                                       const GroupGuidance& guidance = {});

/// What a file spends on one row of so many weights.
double grouped_row_bytes(const Form& form, int64_t depth);

}  // namespace assay

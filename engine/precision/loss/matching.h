#pragma once

#include "assay/precision/loss/judged_values.h"
#include "assay/precision/loss/variation.h"

namespace assay {

/// How many of the integer items have no equal on the other side, and how many there are. Unless
/// `selected` keeps its layout, the tensors have a row for each item, as they do below.
LossTerm matched_answers_term(const Tensor& actual, const Tensor& reference,
                              const Selected& selected);

/// Pairs each of the reference's rows with the nearest that is left, and judges the pairs by
/// `variation`. The share of rows that find none counts as a relative error of that size.
LossTerm matched_rows_term(const Tensor& actual, const Tensor& reference,
                           const Variation& variation, bool is_fitted);

}  // namespace assay

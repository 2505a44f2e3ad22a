#pragma once

#include <span>
#include <vector>

#include "assay/tensor/tensor.h"
#include "engine/precision/loss/loss_table.h"
#include "engine/precision/loss/row_sums.h"

namespace assay {

// The tensors below are contiguous. Where a plan changes a shape, as it may after NonZero or If, no
// element counts as agreeing.

/// For floats, ‖actual − reference‖² and ‖reference‖², leaving out infinities and masks that agree.
/// For other types, how many elements differ, and how many there are.
LossTerm difference_term(const Tensor& actual, const Tensor& reference);

/// With its second axis moved to the end.
Tensor with_channels_last(const Tensor& image);

/// False for floats with no classes to choose from.
bool has_answers(const Tensor& scores);

/// The class that each row picks, along the last axis that has more than one, or in an image, along
/// its channels. An integer output is its own answer.
std::vector<int64_t> top_answers(const Tensor& scores);

/// How many top answers changed, and how many there are.
LossTerm top1_term(const Tensor& actual, const Tensor& reference);

/// How many fewer answers are right, and how many there are. Throws InputError unless there is
/// one label for each answer, and each is a class.
LossTerm accuracy_term(const Tensor& actual, const Tensor& reference,
                       std::span<const int64_t> labels);

/// Over the rows along the last axis: the sum of 1 less their cosines, and how many there are.
LossTerm cosine_term(const Tensor& actual, const Tensor& reference);

/// Over those rows: the sum of KL(reference ‖ actual) in nats, and how many there are. Unless they
/// `are_probabilities`, a softmax makes them so.
LossTerm kl_term(const Tensor& actual, const Tensor& reference, bool are_probabilities);

Extremes extremes_of(const Tensor& tensor);

/// Whether every element is from 0 to 1.
bool lie_from_0_to_1(const Tensor& scores);
bool rows_add_up_to_one(const Tensor& scores);

/// Of the probability that is nearest to even: the size of its log-odds, and how far those moved.
struct NearestCall {
  double margin = std::numeric_limits<double>::infinity();
  double shift = 0;
};
NearestCall nearest_call(const Tensor& actual, const Tensor& reference);

}  // namespace assay

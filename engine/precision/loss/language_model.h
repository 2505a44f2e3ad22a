#pragma once

// How a language model is recognised, and the figures that its users know it by.

#include <span>
#include <vector>

#include "assay/precision/criteria.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"
#include "engine/precision/loss/loss_table.h"

namespace assay {

/// An output with a score for each token of a vocabulary.
struct TokenScores {
  size_t output = 0;  ///< Its place among the graph's outputs.
  size_t tokens = 0;  ///< The place among the inputs of the ids from that vocabulary.
  bool are_probabilities = false;
};

/// The outputs that a product makes about as wide as an embedding table is long, where an integer
/// input indexes that table. None unless the graph is a language model's. It must be simplified, so
/// that tied weights are constants.
std::vector<TokenScores> token_scores_of(const Graph& simplified);

/// The metric to run an analysis with: Kl in place of Auto for a language model, or else `asked`.
LossMetric metric_for(const Graph& simplified, LossMetric asked);

/// Whether each row of the scores predicts the next token from the earlier ones alone. It is
/// measured, by changing a sample's last token. False for a masked model, whose rows see later
/// tokens, and for an encoder-decoder, whose samples need not be what its other input calls for.
/// `rows` are those of the sample that are not padding.
bool predicts_next_token(const SkeletonCompiler& model, const TokenScores& scores,
                         const Sample& sample, std::span<const int64_t> rows, const Target& target);

/// Over those `rows` of one sample's scores, in ascending order. `ids` is the sample's tokens, or
/// null to leave perplexity out.
LanguageSums language_sums(const Tensor& actual, const Tensor& reference, bool are_probabilities,
                           std::span<const int64_t> rows, const Tensor* ids);

}  // namespace assay

#pragma once

// Scaled dot-product attention and rotary embeddings, which ONNX and ONNX Runtime each spell in
// several ways. Heads are always batch × heads × tokens × width.

#include <optional>

#include "engine/ops/term.h"

namespace assay {

/// From batch × tokens × (heads · width).
Term split_heads(const Term& tokens, int64_t heads);
Term merged_heads(const Term& heads);

/// What is added to the scores, in a shape that is only as large as its parts need.
class AttentionBias {
 public:
  /// The queries' places among the keys start at `offset`: an int64 scalar, or one for each batch.
  AttentionBias(const Term& query, int64_t keys, const Term& offset);

  void add(const Term& addend);
  /// Rules out the keys where the bool `allowed` does not hold.
  void allow(const Term& allowed);
  /// Rules out the keys that are further than this before or after their query. −1 is no limit.
  void limit_reach(int64_t before, int64_t after);
  /// Whether each key is among the first `counts`, which has one for each batch.
  Term is_among_first(const Term& counts) const;

  const std::optional<Term>& total() const { return total_; }

 private:
  Term zero_;
  Term queries_;  // Their places.
  Term keys_;
  std::optional<Term> total_;
};

struct AttentionResult {
  Term scores;  ///< Scaled.
  Term capped;
  Term weights;                  ///< Not yet zero for a query with no key.
  std::optional<Term> has_keys;  ///< 1 or 0 for each query, if there is a bias.
  Term output;
};

/// Several of the query's heads may share one of the key's. It reads the node's attribute
/// "softcap", and "scale", for which 0 is the usual one. A query with no key gives zeros.
AttentionResult attend(const Term& query, const Term& key, const Term& value,
                       const AttentionBias& bias);

/// Turns pairs of each head's first elements: neighbours if `interleaved`, and else the two halves.
/// The cosines and sines are batch × tokens × pairs.
Term rotated(const Term& heads, const Term& cosines, const Term& sines, bool interleaved);

}  // namespace assay

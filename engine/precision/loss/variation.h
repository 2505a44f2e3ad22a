#pragma once

#include <functional>

#include "assay/tensor/tensor.h"
#include "engine/precision/loss/judged_values.h"
#include "engine/precision/loss/loss_table.h"

namespace assay {

/// Calls its argument for each sample's reference in turn, and may be called again.
using References = std::function<void(const std::function<void(const Tensor&)>&)>;

/// What varies in an output from sample to sample. A relative error is diluted by whatever is large
/// and tells nothing, so this leaves three such things out of what an error is relative to: each
/// element's mean, masks, and an offset that a whole row shares.
class Variation {
 public:
  /// Where the references `are_items`, places along their first axis are alike.
  Variation(const References& references, bool are_items);

  /// False if the references do not differ, which leaves nothing to judge by.
  bool exists() const { return variance_ > 0; }
  double variance() const { return variance_; }  ///< Of the average element.
  /// Values below it are masks. Minus infinity if there are none.
  float mask_limit() const { return mask_limit_; }
  /// How much an error in a row's offset counts: 1, unless offsets are judged apart.
  double offset_share() const { return offset_share_; }

  /// The squared error, and the reference's squared distance from the mean. `is_fitted` says that
  /// it is among those which that is the mean of. The tensors have one layout.
  LossTerm term(const Tensor& actual, const Tensor& reference, bool is_fitted) const;

 private:
  struct Sums;

  void find_shape_and_masks(const References& references, bool are_items);
  // Returns whether any place is a mask in only some samples.
  bool find_mean(const References& references);
  void find_row_offsets(const References& references);
  // Calls `visit(first, place)` for each row of a reference, with where it starts there and in
  // something of the mean's shape.
  template <class Visitor>
  void for_each_row(const Shape& shape, const Visitor& visit) const;
  bool has_mean_for(const Shape& shape) const;
  // Whether a row has one mean, and not one for each element.
  bool is_mean_by_row() const { return mean_.rank() == 0 || mean_.shape().back() == 1; }
  Sums sums_of(const Tensor& actual, const Tensor& reference) const;
  template <class T>
  Sums sums_in(const Tensor& actual, const Tensor& reference) const;

  Tensor mean_;  // Of length 1 along each axis whose length varies.
  double samples_ = 0;
  double variance_ = 0;
  float mask_limit_ = -std::numeric_limits<float>::infinity();
  double offset_share_ = 1;
};

}  // namespace assay

#pragma once

#include <vector>

#include "engine/kernels/drivers/weight_layout.h"

namespace assay {

/// A layer's weights in the order and type that a micro-kernel reads. They do not depend on the
/// input's size.
class PackedWeights : public WeightLayout {
 public:
  PackedWeights(const LayerSource& source, Arrangement arrangement);

  const std::byte* words(const Panel& panel) const {
    return words_.data() + panel.offset * kWordBytes;
  }
  /// For each output channel of an int8 layer.
  const std::vector<float>& scales() const { return scales_; }
  const std::vector<int64_t>& weight_sums() const { return weight_sums_; }

 private:
  template <class Value>
  void scatter(const std::vector<float>& filter, const Panel& panel, int64_t column);

  AlignedBuffer words_;
  std::vector<float> scales_;
  std::vector<int64_t> weight_sums_;
};

}  // namespace assay

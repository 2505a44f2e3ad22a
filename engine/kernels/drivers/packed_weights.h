#pragma once

#include <vector>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/drivers/vector_path.h"
#include "assay/kernels/scheme.h"
#include "assay/tensor/tensor.h"

namespace assay {

constexpr int64_t values_per_word(Encoding encoding) {
  if (encoding == Encoding::Uint8) return 4;
  return encoding == Encoding::Int16 ? 2 : 1;
}

constexpr bool is_depthwise(int64_t groups, int64_t group_inputs) {
  return groups > 1 && group_inputs == 1;
}

/// Some output channels of one group, which one register tile spans.
struct Panel {
  int64_t group;
  int64_t channel;  ///< The first, among all the layer's.
  int64_t columns;
  int64_t width;   ///< Words stored side by side.
  int64_t offset;  ///< In words.
};

/// Each panel is an array [tap][word of the group's input channels][width] of words. Depthwise
/// weights are one panel as wide as the layer.
class PackedWeights {
 public:
  PackedWeights(const Tensor& weights, int64_t groups, Scheme scheme, const VectorPath& path);

  const VectorPath& path() const { return *path_; }
  Scheme scheme() const { return scheme_; }
  Encoding encoding() const { return encoding_; }
  /// As given to the constructor.
  const Shape& shape() const { return shape_; }
  int64_t groups() const { return groups_; }
  /// The words that hold one pixel of one group's input. The last is padded with zero weights.
  int64_t group_words() const { return ceil_div(shape_[1], values_per_word(encoding_)); }
  /// The words in one sum.
  int64_t depth() const { return shape_[2] * shape_[3] * group_words(); }

  const std::vector<Panel>& panels() const { return panels_; }
  const std::byte* words(const Panel& panel) const {
    return words_.data() + panel.offset * kWordBytes;
  }
  /// For each output channel of an int8 layer.
  const std::vector<float>& scales() const { return scales_; }
  const std::vector<int64_t>& level_sums() const { return level_sums_; }

  size_t bytes() const { return words_.size() + scales_.size() * sizeof(float); }

 private:
  void lay_out_panels();
  /// Replaces one output channel's weights with their levels.
  void quantize(std::vector<float>& filter);
  template <class Value>
  void scatter(const std::vector<float>& filter, const Panel& panel, int64_t column);

  const VectorPath* path_;
  Scheme scheme_;
  Encoding encoding_;
  Shape shape_;
  int64_t groups_;
  std::vector<Panel> panels_;
  AlignedBuffer words_;
  std::vector<float> scales_;
  std::vector<int64_t> level_sums_;
};

}  // namespace assay

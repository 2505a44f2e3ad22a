#pragma once

#include <vector>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/algorithm.h"

namespace assay {

constexpr int64_t values_per_word(Encoding encoding) {
  if (encoding == Encoding::Uint8) return 4;
  return encoding == Encoding::Int16 ? 2 : 1;
}

/// The order of a panel's words, which goes with one micro-kernel.
enum class Arrangement {
  Rows,         ///< [tap][word of the group's inputs][column]: suits any layer.
  Columns,      ///< [column][tap][input], for too few outputs to fill a vector.
  SmallGroups,  ///< [vector of channels][tap][input lane ^ output lane][input lane], in one panel.
  Depthwise,    ///< [tap][channel], in one panel.
};

/// The arrangement whose micro-kernel is quickest on a layer.
Arrangement best_arrangement(const LayerShape& shape);

/// Whether the taps of each row of a window count as one, so that the few channels of its pixels
/// share words and are not each padded to one.
bool joins_row_taps(const LayerShape& shape);

/// Some output channels, which one call of a micro-kernel computes.
struct Panel {
  int64_t group;    ///< The first.
  int64_t channel;  ///< The first, among all the layer's.
  int64_t columns;
  int64_t width;   ///< `columns`, with the padding that is stored.
  int64_t offset;  ///< In words.
};

/// The widths of the register tiles that cover `columns`.
std::vector<int64_t> panel_columns(int64_t columns, const VectorPath& path,
                                   const ProductKernels& kernels);

/// Where a layer's packed weights lie.
class WeightLayout {
 public:
  WeightLayout(const LayerShape& shape, Arrangement arrangement);

  const VectorPath& path() const { return *path_; }
  Arrangement arrangement() const { return arrangement_; }
  /// For Depthwise, the `multiply` is not used, and a `depthwise` is there only for bytes.
  const ProductKernels& kernels() const { return kernels_; }
  Encoding encoding() const { return kernels_.encoding; }
  /// In integers, neighbouring groups are merged until their outputs fill a vector, with zero
  /// weights between them. Here and in a Panel, a group is such a merged one.
  int64_t groups() const { return groups_; }
  /// The pixels that one tap covers: 1, or a whole row of the window.
  int64_t tap_pixels() const { return tap_pixels_; }
  /// Of one pixel of input, as the micro-kernel reads it.
  int64_t pixel_bytes() const { return pixel_bytes_; }
  /// The words that hold one tap of one group's input. The last is padded with zero weights.
  int64_t group_words() const { return group_words_; }
  /// The words in one sum.
  int64_t depth() const { return taps_ * group_words_; }
  const std::vector<Panel>& panels() const { return panels_; }
  int64_t bytes() const { return words_ * kWordBytes; }

 private:
  void add_panel(int64_t group, int64_t channel, int64_t columns, int64_t width);

  const VectorPath* path_;
  Arrangement arrangement_;
  ProductKernels kernels_;
  int64_t groups_;
  int64_t tap_pixels_;
  int64_t taps_;
  int64_t group_words_;
  int64_t pixel_bytes_;
  std::vector<Panel> panels_;
  int64_t words_ = 0;
};

/// A layer's weights in the order and type that a micro-kernel reads. They do not depend on the
/// input's size.
class PackedWeights : public WeightLayout {
 public:
  PackedWeights(const LayerSource& source, Arrangement arrangement);

  const std::byte* words(const Panel& panel) const {
    return words_.data() + panel.offset * kWordBytes;
  }
  /// For each output channel of an integer layer whose options give none.
  const std::vector<float>& scales() const { return scales_; }
  /// For each output channel, in Encoding::Uint8.
  const std::vector<int64_t>& weight_sums() const { return weight_sums_; }

 private:
  void pack_rows(const LayerSource& source, const Panel& panel);
  // A depthwise filter in bytes.
  void scatter_quads(const std::vector<float>& filter, const ConvolutionGeometry& geometry,
                     int64_t channel);
  // The other arrangements, whose words are floats.
  void scatter(const std::vector<float>& filter, const Panel& panel, int64_t column);

  AlignedBuffer words_;
  std::vector<float> scales_;
  std::vector<int64_t> weight_sums_;
};

}  // namespace assay

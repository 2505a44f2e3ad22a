#pragma once

#include <memory>
#include <vector>

#include "engine/kernels/drivers/bands.h"
#include "engine/kernels/drivers/packed_weights.h"
#include "engine/kernels/drivers/quantized_values.h"

namespace assay {

/// A 1×1 layer that uses every pixel, seen as one long row. Any other is returned as it is.
LayerShape flattened(LayerShape shape);

/// What the drivers that read packed weights need to know of a layer.
class Layer {
 public:
  Layer(const LayerSource& source, Arrangement arrangement);

  const LayerShape& shape() const { return shape_; }
  const ConvolutionGeometry& geometry() const { return shape_.geometry; }
  const PackedWeights& weights() const { return *weights_; }
  bool is_quantized() const { return assay::is_quantized(shape_.scheme); }
  /// Points into this object.
  Epilogue epilogue(const ConvolutionData& data) const;

  const float* image(const float* input, const Band& band) const;

  const QuantizedLinks& links() const { return links_; }

  /// Quantised values cannot hold a NaN. So where a band's input had one, call this once `channels`
  /// of its results have been written. It puts one in each result whose window has.
  void restore_nans(const ConvolutionData& data, const Band& band, const Share& channels) const;

 private:
  bool window_has_nan(const float* image, int64_t y, int64_t x, int64_t group) const;

  LayerShape shape_;
  std::shared_ptr<const PackedWeights> weights_;
  QuantizedLinks links_;
  ResultTables tables_;
  std::vector<int32_t> integer_start_;
};

/// Brings the input that a band needs into the form that micro-kernels read: an image with its
/// padding written out, in the weights' encoding, without the pixels that no tap reads. Each
/// group's channels fill whole words, and a depthwise layer's are repeated to match its outputs.
class Staging {
 public:
  /// Which inputs are staged along one axis: `slabs` of `length`, each `jump` inputs after the
  /// last.
  struct Sampling {
    int64_t slabs = 1;
    int64_t length = 1;
    int64_t step = 1;  ///< Within a slab.
    int64_t jump = 0;
  };

  struct Staged {
    const std::byte* words;
    bool has_nan;  ///< Noted only in int8.
  };

  /// With `needs_padding` false the kernel deals with padding itself. Input that needs no change
  /// is left where it is.
  Staging(const ConvolutionGeometry& geometry, const WeightLayout& weights, const Bands& bands,
          bool needs_padding, bool reads_quantized = false);

  /// A multiple of kAlignment.
  int64_t bytes() const { return bytes_; }
  bool in_place() const { return bytes_ == 0; }
  /// How the window slides over staged words, for the largest band.
  const Window& window() const { return window_; }
  int64_t pixel_bytes() const { return pixel_bytes_; }

  /// The result starts at the band's first tap, which must not be padding if in_place().
  Staged stage(const Layer& layer, const ConvolutionData& data, const Band& band,
               std::byte* scratch) const;

 private:
  bool convert(const Layer& layer, const ConvolutionData& data, int64_t first, int64_t pixels,
               std::byte* target) const;

  Window window_;
  Sampling rows_;
  Sampling columns_;
  int64_t repeats_ = 1;
  int64_t pixel_bytes_;
  int64_t bytes_ = 0;
};

}  // namespace assay

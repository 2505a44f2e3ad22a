#pragma once

#include "engine/kernels/drivers/layer.h"

namespace assay {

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
          bool needs_padding);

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

#pragma once

#include "assay/core/enum_names.h"

namespace assay {

enum class ConvolutionAlgorithm {
  Auto,    ///< Chosen from the layer's geometry, with no timing.
  Direct,  ///< Reads the input where it lies.
  Im2col,  ///< Packs patches into a matrix, tile by tile, and multiplies.
};

inline constexpr EnumNames<ConvolutionAlgorithm, 3> kConvolutionAlgorithmNames{
    "convolution algorithm",
    {{{ConvolutionAlgorithm::Auto, "auto"},
      {ConvolutionAlgorithm::Direct, "direct"},
      {ConvolutionAlgorithm::Im2col, "im2col"}}}};

}  // namespace assay

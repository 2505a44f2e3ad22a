#pragma once

#include <cstdint>

#include "assay/core/enum_names.h"

namespace assay {

enum class ConvolutionAlgorithm {
  Auto,      ///< From a tuning record, or else the cost model.
  Direct,    ///< Reads the input where it lies.
  Im2col,    ///< Packs patches into a matrix, tile by tile, and multiplies.
  Winograd,  ///< Multiplies small tiles at a few points, and interpolates.
  FftBased,  ///< Multiplies the spectra of large tiles.
};

inline constexpr EnumNames<ConvolutionAlgorithm, 5> kConvolutionAlgorithmNames{
    "convolution algorithm",
    {{{ConvolutionAlgorithm::Auto, "auto"},
      {ConvolutionAlgorithm::Direct, "direct"},
      {ConvolutionAlgorithm::Im2col, "im2col"},
      {ConvolutionAlgorithm::Winograd, "winograd"},
      {ConvolutionAlgorithm::FftBased, "fft"}}}};

/// The outputs that one transform yields: 4×4 for Winograd's F(4×4, 3×3).
struct TileSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const TileSize&) const = default;
};

/// One way to run a layer.
struct ConvolutionMethod {
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Direct;
  /// Zero for Direct and Im2col. The others take the nearest size that they have, or for zero
  /// their usual one.
  TileSize tile{};

  bool operator==(const ConvolutionMethod&) const = default;
};

}  // namespace assay

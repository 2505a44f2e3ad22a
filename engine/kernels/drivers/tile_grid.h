#pragma once

#include <vector>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/convolution_geometry.h"

namespace assay {

/// Covers the outputs of a layer of stride 1 with tiles. A tile's pixels lie one dilation apart,
/// in the input and the output alike, so within it the kernel is not dilated.
class TileGrid {
 public:
  /// One axis of a tile.
  struct Span {
    int64_t first_output;
    int64_t outputs;  ///< That lie inside the layer's.
    int64_t first_input;
    /// Which of its inputs are needed and are not padding.
    int64_t begin;
    int64_t end;
  };

  struct Tile {
    Span rows;
    Span columns;
    int64_t input_offset;  ///< Of its first pixel, in floats; that pixel may be padding.
    int64_t output_offset;
  };

  TileGrid(const ConvolutionGeometry& geometry, TileSize tile);

  /// The tiles along one axis.
  static int64_t count(const WindowAxis& axis, int64_t outputs_per_tile);
  static int64_t count(const ConvolutionGeometry& geometry, TileSize tile);

  const ConvolutionGeometry& geometry() const { return geometry_; }
  int64_t size() const { return geometry_.batch * std::ssize(rows_) * std::ssize(columns_); }
  Tile operator[](int64_t index) const;

  // The distances between a tile's pixels, in floats.
  int64_t input_column_stride() const {
    return geometry_.window.width.dilation * geometry_.in_channels;
  }
  int64_t input_row_stride() const {
    return geometry_.window.height.dilation * geometry_.window.width.input * geometry_.in_channels;
  }
  int64_t output_column_stride() const {
    return geometry_.window.width.dilation * geometry_.out_channels;
  }
  int64_t output_row_stride() const {
    return geometry_.window.height.dilation * geometry_.window.width.output *
           geometry_.out_channels;
  }

 private:
  ConvolutionGeometry geometry_;
  std::vector<Span> rows_;
  std::vector<Span> columns_;
};

}  // namespace assay

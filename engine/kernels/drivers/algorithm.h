#pragma once

// What a convolution algorithm provides. It sees only plain layers: 1-D or 2-D, and not transposed.

#include <fmt/core.h>

#include <atomic>
#include <memory>
#include <span>

#include "assay/kernels/convolution.h"
#include "engine/kernels/drivers/vector_path.h"

namespace assay {

/// All that the division of a layer's work depends on.
struct LayerShape {
  ConvolutionGeometry geometry;
  Scheme scheme;
  const VectorPath* path;
  int threads;
};

struct LayerSource {
  LayerShape shape;
  Tensor weights;  ///< Of `shape.geometry.weights_shape()`.
  const ConvolutionOptions* options;
  WeightStore* store;  ///< May be null.
  /// For a part of a transposed layer: the whole's max|w| of each channel, which sets int8 scales.
  std::vector<float> weight_peaks{};

  /// Replaces an output channel's weights with their quantised values, and returns what they were
  /// divided by: 1 if they were given as quantised values, since layers that share those may scale
  /// them differently.
  float quantize_filter(std::span<float> filter, int64_t channel) const;

  /// What `pack` returns, shared with the other layers that want these weights in this `form`.
  template <class Pack>
  auto shared(std::string_view form, const Pack& pack) const {
    using Packed = const std::invoke_result_t<Pack>;
    const auto make = [&] { return std::make_shared<Packed>(pack()); };
    if (store == nullptr || !weight_peaks.empty()) return make();
    return std::static_pointer_cast<Packed>(store->packed(
        weights,
        fmt::format("{} {} {} {}", form, shape.geometry.groups, kSchemeNames.name(shape.scheme),
                    static_cast<const void*>(shape.path)),
        make));
  }
};

/// The arguments of Convolution::run().
struct ConvolutionData {
  const float* input;
  float* output;
  std::byte* scratch;
  const float* residual = nullptr;
  Quantization quantization{};  ///< Of the input.
  /// In place of its inverse scale: one for each input channel, and kMaxLanes more.
  const float* multipliers = nullptr;
  // Where these are set, they stand in for `input`, `residual` and `output`.
  const std::byte* quantized_input = nullptr;
  const std::byte* quantized_residual = nullptr;
  std::byte* quantized_output = nullptr;
  std::atomic<bool>* wrote_nan = nullptr;
};

/// A residual, which may be absent, from one of its elements on.
template <class Element>
const Element* residual_from(const Element* residual, int64_t offset) {
  return residual == nullptr ? nullptr : residual + offset;
}

/// One algorithm, prepared for one layer.
class ConvolutionDriver {
 public:
  virtual ~ConvolutionDriver() = default;
  virtual size_t scratch_bytes() const = 0;
  virtual size_t weight_bytes() const = 0;
  virtual void run(const ConvolutionData& data) const = 0;
};

using SharedDriver = std::shared_ptr<const ConvolutionDriver>;

struct AlgorithmEntry {
  ConvolutionAlgorithm algorithm;
  ConvolutionWork (*work)(const LayerShape&, TileSize);
  SharedDriver (*make)(const LayerSource&, TileSize);
  /// Null if it takes every layer, transposed ones too.
  std::string (*obstacle)(const ConvolutionGeometry&, Scheme) = nullptr;
  /// The sizes that it has for a layer, the usual one first. Null if it has no tiles.
  std::vector<TileSize> (*tiles)(const ConvolutionGeometry&, Scheme) = nullptr;
};

AlgorithmEntry direct_algorithm();
AlgorithmEntry im2col_algorithm();
AlgorithmEntry winograd_algorithm();
AlgorithmEntry fft_algorithm();

/// `algorithm` is not Auto.
const AlgorithmEntry& algorithm_entry(ConvolutionAlgorithm algorithm);

SharedDriver make_depthwise(const LayerSource& source);
ConvolutionWork depthwise_work(const LayerShape& shape);

}  // namespace assay

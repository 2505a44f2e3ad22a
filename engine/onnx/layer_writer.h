#pragma once

#include <functional>

#include "engine/onnx/value_writer.h"
#include "engine/ops/linear_layer.h"
#include "engine/quantize/forms.h"

namespace assay {

/// The ways to spell one quantised layer in standard nodes, among which a dialect chooses. Each
/// returns the layer's sums with their bias, as floats.
class LayerWriter {
 public:
  /// `layer` is a node of `planned`, with what follows it folded into its weights. Throws
  /// InputError if its plan holds no weights that fit it.
  LayerWriter(NodeWriter& writer, ValueWriter& values, const Graph& planned, const Node& layer);

  const NodePlan& plan() const { return node_.plan; }
  LayerKind kind() const { return kind_of(node_, layer_); }
  bool weights_fit(int bits) const;
  /// How many axes follow the channels, in its input and its output.
  int trailing_axes() const;

  struct Dequantizers {
    bool signed_weights = true;  ///< If not, 8-bit ones are shifted by 128.
    bool integer_bias = false;
  };
  /// The float operator, on a dequantised input and dequantised weights.
  ValueId between_dequantizers(const Dequantizers& style);
  /// ConvInteger or MatMulInteger, with its sums then scaled.
  ValueId integer_operator(bool signed_weights);

  /// Adds to the sums what a Gemm adds that is not one number for each channel.
  /// `product_rank` is asked only if a bias may give a MatMul's result more axes, and is 0 if
  /// unknown.
  ValueId with_addend(ValueId sums, const std::function<int()>& product_rank);

 private:
  bool is_convolution() const { return node_.op.starts_with("Conv"); }
  bool has_bias() const;
  ValueId input();
  QuantizedValue quantized_input();
  Ints window_list(const char* name, int length, int64_t absent) const;
  ValueId padded(ValueId image);
  ValueId under_tap(ValueId image, int64_t tap);
  ValueId scaled_products(const QuantizedValue& x, const Tensor& arranged, bool signed_weights,
                          const Attributes& window);
  ValueId products_with_row_scales(bool signed_weights);
  std::pair<ValueId, Tensor> stored_weights(const Tensor& arranged, bool is_signed);
  ValueId dequantized_weights(const Tensor& arranged, int64_t axis, bool is_signed);
  ValueId transposed_weights(bool is_signed);
  ValueId integer_bias();

  NodeWriter& writer_;
  ValueWriter& values_;
  const Node& node_;
  LinearLayer layer_;
  Shape stored_shape_;
  const Tensor* addend_;
  QuantizedWeights weights_;
};

}  // namespace assay

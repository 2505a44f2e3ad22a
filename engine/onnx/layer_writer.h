#pragma once

#include <functional>
#include <map>
#include <vector>

#include "engine/ops/linear_layer.h"
#include "engine/quantize/forms.h"
#include "engine/rewrites/node_writer.h"

namespace assay {

struct Dialect;

/// A tensor in its quantised form.
struct QuantizedValue {
  ValueId values = kNoValue;
  Scheme scheme = kFixedRuleScheme;
  Quantization quantization{};   ///< Unused if the range is found in each run.
  std::vector<float> factors{};  ///< What its channels were divided by.
};

/// Writes the nodes that take tensors into and out of their quantised forms, each only once.
class ValueWriter {
 public:
  /// `types` are from FileFacts. If `is_signed`, 8-bit values are int8, with no zero point.
  ValueWriter(std::vector<int> types, bool is_signed)
      : types_(std::move(types)), is_signed_(is_signed) {}

  bool is_half(ValueId value) const;
  /// The value as float32, if the file has it as float16.
  ValueId widened(NodeWriter& writer, ValueId value);
  /// Has what the last node made as float32 become the file's `value`.
  void finish(NodeWriter& writer, ValueId value);

  /// As float32, with each channel divided by its factor, if there are any. Channels lie on the
  /// axis that has `trailing_axes` after it.
  ValueId equalized(NodeWriter& writer, ValueId value, const std::vector<float>& factors,
                    int trailing_axes);
  /// Notes that an earlier node gives `value` already divided by its readers' factors.
  void remember_equalized(ValueId value, ValueId divided) { folded_[value] = divided; }
  /// `value` in the form of `wanted`.
  QuantizedValue quantized(NodeWriter& writer, ValueId value, QuantizedValue wanted,
                           int trailing_axes = 0);
  /// The same for the float32 results of a node, which are divided by their factors already.
  QuantizedValue quantized_results(NodeWriter& writer, ValueId results, QuantizedValue wanted);
  /// As a quantised node reads it: still divided by its factors.
  ValueId dequantized(NodeWriter& writer, const QuantizedValue& value);
  /// Makes the file's `value` from its quantised form, which later nodes may then read instead. If
  /// it `is_hidden`, no DequantizeLinear comes last.
  void define(NodeWriter& writer, ValueId value, const QuantizedValue& form, int trailing_axes,
              bool is_hidden);
  /// Makes `result`, a new value of the same type, from `value` and its rounding in int8.
  void define_rounded(NodeWriter& writer, ValueId result, ValueId value,
                      const ChannelQuantization& rounding, int trailing_axes, bool is_hidden);
  /// Notes that quantising `value` would give `form`.
  void remember(ValueId value, const QuantizedValue& form) { scope_.forms.emplace(value, form); }
  const QuantizedValue* first_form_of(ValueId value) const;

  /// The scale and the zero point, as nodes take them.
  std::pair<ValueId, ValueId> parameters(NodeWriter& writer, const QuantizedValue& value);

  /// Runs `write` for a branch, whose values nothing outside it can read.
  template <class Write>
  void in_branch(const Write& write) {
    Scope outer = scope_;
    // A runtime fuses only what is in one graph.
    scope_.dequantized.clear();
    write();
    scope_ = std::move(outer);
  }

  void need_opset(int opset) { opset_ = std::max(opset_, opset); }
  /// The oldest that has all that was written.
  int opset() const { return opset_; }

 private:
  struct Scope {
    std::multimap<ValueId, QuantizedValue> forms;
    std::map<ValueId, ValueId> dequantized;
    std::map<std::pair<ValueId, std::vector<float>>, ValueId> equalized;
  };

  std::vector<int> types_;
  bool is_signed_;
  Scope scope_;
  std::map<ValueId, ValueId> folded_;
  int opset_ = 0;
};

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

  /// For a scheme that multiplies floats.
  ValueId with_narrow_weights(const Dialect& dialect);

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
  ValueId as_transposed_weights(ValueId filters);
  ValueId float_operator(ValueId x, ValueId filters, int64_t element);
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

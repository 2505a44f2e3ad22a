#pragma once

// A dialect is what one runtime needs of a quantised ONNX file in order to run it quickly: which
// numbers a plan may use, and in which nodes it is spelt. Each is one file of this folder.

#include <string_view>

#include "assay/graph/graph.h"
#include "engine/quantize/forms.h"

namespace assay {

class LayerWriter;

struct Dialect {
  std::string_view runtime;  ///< As --runtime has it.
  std::string_view title;    ///< As sentences have it.
  std::string_view package;  ///< What pip installs for its worker.
  QuantizationRules rules;
  /// Writes a layer of integers up to and with its bias, and returns the value that holds its sums.
  ValueId (*write_layer)(LayerWriter& layer);
  /// Whether it quantises, unasked, a float node that it finds between quantised ones.
  bool quantizes_unasked = false;
  /// Whether nodes that only pick elements take the 8-bit values themselves, with no conversions
  /// around them to keep it from merging those nodes.
  bool moves_quantized_values = false;
  /// Whether it takes an input that has a default for a constant, which no caller can give.
  bool freezes_defaults = false;
  /// Whether weights in groups are spelt with ONNX Runtime's MatMulNBits and GatherBlockQuantized,
  /// and not with DequantizeLinear.
  bool has_block_operators = false;
  /// Whether it merges an Add and the normalisation after it into a kernel that takes several times
  /// as long as the two, as ONNX Runtime's SkipLayerNormalization does on a CPU.
  bool fuses_residuals_slowly = false;
  /// Whether it would refuse a file that multiplies bfloat16 values, as ONNX Runtime on a CPU does.
  bool lacks_bfloat_products = false;
};

/// Assay's own engine first.
std::span<const Dialect> dialects();

/// Ignores letter case. Throws an InputError that lists the names.
const Dialect& dialect_of(std::string_view runtime);

// One for each file.
Dialect engine_dialect();
Dialect onnxruntime_dialect();
Dialect openvino_dialect();
Dialect tensorrt_dialect();

}  // namespace assay

// TensorRT takes only signed 8-bit values with a zero point of 0: one scale for an activation, and
// one for each output channel of the weights. A bias stays in floats. It fuses a residual Add into
// the Conv before it if the other operand is quantised and the Conv's own sums are not.

#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/layer_writer.h"

namespace assay {
namespace {

// It moves QuantizeLinear across the nodes that only pick elements by itself.
constexpr auto kTensorRtRegions = std::to_array<std::string_view>({"Add", "Clip", "Relu"});

}  // namespace

Dialect tensorrt_dialect() {
  return {.runtime = "tensorrt",
          .title = "TensorRT",
          .package = "onnxruntime-gpu tensorrt",
          .rules = {.forms = [](LayerKind /*kind*/) { return std::vector<Form>{{Scheme::Int8}}; },
                    .region_operators = kTensorRtRegions,
                    .quantizes_added_sums = false,
                    .is_symmetric = true},
          .write_layer = [](LayerWriter& layer) { return layer.between_dequantizers({}); },
          .freezes_defaults = true};
}

}  // namespace assay

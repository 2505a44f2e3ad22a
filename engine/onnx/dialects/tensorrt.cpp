// TensorRT takes only signed 8-bit values with a zero point of 0: one scale for an activation, and
// one for each output channel of the weights. A bias stays in floats. It fuses a residual Add into
// the Conv before it if the other operand is quantised and the Conv's own sums are not.

#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/layer_writer.h"

namespace assay {
namespace {

// It moves QuantizeLinear across the nodes that only pick elements by itself.
constexpr auto kTensorRtRegions = std::to_array<std::string_view>({"Add", "Clip", "Relu"});

std::vector<Form> tensorrt_forms(LayerKind kind) {
  // Its groups are only of 4-bit weights, in a product, 64 or 128 at a time.
  constexpr int kLeastGroup = 64;
  std::vector<Form> forms;
  if (kind != LayerKind::Table) forms.push_back({Scheme::Int8});
  if (kind == LayerKind::ActivationProduct) return forms;
  for (const Scheme scheme : {Scheme::Fp16, Scheme::Bf16}) {
    if (has_filters(kind)) forms.push_back({.scheme = scheme, .narrows_activations = true});
    forms.push_back({.scheme = scheme, .has_kernel = false, .widens_on_load = true});
  }
  if (kind == LayerKind::Product)
    forms.push_back({.scheme = Scheme::W4, .group_size = kLeastGroup, .has_zero_points = false});
  return forms;
}

}  // namespace

Dialect tensorrt_dialect() {
  return {.runtime = "tensorrt",
          .title = "TensorRT",
          .package = "onnxruntime-gpu tensorrt",
          .rules = {.forms = tensorrt_forms,
                    .region_operators = kTensorRtRegions,
                    .quantizes_added_sums = false,
                    .is_symmetric = true},
          .write_layer = [](LayerWriter& layer) { return layer.between_dequantizers({}); },
          .freezes_defaults = true};
}

}  // namespace assay

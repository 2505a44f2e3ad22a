// OpenVINO runs a layer in integers if its input and its signed weights are dequantised. Results
// may stay floats: it fuses the activation and the next node's QuantizeLinear by itself.

#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/layer_writer.h"

namespace assay {
namespace {

constexpr auto kOpenVinoRegions = std::to_array<std::string_view>(
    {"Add", "AveragePool", "Clip", "Concat", "Flatten", "Gather", "GlobalAveragePool", "Identity",
     "MaxPool", "Relu", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Transpose",
     "Unsqueeze"});

// Without VNNI its sums saturate if signed weights have 8 bits, unless the layer is depthwise, and
// it has no kernels for unsigned ones.
std::vector<Form> openvino_forms(LayerKind kind) {
  // Of a product of two activations, neither can be kept to 7 bits.
  if (kind == LayerKind::ActivationProduct) return {};
  // It computes in the type that its own settings ask for, whatever the file's nodes have.
  std::vector<Form> forms = weights_only_forms(kind != LayerKind::Product);
  // But by default, on a CPU with VNNI, it rounds a product's input to 8 bits beside such weights.
  for (Form& form : forms)
    form.narrows_activations = kind == LayerKind::Product && has_groups(form.scheme);
  if (has_filters(kind))
    forms.insert(forms.begin(), {Scheme::Int8, kind == LayerKind::Depthwise ? 8 : 7});
  return forms;
}

}  // namespace

Dialect openvino_dialect() {
  return {.runtime = "openvino",
          .title = "OpenVINO",
          .package = "openvino",
          .rules = {.forms = openvino_forms, .region_operators = kOpenVinoRegions},
          .write_layer = [](LayerWriter& layer) { return layer.between_dequantizers({}); },
          .freezes_defaults = true};
}

}  // namespace assay

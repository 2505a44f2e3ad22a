// ONNX Runtime makes an integer kernel of a node whose inputs all come from DequantizeLinear and
// whose result goes to QuantizeLinear. Whatever it fails to match runs in floats, and dequantises
// its weights in every run.

#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/layer_writer.h"

namespace assay {
namespace {

// Without VNNI it adds two products of unsigned activations and signed weights in 16 bits, which is
// exact only for weights of this width. Wider ones are written unsigned, and get slower kernels.
constexpr int kMostSignedBits = 7;

constexpr auto kOnnxRuntimeRegions = std::to_array<std::string_view>(
    {"Add",     "AveragePool",       "Clip",     "Concat",    "DepthToSpace", "Flatten",
     "Gather",  "GlobalAveragePool", "Identity", "LeakyRelu", "MaxPool",      "Mul",
     "Relu",    "Reshape",           "Resize",   "Sigmoid",   "Slice",        "Split",
     "Squeeze", "Transpose",         "Unsqueeze"});

std::vector<Form> onnxruntime_forms(LayerKind kind) {
  if (kind == LayerKind::ActivationProduct) return {{Scheme::Int8}};
  if (kind == LayerKind::Table) return weights_only_forms(/*widens_on_load=*/true);
  std::vector<Form> forms{{.scheme = Scheme::Int16, .has_kernel = false}};
  const auto add = [&](Scheme scheme, bool has_kernel) {
    forms.push_back({.scheme = scheme, .has_kernel = has_kernel});
    // Depthwise kernels widen before they multiply.
    if (has_kernel && kind != LayerKind::Depthwise) forms.push_back({scheme, kMostSignedBits});
    if (kind == LayerKind::Product)
      forms.push_back({.scheme = scheme, .weight_bits = kMostSignedBits, .has_one_scale = true});
  };
  add(Scheme::Int8, kind != LayerKind::TransposedConvolution);
  add(Scheme::Dynamic, kind == LayerKind::Product);
  // For GPUs. It has no bfloat16 kernels for CPUs, where such a file would not even load.
  forms.push_back({.scheme = Scheme::Fp16, .narrows_activations = true});
  for (const Form& form : weights_only_forms(/*widens_on_load=*/true)) {
    // MatMulNBits is quick only if it may round its input. Beside 4-bit weights that adds nothing.
    const bool has_operator = has_groups(form.scheme) && kind == LayerKind::Product;
    if (has_operator) forms.push_back({.scheme = form.scheme, .narrows_activations = true});
    if (!has_operator || form.scheme == Scheme::W8) forms.push_back(form);
  }
  return forms;
}

ValueId write_for_onnxruntime(LayerWriter& layer) {
  const LayerKind kind = layer.kind();
  const Scheme scheme = layer.plan().scheme;
  const bool fits_signed = layer.weights_fit(kMostSignedBits);
  // A product with float results is matched only in some graphs, and never after a Relu in some
  // versions. MatMulInteger needs no matching.
  const bool is_lone_product = kind == LayerKind::Product && !layer.plan().output;
  if (scheme == Scheme::Dynamic && kind != LayerKind::TransposedConvolution) {
    return layer.integer_operator(/*signed_weights=*/fits_signed && kind == LayerKind::Product);
  }
  if (scheme == Scheme::Int8 && is_lone_product) return layer.integer_operator(fits_signed);
  return layer.between_dequantizers({.signed_weights = fits_signed || kind == LayerKind::Depthwise,
                                     .integer_bias = scheme == Scheme::Int8});
}

}  // namespace

Dialect onnxruntime_dialect() {
  return {"onnxruntime",
          "ONNX Runtime",
          "onnxruntime",
          {.forms = onnxruntime_forms,
           .region_operators = kOnnxRuntimeRegions,
           .quantizes_results = true},
          write_for_onnxruntime,
          /*quantizes_unasked=*/true,
          /*moves_quantized_values=*/true,
          /*freezes_defaults=*/false,
          /*has_block_operators=*/true,
          /*fuses_residuals_slowly=*/true,
          /*lacks_bfloat_products=*/true};
}

}  // namespace assay

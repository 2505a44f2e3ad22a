// Assay's own engine runs plans and not files, and is exact in every scheme on every CPU. Should
// such a plan be exported, it is spelt as ONNX Runtime would have it.

#include "engine/onnx/dialects/dialect.h"

namespace assay {

Dialect engine_dialect() {
  const auto forms = [](LayerKind kind) {
    if (kind == LayerKind::ActivationProduct) return std::vector<Form>{{Scheme::Int8}};
    std::vector<Form> all;
    for (const auto& [scheme, definition] : kSchemeList) {
      if (is_integer(scheme) && has_filters(kind)) all.push_back({scheme});
    }
    if (kind == LayerKind::Convolution)
      all.push_back({.scheme = Scheme::Int8, .rounds_residual = true});
    // Only products keep their weights narrow.
    std::ranges::copy(weights_only_forms(kind != LayerKind::Product), std::back_inserter(all));
    // Beside 4-bit weights a rounded input adds no error to speak of, and lets integers be used.
    for (Form& form : all)
      form.narrows_activations |= kind == LayerKind::Product && form.scheme == Scheme::W4;
    // Some CPUs multiply in bfloat16, and timing tells whether this one does.
    if (kind == LayerKind::Product)
      all.push_back({.scheme = Scheme::Bf16, .narrows_activations = true});
    return all;
  };
  Dialect dialect = onnxruntime_dialect();
  dialect.runtime = "assay";
  dialect.title = "Assay";
  dialect.rules = {.forms = forms, .quantizes_results = true};
  return dialect;
}

}  // namespace assay

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/ops/linear_layer.h"

namespace assay {

/// One variant of a scheme that a node can be given.
struct Form {
  Scheme scheme = kOriginalScheme;
  int weight_bits = definition_of(scheme).used_weight_bits;
  /// False where the runtime is known to fall back to something slow. Such a form is still
  /// measured, and may be pinned, but gets less effort.
  bool has_kernel = true;
  bool equalized = false;  ///< Whether the input's channels are evened out first.
  /// Whether all output channels share a scale. That loses more, and saves a runtime some work for
  /// each result.
  bool has_one_scale = false;
  bool has_row_scales = false;       ///< As in NodePlan.
  bool narrows_activations = false;  ///< As in NodePlan.
  bool rounds_residual = false;      ///< As NodePlan::residual does.
  /// Whether the runtime turns its weights into float32 once, on loading, and then runs the
  /// original's kernel. It makes only the file smaller.
  bool widens_on_load = false;
  /// Of a scheme with groups. A dialect gives the least that its runtime takes, and whether that
  /// takes zero points. Fitting then settles both.
  int group_size = has_groups(scheme) ? kLeastGroupSize : 0;
  bool has_zero_points = has_groups(scheme);

  auto operator<=>(const Form&) const = default;
};

enum class LayerKind {
  Convolution,
  Depthwise,
  TransposedConvolution,
  Product,
  Table,             ///< Of embeddings.
  ActivationProduct  ///< Such as attention's two, which have no weights.
};

/// Whether it multiplies an input by weights, and so is a LinearLayer.
constexpr bool has_filters(LayerKind kind) {
  return kind != LayerKind::Table && kind != LayerKind::ActivationProduct;
}

/// Every scheme that multiplies floats, with only its weights narrowed.
inline std::vector<Form> weights_only_forms(bool widens_on_load) {
  std::vector<Form> forms;
  for (const auto& [scheme, definition] : kSchemeList) {
    if (is_narrow_float(scheme))
      forms.push_back(
          {.scheme = scheme, .has_kernel = !widens_on_load, .widens_on_load = widens_on_load});
  }
  return forms;
}

inline LayerKind kind_of(const Node& node, const LinearLayer& layer) {
  if (node.op == "ConvTranspose") return LayerKind::TransposedConvolution;
  if (node.op != "Conv") return LayerKind::Product;
  return layer.is_depthwise() ? LayerKind::Depthwise : LayerKind::Convolution;
}

/// What a runtime needs of the numbers in a plan, if it is to run that plan quickly and exactly.
struct QuantizationRules {
  /// The quantised forms of a kind of layer. Those of one scheme go from the widest weights to the
  /// quickest.
  std::vector<Form> (*forms)(LayerKind) = nullptr;
  /// The operators besides layers that it runs on quantised values.
  std::span<const std::string_view> region_operators{};
  /// Whether its integer kernels write only quantised values. If not, a value is quantised only for
  /// a node that reads it so.
  bool quantizes_results = false;
  /// Whether an Add quantises a Conv's sums too, or only what is added to them.
  bool quantizes_added_sums = true;
  bool is_symmetric = false;  ///< Whether activations' zero point must be 0.
};

}  // namespace assay

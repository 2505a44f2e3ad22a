#pragma once

#include <string_view>

namespace assay {

enum class Element {
  Float,   ///< IEEE, of 32 or 16 bits.
  BFloat,  ///< float32's exponent with a shorter fraction.
  Integer
};

/// Where the scale of an integer format comes from.
enum class RangeSource {
  None,        ///< A float needs no scale.
  Weights,     ///< The largest weight of each group.
  Calibrated,  ///< The samples. A new input may pass it, and is then clipped.
  EachRun      ///< The tensor itself, while the model runs.
};

/// How the numbers of one tensor are stored.
struct NumberFormat {
  Element element = Element::Float;
  int bits = 32;
  RangeSource range = RangeSource::None;
  bool symmetric = true;  ///< Whether 0 is the middle value, so that no zero point is fitted.
  /// The most of an output channel's weights that share a scale; 0 for all of them.
  int group_size = 0;
};

/// All that the rest of Assay knows of a scheme. Kernels, the search, flags, tables and colours go
/// by these fields, and only dialects by its name.
struct SchemeDefinition {
  std::string_view name;
  NumberFormat activations{};
  NumberFormat weights{};
  /// How many of the weights' bits are used, where not all may be.
  int used_weight_bits = weights.bits;
  /// The calibrated range is widened by this, where there are values to spare.
  float headroom = 1;
  /// Whether uneven input channels are evened out first, at the weights' expense.
  bool equalizes = false;
  /// Whether neighbouring nodes can pass quantised values on, with no floats between them.
  bool forms_regions = false;
  double priority = 0;  ///< The default for breaking ties.
};

}  // namespace assay

#pragma once

#include "assay/graph/attributes.h"
#include "assay/kernels/resampling.h"

namespace assay {

/// A nearest_mode for opsets before 11, which round down when enlarging and up when shrinking.
inline constexpr const char* kRoundByScale = "floor_or_ceil_by_scale";

/// One axis of a Resize. Its functions take the node's attributes, and throw InputError for a mode
/// that they do not know.
struct ResizedAxis {
  int axis = 0;
  int64_t input = 1;
  int64_t output = 1;
  float scale = 1;
  /// The part of the input that tf_crop_and_resize takes.
  float crop_start = 0;
  float crop_end = 1;

  /// Where each output lies in the input, which may be outside it.
  std::vector<float> positions(const Attributes& attributes) const;
  Ints nearest_sources(const Attributes& attributes) const;
  /// For the modes linear and cubic.
  Resampling resampling(const Attributes& attributes) const;
};

}  // namespace assay

#pragma once

#include <array>
#include <vector>

#include "assay/graph/attributes.h"

namespace assay {

/// x * scale + shift, for each channel.
struct ChannelAffine {
  std::vector<float> scale;
  std::vector<float> shift;
};

/// A BatchNormalization as one affine map, from its scale, bias, mean and variance. Throws
/// InputError in training mode, or unless all four are vectors of one length.
ChannelAffine batch_norm_affine(const Attributes& attributes,
                                const std::array<Tensor, 4>& parameters);

}  // namespace assay

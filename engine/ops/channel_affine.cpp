#include "assay/ops/channel_affine.h"

#include <cmath>

namespace assay {

ChannelAffine batch_norm_affine(const Attributes& attributes,
                                const std::array<Tensor, 4>& parameters) {
  if (attributes.flag("training_mode")) refuse("training_mode is not supported");
  std::array<std::vector<double>, 4> vectors;
  for (size_t i = 0; i < vectors.size(); ++i) {
    if (parameters[i].shape() != Shape{parameters[0].size()}) {
      refuse("input {} is {}, not a vector of {}", i + 1, format_shape(parameters[i].shape()),
             parameters[0].size());
    }
    vectors[i] = parameters[i].to_vector<double>();
  }
  const auto& [gain, bias, mean, variance] = vectors;
  const double epsilon = attributes.real("epsilon", 1e-5F);
  ChannelAffine affine;
  for (size_t channel = 0; channel < gain.size(); ++channel) {
    const double scale = gain[channel] / std::sqrt(variance[channel] + epsilon);
    affine.scale.push_back(static_cast<float>(scale));
    affine.shift.push_back(static_cast<float>(bias[channel] - mean[channel] * scale));
  }
  return affine;
}

}  // namespace assay

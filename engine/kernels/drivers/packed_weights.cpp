#include "assay/kernels/drivers/packed_weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace assay {
namespace {

constexpr float kMaxWeightLevel = 127;

Encoding encoding_for(const VectorPath& path, Scheme scheme, bool depthwise) {
  if (scheme == Scheme::Fp32) return Encoding::Float;
  return depthwise ? path.int8_depthwise.encoding : path.int8_product.encoding;
}

}  // namespace

PackedWeights::PackedWeights(const Tensor& weights, int64_t groups, Scheme scheme,
                             const VectorPath& path)
    : path_(&path),
      scheme_(scheme),
      encoding_(encoding_for(path, scheme, is_depthwise(groups, weights.shape()[1]))),
      shape_(weights.shape()),
      groups_(groups) {
  lay_out_panels();
  const Tensor source = weights.contiguous();
  const int64_t filter_size = shape_[1] * shape_[2] * shape_[3];
  std::vector<float> filter;
  for (const Panel& panel : panels_) {
    for (int64_t column = 0; column < panel.columns; ++column) {
      const float* first = source.data<float>() + (panel.channel + column) * filter_size;
      filter.assign(first, first + filter_size);
      if (scheme == Scheme::Fp32) {
        scatter<float>(filter, panel, column);
        continue;
      }
      quantize(filter);
      if (encoding_ == Encoding::Uint8) {
        scatter<int8_t>(filter, panel, column);
      } else {
        scatter<int16_t>(filter, panel, column);
      }
    }
  }
}

void PackedWeights::lay_out_panels() {
  int64_t words = 0;
  const auto add = [&](int64_t group, int64_t channel, int64_t columns, int64_t width) {
    panels_.push_back({group, channel, columns, width, words});
    words += width * depth();
  };
  if (is_depthwise(groups_, shape_[1])) {
    add(0, 0, shape_[0], shape_[0]);
  } else {
    const int64_t outputs = shape_[0] / groups_;
    const ProductKernels& kernels =
        scheme_ == Scheme::Int8 ? path_->int8_product : path_->fp32_product;
    const int64_t widest = kernels.max_vectors * path_->lanes;
    for (int64_t group = 0; group < groups_; ++group) {
      for (int64_t first = 0; first < outputs;) {
        const int64_t columns = outputs - first <= widest ? outputs - first : path_->panel_columns;
        add(group, group * outputs + first, columns, round_up(columns, path_->lanes));
        first += columns;
      }
    }
  }
  words_ = AlignedBuffer((words + kMaxLanes) * kWordBytes);
  std::memset(words_.data(), 0, words_.size());
}

void PackedWeights::quantize(std::vector<float>& filter) {
  float largest = 0;
  bool finite = true;
  for (const float weight : filter) {
    largest = std::max(largest, std::abs(weight));
    finite &= std::isfinite(weight);
  }
  // No levels can stand for a weight that is not finite, so its channel gives NaN.
  const float scale = finite ? largest / kMaxWeightLevel : std::numeric_limits<float>::quiet_NaN();
  int64_t sum = 0;
  for (float& weight : filter) {
    weight =
        scale > 0 ? std::rint(std::clamp(weight / scale, -kMaxWeightLevel, kMaxWeightLevel)) : 0;
    sum += static_cast<int64_t>(weight);
  }
  scales_.push_back(scale);
  level_sums_.push_back(sum);
}

template <class Value>
void PackedWeights::scatter(const std::vector<float>& filter, const Panel& panel, int64_t column) {
  const int64_t taps = shape_[2] * shape_[3];
  const int64_t row_bytes = panel.width * kWordBytes;
  const int64_t tap_bytes = group_words() * row_bytes;
  constexpr int64_t kPerWord = kWordBytes / sizeof(Value);
  std::byte* first = words_.data() + (panel.offset + column) * kWordBytes;
  for (int64_t input = 0; input < shape_[1]; ++input) {
    std::byte* target = first + input / kPerWord * row_bytes + input % kPerWord * sizeof(Value);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const auto value = static_cast<Value>(filter[input * taps + tap]);
      std::memcpy(target + tap * tap_bytes, &value, sizeof value);
    }
  }
}

}  // namespace assay

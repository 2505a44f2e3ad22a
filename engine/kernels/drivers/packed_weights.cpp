#include "engine/kernels/drivers/packed_weights.h"

#include <cstring>
#include <numeric>

namespace assay {

PackedWeights::PackedWeights(const LayerSource& source, Arrangement arrangement)
    : WeightLayout(source.shape, arrangement), words_(bytes() + kMaxLanes * kWordBytes) {
  std::memset(words_.data(), 0, words_.size());
  const Tensor weights = source.weights.cast(DType::Float32).contiguous();
  const int64_t filter_size = weights.size() / weights.shape()[0];
  std::vector<float> filter;
  for (const Panel& panel : panels()) {
    for (int64_t column = 0; column < panel.columns; ++column) {
      const int64_t channel = panel.channel + column;
      const float* first = weights.data<float>() + channel * filter_size;
      filter.assign(first, first + filter_size);
      if (is_quantized(source.shape.scheme)) {
        scales_.push_back(source.quantize_filter(filter, channel));
        weight_sums_.push_back(
            static_cast<int64_t>(std::accumulate(filter.begin(), filter.end(), 0.0)));
      }
      if (encoding() == Encoding::Float) {
        scatter<float>(filter, panel, column);
      } else if (encoding() == Encoding::Uint8) {
        scatter<int8_t>(filter, panel, column);
      } else {
        scatter<int16_t>(filter, panel, column);
      }
    }
  }
}

template <class Value>
void PackedWeights::scatter(const std::vector<float>& filter, const Panel& panel, int64_t column) {
  const int64_t taps = depth() / group_words();
  const int64_t inputs = std::ssize(filter) / taps;
  const int64_t lanes = path().lanes;
  constexpr int64_t kPerWord = kWordBytes / sizeof(Value);
  for (int64_t input = 0; input < inputs; ++input) {
    int64_t word = input / kPerWord * panel.width + column;
    int64_t tap_words = group_words() * panel.width;
    if (arrangement() == Arrangement::Columns) {
      word = column * depth() + input;
      tap_words = inputs;
    } else if (arrangement() == Arrangement::SmallGroups) {
      const int64_t distance = input ^ (column % inputs);
      word = (column / lanes * depth() + distance) * lanes + (column % lanes ^ distance);
      tap_words = inputs * lanes;
    }
    std::byte* target =
        words_.data() + (panel.offset + word) * kWordBytes + input % kPerWord * sizeof(Value);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const auto value = static_cast<Value>(filter[input * taps + tap]);
      std::memcpy(target + tap * tap_words * kWordBytes, &value, sizeof value);
    }
  }
}

}  // namespace assay

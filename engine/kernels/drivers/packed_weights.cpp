#include "engine/kernels/drivers/packed_weights.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "engine/kernels/drivers/quantized_values.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

ProductKernels kernels_for(const LayerShape& shape, Arrangement arrangement) {
  const VectorPath& path = *shape.path;
  const bool is_fp32 = !is_quantized(shape.scheme);
  switch (arrangement) {
    case Arrangement::Rows:
      break;
    case Arrangement::Columns:
      return {Encoding::Float, nullptr, nullptr, path.multiply_columns, 1};
    case Arrangement::SmallGroups:
      return {Encoding::Float, nullptr, nullptr, path.multiply_small_groups, 1};
    case Arrangement::Depthwise:
      if (multiplies_integers(shape.scheme, 8) && path.int8_product.depthwise != nullptr &&
          shape.geometry.group_outputs() == 1)
        return path.int8_product;
      return {Encoding::Float, is_fp32 ? nullptr : path.quantize_to_floats, nullptr, nullptr, 1};
  }
  if (is_fp32) return path.fp32_product;
  return multiplies_integers(shape.scheme, 8) ? path.int8_product : path.int16_product;
}

int64_t merged_groups(const LayerShape& shape, Arrangement arrangement) {
  const ConvolutionGeometry& geometry = shape.geometry;
  // In floats, a zero weight would carry an infinity or a NaN from one group into the next.
  if (arrangement != Arrangement::Rows || !is_quantized(shape.scheme)) return geometry.groups;
  int64_t together = std::max<int64_t>(shape.path->lanes / geometry.group_outputs(), 1);
  while (geometry.groups % together != 0) --together;
  return geometry.groups / together;
}

}  // namespace

bool joins_row_taps(const LayerShape& shape) {
  const ConvolutionGeometry& geometry = shape.geometry;
  const WindowAxis& width = geometry.window.width;
  return multiplies_integers(shape.scheme, 8) && geometry.groups == 1 && !geometry.is_depthwise() &&
         width.dilation == 1 && width.kernel > 1 && width.stride <= width.kernel &&
         geometry.in_channels % values_per_word(shape.path->int8_product.encoding) != 0;
}

Arrangement best_arrangement(const LayerShape& shape) {
  const ConvolutionGeometry& geometry = shape.geometry;
  // The depthwise kernel sums each row of a window in floats.
  if (geometry.is_depthwise() && (!multiplies_integers(shape.scheme, 8) ||
                                  geometry.window.width.kernel <= kMaxInt8TermsInFloats)) {
    return Arrangement::Depthwise;
  }
  if (is_quantized(shape.scheme)) return Arrangement::Rows;
  const int64_t lanes = shape.path->lanes;
  const int64_t inputs = geometry.group_inputs();
  const int64_t outputs = geometry.group_outputs();
  if (geometry.groups > 1 && inputs == outputs && inputs < lanes &&
      std::has_single_bit(static_cast<uint64_t>(inputs)) && geometry.in_channels % lanes == 0) {
    return Arrangement::SmallGroups;
  }
  // Each sum ends by adding up a vector's lanes, which takes as long as a few vectors of terms.
  constexpr int64_t kMinVectorsPerColumn = 4;
  const bool is_long = inputs * geometry.taps() >= kMinVectorsPerColumn * lanes * outputs;
  const bool is_narrow = outputs <= std::min<int64_t>(kMaxFewColumns, lanes / 2);
  return is_narrow && is_long && inputs >= lanes ? Arrangement::Columns : Arrangement::Rows;
}

std::vector<int64_t> panel_columns(int64_t columns, const VectorPath& path,
                                   const ProductKernels& kernels) {
  std::vector<int64_t> widths;
  for (; columns > kernels.max_vectors * path.lanes; columns -= path.panel_columns) {
    widths.push_back(path.panel_columns);
  }
  widths.push_back(columns);
  return widths;
}

WeightLayout::WeightLayout(const LayerShape& shape, Arrangement arrangement)
    : path_(shape.path),
      arrangement_(arrangement),
      kernels_(kernels_for(shape, arrangement)),
      groups_(merged_groups(shape, arrangement)),
      tap_pixels_(joins_row_taps(shape) ? shape.geometry.window.width.kernel : 1),
      taps_(shape.geometry.taps() / tap_pixels_),
      group_words_(ceil_div(shape.geometry.in_channels / groups_ * tap_pixels_,
                            values_per_word(encoding()))),
      pixel_bytes_(tap_pixels_ > 1 || arrangement == Arrangement::Depthwise
                       ? shape.geometry.in_channels * kWordBytes / values_per_word(encoding())
                       : groups_ * group_words_ * kWordBytes) {
  const ConvolutionGeometry& geometry = shape.geometry;
  if (arrangement == Arrangement::Depthwise || arrangement == Arrangement::SmallGroups) {
    add_panel(0, 0, geometry.out_channels, geometry.out_channels);
    if (encoding() == Encoding::Uint8)
      words_ += (geometry.window.height.kernel + 1) * geometry.out_channels;
    return;
  }
  const int64_t grain = arrangement == Arrangement::Rows ? path_->lanes : 1;
  const std::vector<int64_t> widths =
      panel_columns(geometry.out_channels / groups_, *path_, kernels_);
  int64_t channel = 0;
  for (int64_t group = 0; group < groups_; ++group) {
    for (const int64_t columns : widths) {
      add_panel(group, channel, columns, round_up(columns, grain));
      channel += columns;
    }
  }
}

void WeightLayout::add_panel(int64_t group, int64_t channel, int64_t columns, int64_t width) {
  panels_.push_back({group, channel, columns, width, words_});
  words_ += width * depth();
}

PackedWeights::PackedWeights(const LayerSource& source, Arrangement arrangement)
    : WeightLayout(source.shape, arrangement), words_(bytes() + kMaxLanes * kWordBytes) {
  if (arrangement == Arrangement::Rows) {
    std::memset(words_.data() + bytes(), 0, words_.size() - bytes());
    for (const Panel& panel : panels()) pack_rows(source, panel);
    return;
  }
  std::memset(words_.data(), 0, words_.size());
  const Tensor weights = source.weights.cast(DType::Float32).contiguous();
  const int64_t filter_size = weights.size() / weights.shape()[0];
  std::vector<float> filter;
  for (const Panel& panel : panels()) {
    for (int64_t column = 0; column < panel.columns; ++column) {
      const int64_t channel = panel.channel + column;
      const float* first = weights.data<float>() + channel * filter_size;
      filter.assign(first, first + filter_size);
      if (is_quantized(source.shape.scheme))
        scales_.push_back(source.quantize_filter(filter, channel));
      if (encoding() == Encoding::Uint8) {
        scatter_quads(filter, source.shape.geometry, channel);
      } else {
        scatter(filter, panel, column);
      }
    }
  }
}

// An analysis packs a model's weights dozens of times, so this moves whole blocks.
void PackedWeights::pack_rows(const LayerSource& source, const Panel& panel) {
  const int64_t taps = source.shape.geometry.taps();
  Tensor filters = source.weights.slice(0, panel.channel, panel.columns);
  const int64_t inputs = filters.size() / (panel.columns * taps);
  filters = filters.reshape({panel.columns, inputs, taps});
  std::byte* target = words_.data() + panel.offset * kWordBytes;
  if (encoding() == Encoding::Float) {
    if (panel.columns < panel.width) std::memset(target, 0, panel.width * depth() * kWordBytes);
    Tensor(Layout(DType::Float32, {taps, inputs, panel.width}),
           {std::shared_ptr<std::byte>(), target})
        .slice(2, 0, panel.columns)
        .assign(filters.transpose({2, 1, 0}));
    return;
  }
  if (source.options->weight_scales.empty()) {
    filters = filters.cast(DType::Float32).clone();
    for (int64_t column = 0; column < panel.columns; ++column) {
      Tensor filter = filters.row(column);
      scales_.push_back(source.quantize_filter(filter.values<float>(), panel.channel + column));
    }
  }
  const bool has_bytes = encoding() == Encoding::Uint8;
  Tensor by_column = Tensor::zeros(
      has_bytes ? DType::Int8 : DType::Int16,
      {panel.width, taps / tap_pixels(), group_words() * values_per_word(encoding())});
  const bool is_merged = groups() < source.shape.geometry.groups;
  const int64_t block = is_merged ? source.shape.geometry.group_outputs() : panel.columns;
  const int64_t length = inputs * tap_pixels();
  for (int64_t first = 0; first < panel.columns; first += block) {
    by_column.slice(0, first, block)
        .slice(2, first / block * length, length)
        .assign(filters.slice(0, first, block)
                    .transpose({0, 2, 1})
                    .reshape({block, taps / tap_pixels(), length}));
  }
  for (int64_t column = 0; column < panel.columns && has_bytes; ++column) {
    const int8_t* first = by_column.data<int8_t>() + column * depth() * kWordBytes;
    weight_sums_.push_back(std::accumulate(first, first + depth() * kWordBytes, int32_t{0}));
  }
  transpose_words(by_column.raw(), depth(), panel.width, depth(), target, panel.width);
}

void PackedWeights::scatter_quads(const std::vector<float>& filter,
                                  const ConvolutionGeometry& geometry, int64_t channel) {
  const int64_t taps = std::ssize(filter);
  const int64_t width = geometry.window.width.kernel;
  const auto word = [&](int64_t place) {
    return words_.data() + (place * geometry.out_channels + channel) * kWordBytes;
  };
  int32_t sum = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const auto weight = static_cast<int32_t>(filter[tap]);
    for (int64_t above = 0; above < std::min(tap / width + 1, kWordBytes); ++above)
      word(tap - above * width)[above] = static_cast<std::byte>(weight);
    sum += weight;
    std::memcpy(word(taps + tap / width + 1), &sum, sizeof sum);
  }
}

void PackedWeights::scatter(const std::vector<float>& filter, const Panel& panel, int64_t column) {
  const int64_t taps = depth() / group_words();
  const int64_t inputs = std::ssize(filter) / taps;
  const int64_t lanes = path().lanes;
  for (int64_t input = 0; input < inputs; ++input) {
    int64_t word = input * panel.width + column;
    int64_t tap_words = group_words() * panel.width;
    if (arrangement() == Arrangement::Columns) {
      word = column * depth() + input;
      tap_words = inputs;
    } else if (arrangement() == Arrangement::SmallGroups) {
      const int64_t distance = input ^ (column % inputs);
      word = (column / lanes * depth() + distance) * lanes + (column % lanes ^ distance);
      tap_words = inputs * lanes;
    }
    std::byte* target = words_.data() + (panel.offset + word) * kWordBytes;
    for (int64_t tap = 0; tap < taps; ++tap)
      std::memcpy(target + tap * tap_words * kWordBytes, &filter[input * taps + tap], kWordBytes);
  }
}

}  // namespace assay

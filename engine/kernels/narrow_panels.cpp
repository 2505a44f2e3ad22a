#include "engine/kernels/narrow_panels.h"

#include <bit>
#include <cstring>
#include <vector>

#include "engine/formats/half.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

/// Halves have no scales, and so need groups only as a unit of padding.
constexpr int64_t kHalfGroupSize = 32;

uint32_t with_even_nibbles_first(uint32_t word) {
  const auto swap = [&](uint32_t mask, int distance) {
    const uint32_t difference = (word ^ word >> distance) & mask;
    word ^= difference | difference << distance;
  };
  swap(0x00F000F0, 4);
  swap(0x0000FF00, 8);
  return word;
}

}  // namespace

NarrowPanels::NarrowPanels(NarrowFormat format, int64_t outputs, int64_t inputs, int64_t size,
                           int64_t group_words, const VectorPath& path)
    : columns(outputs),
      depth(inputs),
      group_size(size),
      groups(ceil_div(inputs, size)),
      format_(format),
      group_words_(group_words),
      lanes_(path.lanes),
      panel_columns_(path.panel_columns),
      words_(round_up(outputs, path.lanes) * groups * group_words * kWordBytes) {}

template <class Write>
void NarrowPanels::fill(const Write& write) {
  const int64_t length = groups * group_words_;
  std::vector<uint32_t> by_column(panel_columns_ * length);
  for (int64_t panel = 0; panel < count(); ++panel) {
    const int64_t width = round_up(columns_of(panel), lanes_);
    if (columns_of(panel) < width) std::ranges::fill(by_column, 0);
    for (int64_t column = 0; column < columns_of(panel); ++column)
      write(first_column(panel) + column, &by_column[column * length]);
    transpose_words(reinterpret_cast<const std::byte*>(by_column.data()), length, width, length,
                    words_.data() + first_column(panel) * length * kWordBytes, width);
  }
}

NarrowPanels::NarrowPanels(const GroupedWeights& weights, const VectorPath& path)
    : NarrowPanels(weights.bits == 4 ? NarrowFormat::Int4 : NarrowFormat::Int8, weights.rows(),
                   weights.depth, weights.group_size(), weights.packed.shape()[2] / kWordBytes + 1,
                   path) {
  const int64_t group_bytes = weights.packed.shape()[2];
  const auto* scales = weights.scales.data<float>();
  fill([&](int64_t column, uint32_t* words) {
    for (int64_t group = 0; group < groups; ++group, words += group_words_) {
      const int64_t at = column * groups + group;
      words[0] = (std::bit_cast<uint32_t>(scales[at]) & ~0xFFU) |
                 static_cast<uint32_t>(weights.zero_point(column, group));
      std::memcpy(words + 1, weights.packed.raw() + at * group_bytes, group_bytes);
      if (weights.bits == 4)
        std::transform(words + 1, words + group_words_, words + 1, with_even_nibbles_first);
    }
  });
}

NarrowPanels::NarrowPanels(const HalfWeights& weights, const VectorPath& path)
    : NarrowPanels(weights.element == Element::BFloat ? NarrowFormat::BFloat : NarrowFormat::Half,
                   weights.floats.shape()[0], weights.floats.shape()[1], kHalfGroupSize,
                   kHalfGroupSize / 2, path) {
  Tensor block;
  fill([&](int64_t column, uint32_t* words) {
    if (column % panel_columns_ == 0) {
      block = narrowed_to_16_bits(
          weights.element, weights.floats.slice(0, column, columns_of(column / panel_columns_)));
    }
    std::memcpy(words, block.data<uint16_t>() + column % panel_columns_ * depth,
                depth * sizeof(uint16_t));
  });
}

std::shared_ptr<const NarrowPanels> NarrowPanels::shared(const NarrowWeights& weights,
                                                         const VectorPath& path,
                                                         WeightStore* store) {
  const auto pack = [&]() -> std::shared_ptr<const void> {
    return std::visit(
        [&](const auto& own) { return std::make_shared<const NarrowPanels>(own, path); }, weights);
  };
  const auto* halves = std::get_if<HalfWeights>(&weights);
  const Tensor& source = halves != nullptr ? halves->floats : get<GroupedWeights>(weights).packed;
  const std::string form = fmt::format("narrow {} {} {}", path.lanes, path.panel_columns,
                                       halves != nullptr && halves->element == Element::BFloat);
  return std::static_pointer_cast<const NarrowPanels>(
      store == nullptr ? pack() : store->packed(source, form, pack));
}

}  // namespace assay

#include "engine/kernels/drivers/product_check.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "engine/kernels/drivers/packed_weights.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/kernels/paths/paths.h"

namespace assay {
namespace {

/// One product, which each path is given in its own encoding and panels.
class SampleProduct {
 public:
  SampleProduct() : inputs_((kRows + 1) * kDepth), weights_(kColumns * kDepth) {
    std::minstd_rand generator;
    for (int& input : inputs_) input = static_cast<int>(generator() % 256);
    for (int& weight : weights_) weight = static_cast<int>(generator() % 255) - 127;
  }

  std::vector<float> results(const VectorPath& path) const {
    const ProductKernels& kernels = path.int8_product;
    const bool has_bytes = kernels.encoding == Encoding::Uint8;
    const int64_t value_bytes = kWordBytes / values_per_word(kernels.encoding);
    std::vector<std::byte> input(inputs_.size() * value_bytes);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      put(inputs_[i] - (has_bytes ? 0 : kZeroPoint), value_bytes, &input[i * value_bytes]);
    }
    std::vector<int64_t> offsets(kRows);
    for (int64_t row = 0; row < kRows; ++row) {
      offsets[row] = (row + (row >= kRowAfterGap ? 1 : 0)) * kDepth * value_bytes;
    }
    std::vector<int32_t> starts(kColumns + kMaxLanes);
    for (int64_t i = 0; has_bytes && i < std::ssize(weights_); ++i) {
      starts[i / kDepth] -= weights_[i];
    }
    const std::vector<float> ones(starts.size(), 1);
    const Epilogue epilogue{.start = reinterpret_cast<const std::byte*>(starts.data()),
                            .scales = ones.data(),
                            .bias = ones.data(),
                            .activation = {},
                            .input_scale = 1,
                            .input_zero_point = kZeroPoint};

    std::vector<float> output(kRows * kColumns);
    for (int64_t first = 0; first < kColumns; first += path.panel_columns) {
      const int64_t columns = std::min(kColumns - first, path.panel_columns);
      const int64_t width = round_up(columns, path.lanes);
      const std::vector<std::byte> panel = packed(first, columns, width, value_bytes);
      for (const auto& [begin, end] : {std::pair{int64_t{0}, kFirstPart}, {kFirstPart, kDepth}}) {
        const WordRun run{begin * value_bytes, (end - begin) * value_bytes / kWordBytes};
        kernels.multiply({.input = input.data(),
                          .row_offsets = offsets.data(),
                          .rows = kRows,
                          .runs = &run,
                          .run_count = 1,
                          .panel = &panel[run.offset * width],
                          .columns = columns,
                          .output = &output[first],
                          .output_stride = kColumns,
                          .resumes = begin > 0,
                          .finishes = end == kDepth,
                          .epilogue = &epilogue,
                          .channel = first});
      }
    }
    return output;
  }

 private:
  static constexpr int64_t kRows = 37;
  static constexpr int64_t kRowAfterGap = 20;
  static constexpr int64_t kColumns = 85;
  /// So short that a float holds every sum exactly, and so shows an error of 1.
  static constexpr int64_t kDepth = 204;
  static constexpr int64_t kFirstPart = 76;
  static constexpr int32_t kZeroPoint = 100;

  static void put(int value, int64_t bytes, std::byte* target) {
    const auto wide = static_cast<int16_t>(value);
    if (bytes == 1) {
      *target = static_cast<std::byte>(value);
    } else {
      std::memcpy(target, &wide, sizeof wide);
    }
  }

  std::vector<std::byte> packed(int64_t first, int64_t columns, int64_t width,
                                int64_t value_bytes) const {
    std::vector<std::byte> panel(kDepth * value_bytes * width);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t k = 0; k < kDepth; ++k) {
        const int64_t byte = k * value_bytes;
        put(weights_[(first + column) * kDepth + k], value_bytes,
            &panel[(byte / kWordBytes * width + column) * kWordBytes + byte % kWordBytes]);
      }
    }
    return panel;
  }

  std::vector<int> inputs_;
  std::vector<int> weights_;
};

}  // namespace

bool int8_product_agrees_with_portable(const VectorPath& path) {
  const SampleProduct sample;
  return sample.results(path) == sample.results(kPortablePath);
}

}  // namespace assay

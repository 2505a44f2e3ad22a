#include "engine/kernels/drivers/product_check.h"

#include <algorithm>
#include <random>
#include <vector>

#include "assay/core/aligned_buffer.h"
#include "engine/formats/half.h"
#include "engine/kernels/paths/paths.h"

namespace assay {
namespace {

/// One product of whole numbers, which each kernel is given in its own encoding and panels.
class SampleProduct {
 public:
  /// Inputs run from 0, and weights from the negative of the largest.
  SampleProduct(int largest_input, int largest_weight)
      : inputs_((kRows + 1) * kDepth), weights_(kColumns * kDepth) {
    std::minstd_rand generator;
    for (int& input : inputs_) input = static_cast<int>(generator() % (largest_input + 1));
    for (int& weight : weights_)
      weight = static_cast<int>(generator() % (2 * largest_weight + 1)) - largest_weight;
  }

  std::vector<float> in_int8(const VectorPath& path) const {
    const MultiplyKernel multiply = path.int8_product.multiply;
    std::vector<int32_t> starts(kColumns + kMaxLanes);
    if (path.int8_product.encoding == Encoding::Int16) {
      const auto to_int16 = [](int value) { return static_cast<int16_t>(value); };
      return results(path, multiply, +to_int16, starts.data(), kZeroPoint);
    }
    for (int64_t i = 0; i < std::ssize(weights_); ++i) starts[i / kDepth] -= weights_[i];
    const auto to_byte = [](int value) { return static_cast<uint8_t>(value); };
    return results(path, multiply, +to_byte, starts.data());
  }

  std::vector<float> in_fp32(const VectorPath& path) const {
    const auto to_float = [](int value) { return static_cast<float>(value); };
    return results(path, path.fp32_product.multiply, +to_float, ones_.data());
  }

  std::vector<float> in_bfloat(const VectorPath& path) const {
    const auto to_bfloat = [](int value) { return bfloat_bits(static_cast<float>(value)); };
    return results(path, path.bfloat_product.multiply, +to_bfloat, ones_.data());
  }

 private:
  static constexpr int64_t kRows = 37;
  static constexpr int64_t kRowAfterGap = 20;
  static constexpr int64_t kColumns = 85;
  /// So short that a float holds every sum exactly, and so shows an error of 1.
  static constexpr int64_t kDepth = 204;
  static constexpr int64_t kFirstPart = 76;
  static constexpr int32_t kZeroPoint = 100;

  /// `encode` gives a number as the kernel reads it. `shift` is first taken from each input.
  template <class Value>
  std::vector<float> results(const VectorPath& path, MultiplyKernel multiply, Value (*encode)(int),
                             const void* starts, int shift = 0) const {
    constexpr int64_t kBytes = sizeof(Value);
    std::vector<Value> input(inputs_.size());
    std::ranges::transform(inputs_, input.begin(),
                           [&](int value) { return encode(value - shift); });
    std::vector<int64_t> offsets(kRows);
    for (int64_t row = 0; row < kRows; ++row) {
      offsets[row] = (row + (row >= kRowAfterGap ? 1 : 0)) * kDepth * kBytes;
    }
    const Epilogue epilogue{.start = static_cast<const std::byte*>(starts),
                            .scales = ones_.data(),
                            .bias = ones_.data(),
                            .activation = {},
                            .input_scale = 1,
                            .input_zero_point = kZeroPoint};

    std::vector<float> output(kRows * kColumns);
    for (int64_t first = 0; first < kColumns; first += path.panel_columns) {
      const int64_t columns = std::min(kColumns - first, path.panel_columns);
      const int64_t width = round_up(columns, path.lanes);
      const std::vector<Value> panel = packed(first, columns, width, encode);
      for (const auto& [begin, end] : {std::pair{int64_t{0}, kFirstPart}, {kFirstPart, kDepth}}) {
        const WordRun run{begin * kBytes, (end - begin) * kBytes / kWordBytes};
        multiply({.input = reinterpret_cast<const std::byte*>(input.data()),
                  .row_offsets = offsets.data(),
                  .rows = kRows,
                  .runs = &run,
                  .run_count = 1,
                  .panel = reinterpret_cast<const std::byte*>(&panel[begin * width]),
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

  template <class Value>
  std::vector<Value> packed(int64_t first, int64_t columns, int64_t width,
                            Value (*encode)(int)) const {
    constexpr int64_t kPerWord = kWordBytes / sizeof(Value);
    std::vector<Value> panel(kDepth * width);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t k = 0; k < kDepth; ++k) {
        panel[(k / kPerWord * width + column) * kPerWord + k % kPerWord] =
            encode(weights_[(first + column) * kDepth + k]);
      }
    }
    return panel;
  }

  std::vector<int> inputs_;
  std::vector<int> weights_;
  std::vector<float> ones_ = std::vector<float>(kColumns + kMaxLanes, 1);
};

}  // namespace

bool products_agree_with_portable(const VectorPath& path) {
  const SampleProduct bytes(255, 127);
  if (bytes.in_int8(path) != bytes.in_int8(kPortablePath)) return false;
  if (path.bfloat_product.multiply == nullptr) return true;
  // No sum of these passes 256, up to which bfloat16 holds every whole number.
  const SampleProduct small(1, 1);
  return small.in_bfloat(path) == small.in_fp32(kPortablePath);
}

}  // namespace assay

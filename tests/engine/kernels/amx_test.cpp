#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/kernels/drivers/product_check.h"
#include "tests/engine/kernels/emulated/tables.h"
#include "tests/engine/kernels/emulated/tile_unit.h"
#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

namespace {

/// A task of random bytes, in buffers that end with the last byte that it may touch.
class ByteProduct {
 public:
  ByteProduct(int64_t rows, int64_t columns, const std::vector<int64_t>& run_words, Dice& dice)
      : columns_(columns), width_((columns + 15) / 16 * 16), stride_(columns + dice.between(0, 3)) {
    for (const int64_t words : run_words) {
      runs_.push_back({(runs_.empty() ? 0 : end_of_row()) + 4 * dice.between(0, 2), words});
    }
    const int64_t step = 4 * dice.between(1, 40);
    const int64_t line = dice.among({7, 20, 1000});
    for (int64_t row = 0; row < rows; ++row) offsets_.push_back(row * step + row / line * 12);
    input_.resize(offsets_.back() + end_of_row());
    for (uint8_t& value : input_) value = dice.between(0, 255);
    panel_.resize(4 * width_ * std::accumulate(run_words.begin(), run_words.end(), int64_t{0}));
    for (int8_t& weight : panel_) weight = dice.between(-128, 127);
    starts_.resize(kChannel + width_);
    for (int32_t& start : starts_) start = dice.between(-999, 999);
    before_.resize((rows - 1) * stride_ + columns);
    for (float& sum : before_) {
      sum = std::bit_cast<float>(static_cast<int32_t>(dice.between(-99999, 99999)));
    }
  }

  /// The output's bits, with the gaps between its rows.
  std::vector<int32_t> run(MultiplyKernel multiply, bool resumes, bool finishes) const {
    const std::vector<float> scales(starts_.size(), 0.5F);
    const Epilogue epilogue{.start = reinterpret_cast<const std::byte*>(starts_.data()),
                            .scales = scales.data(),
                            .bias = scales.data(),
                            .activation = {},
                            .input_scale = 2,
                            .input_zero_point = kZeroPoint};
    std::vector<float> output = before_;
    multiply({.input = reinterpret_cast<const std::byte*>(input_.data()),
              .row_offsets = offsets_.data(),
              .rows = std::ssize(offsets_),
              .runs = runs_.data(),
              .run_count = std::ssize(runs_),
              .panel = reinterpret_cast<const std::byte*>(panel_.data()),
              .columns = columns_,
              .output = output.data(),
              .output_stride = stride_,
              .resumes = resumes,
              .finishes = finishes,
              .epilogue = &epilogue,
              .channel = kChannel});
    return bits_of(output);
  }

  std::vector<int32_t> expected(bool resumes, bool finishes) const {
    std::vector<int32_t> output = bits_of(before_);
    for (int64_t row = 0; row < std::ssize(offsets_); ++row) {
      for (int64_t column = 0; column < columns_; ++column) {
        int32_t& sum = output[row * stride_ + column];
        if (!resumes) sum = starts_[kChannel + column] * kZeroPoint;
        int64_t k = 0;
        for (const WordRun& run : runs_) {
          for (int64_t byte = 0; byte < 4 * run.words; ++byte, ++k) {
            sum += input_[offsets_[row] + run.offset + byte] *
                   panel_[(k / 4 * width_ + column) * 4 + k % 4];
          }
        }
        if (finishes) sum = std::bit_cast<int32_t>(static_cast<float>(sum) + 0.5F);
      }
    }
    return output;
  }

 private:
  static constexpr int64_t kChannel = 3;
  static constexpr int32_t kZeroPoint = 201;

  static std::vector<int32_t> bits_of(const std::vector<float>& values) {
    std::vector<int32_t> bits(values.size());
    std::ranges::transform(values, bits.begin(), [](float x) { return std::bit_cast<int32_t>(x); });
    return bits;
  }

  int64_t end_of_row() const { return runs_.back().offset + 4 * runs_.back().words; }

  int64_t columns_;
  int64_t width_;
  int64_t stride_;
  std::vector<WordRun> runs_;
  std::vector<int64_t> offsets_;
  std::vector<uint8_t> input_;
  std::vector<int8_t> panel_;
  std::vector<int32_t> starts_;
  std::vector<float> before_;
};

}  // namespace

class AmxTest : public QObject {
  Q_OBJECT

  static bool passes_check(MultiplyKernel multiply, MultiplyKernel multiply_bfloats = nullptr) {
    return products_agree_with_portable(with_bfloat_product(
        with_int8_multiply(with_int8_product(kEmulatedAvx512Path, kEmulatedAvx512VnniProduct),
                           multiply),
        {.multiply = multiply_bfloats}));
  }

 private slots:
  void cleanup() { TileUnit::of_this_thread() = {}; }

  void sums_are_exact_at_every_edge_of_a_tile() {
    std::vector<MultiplyKernel> kernels{kEmulatedAmxMultiply};
    if (best_isa() == Isa::Amx) kernels.push_back(vector_path({Isa::Amx}).int8_product.multiply);
    const std::vector<std::vector<int64_t>> run_words{
        {15}, {16}, {17}, {48}, {16, 16}, {24, 24, 24}, {3, 40, 2, 1}, std::vector<int64_t>(31, 1)};
    Dice dice(1);
    for (const std::vector<int64_t>& words : run_words) {
      for (const int64_t columns : {1, 16, 17, 47, 48, 64}) {
        for (int flags = 0; flags < 4; ++flags) {
          const bool resumes = flags / 2 == 1;
          const bool finishes = flags % 2 == 1;
          const ByteProduct product(dice.among({15, 16, 17, 32, 35}), columns, words, dice);
          for (const MultiplyKernel kernel : kernels) {
            QCOMPARE(product.run(kernel, resumes, finishes), product.expected(resumes, finishes));
          }
        }
      }
    }
  }

  void tiles_take_all_but_the_last_few_words() {
    Dice dice(2);
    ByteProduct(33, 40, {24, 24, 24}, dice).run(kEmulatedAmxMultiply, false, true);
    // Three blocks of rows, three vectors of columns, and 64 of the 72 words.
    QCOMPARE(TileUnit::of_this_thread().products(), 3 * 3 * 4);
  }

  void the_threads_configuration_is_left_as_it_was() {
    TileUnit::Config anothers{1};
    anothers[16] = 8;
    anothers[48] = 3;
    Dice dice(3);
    const ByteProduct product(16, 64, {32}, dice);
    for (const TileUnit::Config& config : {TileUnit::Config{}, anothers}) {
      TileUnit::of_this_thread().load_config(config.data());
      QCOMPARE(product.run(kEmulatedAmxMultiply, false, true), product.expected(false, true));
      QCOMPARE(TileUnit::of_this_thread().config(), config);
    }
  }

  void the_check_on_first_use_runs_the_tiles_and_passes() {
    QVERIFY(passes_check(kEmulatedAmxMultiply));
    QVERIFY(TileUnit::of_this_thread().products() > 0);
  }

  void the_check_on_first_use_finds_a_wrong_kernel() {
    QVERIFY(!passes_check([](const ProductTask& task) {
      kEmulatedAmxMultiply(task);
      if (task.finishes) task.output[(task.rows - 1) * task.output_stride + task.columns - 1] += 1;
    }));
    QVERIFY(!passes_check([](const ProductTask& task) {
      ProductTask forgetful = task;
      forgetful.resumes = false;
      kEmulatedAmxMultiply(forgetful);
    }));
  }

  void the_check_on_first_use_covers_bfloat16() {
    const MultiplyKernel without_tiles = kEmulatedAvx512VnniProduct.multiply;
    QVERIFY(passes_check(without_tiles, kEmulatedAmxBFloatMultiply));
    QVERIFY(TileUnit::of_this_thread().products() > 0);
    QVERIFY(!passes_check(without_tiles, [](const ProductTask& task) {
      kEmulatedAmxBFloatMultiply(task);
      if (!task.finishes) task.output[0] += 1;
    }));
  }

  // On a CPU with AMX, a kernel that failed its check would otherwise just drop out of the tests.
  void no_path_of_this_cpu_is_withheld() { QCOMPARE(supported_isas(), detected_isas()); }
};

ASSAY_SUITE(AmxTest)
#include "amx_test.moc"

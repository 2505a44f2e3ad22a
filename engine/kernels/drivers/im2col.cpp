#include <algorithm>
#include <cstring>

#include "assay/kernels/drivers/product_driver.h"

namespace assay {
namespace {

/// A tile of patches stays in the second-level cache while the panels pass over it.
constexpr int64_t kPatchTileBytes = 128 << 10;
/// Every tile reads all the weights, so it must be large enough to pay for that.
constexpr int64_t kMinPatchTileRows = 4 * kTileRows;

/// Copies a tile of patches into the rows of a matrix, and multiplies that.
class Im2colDriver final : public ProductDriver {
 public:
  Im2colDriver(Layer layer, int threads)
      : ProductDriver(std::move(layer), threads), row_bytes_(weights().depth() * kWordBytes) {
    const int64_t fitting = kPatchTileBytes / row_bytes_ / kTileRows * kTileRows;
    const int64_t rows =
        std::min(std::max(fitting, kMinPatchTileRows), std::ssize(patches().row_offsets));
    for (int64_t row = 0; row < rows; ++row) matrix_.row_offsets.push_back(row * row_bytes_);
    matrix_.blocks = cut_into_blocks({{0, weights().depth()}});
  }

 private:
  int64_t tile_rows() const { return std::ssize(matrix_.row_offsets); }

  int64_t compute_bytes() const override { return round_up(tile_rows() * row_bytes_, kAlignment); }

  void compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
               float* output, std::byte* scratch) const override {
    for (int64_t first = 0; first < pixels; first += tile_rows()) {
      const int64_t rows = std::min(pixels - first, tile_rows());
      for (int64_t row = 0; row < rows; ++row) {
        copy_patch(staged + patches().row_offsets[first + row], scratch + row * row_bytes_);
      }
      multiply(scratch, matrix_, rows, panels, output + first * out_channels());
    }
  }

  void copy_patch(const std::byte* patch, std::byte* target) const {
    for (const std::vector<WordRun>& block : patches().blocks) {
      for (const WordRun& run : block) {
        std::memcpy(target, patch + run.offset, run.words * kWordBytes);
        target += run.words * kWordBytes;
      }
    }
  }

  int64_t row_bytes_;
  RowPattern matrix_;
};

}  // namespace

std::shared_ptr<const ConvolutionDriver> make_im2col(Layer layer, int threads) {
  return std::make_shared<Im2colDriver>(std::move(layer), threads);
}

}  // namespace assay

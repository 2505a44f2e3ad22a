#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/kernels/drivers/layer.h"
#include "engine/kernels/drivers/padding_trim.h"

namespace assay {

/// How Direct and Im2col cut a layer into tasks, each of which stages one band and multiplies it
/// by some panels.
struct ProductSplit {
  /// `shape` is flattened().
  ProductSplit(const LayerShape& shape, const WeightLayout& weights, bool reads_quantized = false);

  int workers;
  int64_t channel_parts;
  Bands bands;
  Staging staging;
  int64_t
      block_words;  ///< A sum is taken in blocks of this length, whose weights fit in the cache.
};

/// Of the patches of a split, read where they lie.
PaddingTrim trim_padding(const LayerShape& shape, const WeightLayout& weights,
                         const ProductSplit& split);

/// What a product's step costs in a panel one vector wide, which loads more than it multiplies.
inline constexpr double kNarrowPanelCost = 1.25;

/// The rows' worth of time that a product of `rows` takes, as its last tiles may be part empty.
int64_t padded_rows(int64_t rows);

/// With the patches read where they lie.
ConvolutionWork product_work(const LayerShape& shape, const WeightLayout& weights,
                             const ProductSplit& split);

/// A row's words, in blocks whose weights fit in the cache.
using WordBlocks = std::vector<std::vector<WordRun>>;

/// A matrix whose rows are scattered in memory, each in the same pattern.
struct RowPattern {
  std::vector<int64_t> row_offsets;  ///< In bytes.
  WordBlocks blocks;
};

/// Where a product's first result goes, the residual that is added to it, if there is one, and how
/// it is finished.
struct Results {
  float* output;
  const float* residual;
  const Epilogue* epilogue;
  QuantizedOutput quantized;
  const std::byte* quantized_residual;

  Results operator+(int64_t offset) const {
    return {output + offset, residual_from(residual, offset), epilogue,
            quantized_from(quantized, offset), residual_from(quantized_residual, offset)};
  }
};

/// A layer as the product of patches and weights. This is Direct, whose micro-kernel reads each
/// patch where it lies.
class ProductDriver : public ConvolutionDriver {
 public:
  /// It `trims` the products with padding, unless a class that derives from it reads all of a
  /// patch.
  explicit ProductDriver(Layer layer, bool trims = true);

  size_t scratch_bytes() const final { return split_.workers * worker_bytes(); }
  size_t weight_bytes() const final { return weights().bytes(); }
  void run(const ConvolutionData& data) const final;

 protected:
  /// Computes `panels`, all of one group, for a band whose input for that group is at `staged`.
  virtual void compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
                       Results results, std::byte* scratch) const;
  /// The scratch that compute() needs: a multiple of kAlignment.
  virtual int64_t compute_bytes() const { return 0; }

  const PackedWeights& weights() const { return layer_.weights(); }
  /// The patches of a staged band, where they lie.
  const RowPattern& patches() const { return patches_; }

  WordBlocks cut_into_blocks(const std::vector<WordRun>& runs) const;
  /// Some rows, and those of their words that count.
  struct Rows {
    Share share;
    const WordBlocks* blocks;
  };
  void multiply(const std::byte* input, const RowPattern& pattern, std::span<const Rows> parts,
                std::span<const Panel> panels, Results results) const;
  int64_t out_channels() const { return layer_.geometry().out_channels; }

 private:
  int64_t tap_offset(int64_t y, int64_t x) const;
  RowPattern find_patches() const;
  WordBlocks blocks_within(const TapBox& box) const;
  /// The scratch for a band's raw sums, where the output has no room for them.
  int64_t sum_bytes() const;
  int64_t worker_bytes() const { return split_.staging.bytes() + sum_bytes() + compute_bytes(); }

  Layer layer_;
  ProductSplit split_;
  RowPattern patches_;
  std::map<TapBox, WordBlocks> trimmed_blocks_;
  std::vector<std::vector<Rows>> trimmed_bands_;  // Of one image. Empty for none.
};

}  // namespace assay

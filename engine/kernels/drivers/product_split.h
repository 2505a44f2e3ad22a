#pragma once

#include "engine/kernels/drivers/staging.h"

namespace assay {

/// How Direct and Im2col cut a layer into tasks, each of which stages one band and multiplies it
/// by some panels.
struct ProductSplit {
  /// `shape` is flattened().
  ProductSplit(const LayerShape& shape, const WeightLayout& weights);

  int workers;
  int64_t channel_parts;
  Bands bands;
  Staging staging;
  int64_t
      block_words;  ///< A sum is taken in blocks of this length, whose weights fit in the cache.
};

/// The rows' worth of time that a product of `rows` takes, as its last tiles may be part empty.
int64_t padded_rows(int64_t rows);

/// With the patches read where they lie.
ConvolutionWork product_work(const LayerShape& shape, const WeightLayout& weights,
                             const ProductSplit& split);

}  // namespace assay

#pragma once

#include <span>
#include <vector>

#include "assay/kernels/drivers/layer.h"
#include "assay/kernels/drivers/staging.h"

namespace assay {

/// A matrix whose rows are scattered in memory, each in the same pattern.
struct RowPattern {
  std::vector<int64_t> row_offsets;  ///< In bytes.
  /// A row's words, in blocks whose weights fit in the cache.
  std::vector<std::vector<WordRun>> blocks;
};

/// What Direct and Im2col share: a layer as the product of patches and weights, cut into tasks that
/// each stage one band and multiply it by some panels.
class ProductDriver : public ConvolutionDriver {
 public:
  ProductDriver(Layer layer, int threads);

  size_t scratch_bytes() const final { return split_.workers * worker_bytes(); }
  void run(const float* input, float* output, std::byte* scratch) const final;

 protected:
  /// Computes `panels`, all of one group, for a band whose input for that group is at `staged`.
  virtual void compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
                       float* output, std::byte* scratch) const = 0;
  /// The scratch that compute() needs: a multiple of kAlignment.
  virtual int64_t compute_bytes() const = 0;

  const PackedWeights& weights() const { return layer_.weights(); }
  /// The patches of a staged band, where they lie.
  const RowPattern& patches() const { return patches_; }

  std::vector<std::vector<WordRun>> cut_into_blocks(const std::vector<WordRun>& runs) const;
  void multiply(const std::byte* input, const RowPattern& pattern, int64_t rows,
                std::span<const Panel> panels, float* output) const;
  int64_t out_channels() const { return layer_.geometry().out_channels; }

 private:
  struct Split {
    int workers;
    int64_t channel_parts;
  };

  static Split split_work(const Layer& layer, int threads);
  RowPattern find_patches() const;
  int64_t worker_bytes() const { return staging_.bytes() + compute_bytes(); }

  Layer layer_;
  ProductKernels kernels_;
  Split split_;
  Bands bands_;
  Staging staging_;
  RowPattern patches_;
};

}  // namespace assay

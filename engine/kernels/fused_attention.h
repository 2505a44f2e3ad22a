#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/kernels/packed_product.h"

namespace assay {

/// softmax(query × key + bias) × value. The matrices are float32 with equal batch axes and any
/// strides, and no extent is 0.
struct AttentionShape {
  Layout query;   ///< [batch..., queries, depth]
  Layout key;     ///< [batch..., depth, keys]
  Layout value;   ///< [batch..., keys, width]
  Layout output;  ///< [batch..., queries, width], with neighbouring columns.
  /// Any shape that has the scores' rows in their order. Its columns are neighbours, or all one.
  std::optional<Layout> bias{};
  std::optional<Scaling> query_scaling{};
  std::optional<Scaling> key_scaling{};
  std::optional<Scaling> score_scaling{};  ///< Before the bias.
  /// Of the first product and of the second, if they are in 8 bits.
  std::optional<ProductQuantization> score_quantization{};
  std::optional<ProductQuantization> output_quantization{};
  /// Where each matrix starts, if not where its layout says. Heads that share keys do.
  std::vector<int64_t> key_starts{};
  std::vector<int64_t> value_starts{};
  /// Whether a row of weights that would be NaN, as for a query with no key, is zero instead.
  bool zeroes_nan = false;
};

/// Attention in one kernel. It takes a few queries at a time from their scores to their output, so
/// the scores never leave the cache, and memory grows with the tokens and not with their square.
/// Its results are those of the separate kernels, to the bit, except that a single query takes the
/// keys' scaling upon itself.
class FusedAttention {
 public:
  struct Operands {
    const float* query;
    const float* key;
    const float* value;
    const float* bias;
    float* output;
  };

  /// Whether one query can read such keys and values where they lie.
  static bool reads_in_place(const Layout& key, const Layout& value);

  /// With a single query in floats, reads_in_place() must hold.
  FusedAttention(AttentionShape shape, const Target& target);

  size_t scratch_bytes() const { return workers_ * worker_bytes(); }

  /// Allocates nothing.
  void run(const Operands& at, std::byte* scratch) const;

 private:
  int64_t worker_bytes() const;
  void attend_in_blocks(const Operands& at, int64_t matrix, int64_t part, std::byte* scratch) const;
  void attend_singly(const Operands& at, int64_t first, int64_t count, float* scratch) const;
  int64_t count_sharers(int64_t first, int64_t end) const;
  void weigh(float* scores, int64_t first_row, int64_t rows, const float* bias) const;

  const VectorPath* path_;
  AttentionShape shape_;
  int row_axis_;
  int64_t queries_;
  int64_t depth_;
  int64_t keys_;
  int64_t width_;
  int64_t matrices_;
  int64_t block_rows_;
  int workers_;
  int64_t row_parts_;
  // Both are empty for a single query in floats.
  std::optional<PackedProduct> by_keys_;
  std::optional<PackedProduct> by_values_;
  std::vector<int64_t> bias_offsets_;  // For each row of each matrix.
};

}  // namespace assay

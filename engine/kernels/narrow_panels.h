#pragma once

#include <algorithm>
#include <memory>
#include <variant>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/grouped_weights.h"
#include "assay/kernels/weight_store.h"
#include "assay/schemes/definition.h"
#include "engine/kernels/drivers/vector_path.h"

namespace assay {

/// A float32 matrix with any strides, to be held in 16 bits. Its values must be finite there.
struct HalfWeights {
  Tensor floats;
  Element element;
};

/// Either has a row for each output.
using NarrowWeights = std::variant<GroupedWeights, HalfWeights>;

/// Narrow weights in the order that NarrowTask describes, with zeros after the last 16-bit ones.
class NarrowPanels {
 public:
  /// Packs them, unless `store` has them already. It may be null.
  static std::shared_ptr<const NarrowPanels> shared(const NarrowWeights& weights,
                                                    const VectorPath& path, WeightStore* store);

  NarrowPanels(const GroupedWeights& weights, const VectorPath& path);
  NarrowPanels(const HalfWeights& weights, const VectorPath& path);

  int64_t count() const { return ceil_div(columns, panel_columns_); }
  int64_t first_column(int64_t panel) const { return panel * panel_columns_; }
  int64_t columns_of(int64_t panel) const {
    return std::min(panel_columns_, columns - first_column(panel));
  }
  size_t bytes() const { return words_.size(); }

  /// For the groups from `first` on.
  NarrowTask task(int64_t panel, int64_t first) const {
    const int64_t width = round_up(columns_of(panel), lanes_);
    const int64_t word = (first_column(panel) * groups + first * width) * group_words_;
    return {format_, words_.data() + word * kWordBytes, width, groups - first, group_size, nullptr,
            nullptr};
  }

  int64_t columns;
  int64_t depth;
  int64_t group_size;
  int64_t groups;

 private:
  NarrowPanels(NarrowFormat format, int64_t outputs, int64_t inputs, int64_t size,
               int64_t group_words, const VectorPath& path);

  /// `write(column, words)` gives one column's words, in order of column.
  template <class Write>
  void fill(const Write& write);

  NarrowFormat format_;
  int64_t group_words_;  ///< Of one column.
  int64_t lanes_;
  int64_t panel_columns_;
  AlignedBuffer words_;
};

}  // namespace assay

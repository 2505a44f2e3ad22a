#pragma once

#include <map>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// Where a model's values hold only padding, so that ranges and losses can leave that out.
///
/// An attention mask says which tokens are padding. Shapes cannot say where those end up, since a
/// pooled output may be as wide as the text is long. So one sample runs twice, with other tokens
/// under its padding. A value has its tokens along the axis on which only padded positions changed.
/// If an output changes anywhere else, the model does not ignore its padding, and none is left out.
class Padding {
 public:
  /// Leaves nothing out.
  Padding() = default;
  /// For some of the model's values. It runs nothing unless a sample is padded. Throws InputError
  /// and Cancelled.
  Padding(const SkeletonCompiler& model, std::span<const ValueId> values,
          std::span<const Sample> samples, const Target& target, const Monitor& monitor);

  /// `tensor` is what `value` was in any plan, for the sample of that index. The result is
  /// contiguous if that is, and has the same rank: the texts of a batch are joined into one. Safe
  /// from many threads.
  Tensor without_padding(const Tensor& tensor, ValueId value, size_t sample) const;

  /// For a tensor of that shape, the indices of the rows along its last axis that are left.
  std::vector<int64_t> real_rows(const Shape& shape, ValueId value, size_t sample) const;

  /// Those of a sample's labels that go with what is left of `scores`, if there is one for each of
  /// its rows, or for each of its elements.
  std::vector<int64_t> real_labels(std::span<const int64_t> labels, const Tensor& scores,
                                   ValueId value, size_t sample) const;

  /// One sample's attention mask.
  struct Mask {
    int64_t texts = 0;
    int64_t length = 0;
    int64_t tokens = 0;           ///< The last so many of a text. Those before are in a cache.
    std::vector<bool> is_real{};  ///< By text and position. Empty if none is padding.
  };

 private:
  struct TokenAxis {
    size_t mask = 0;
    int axis = 0;
  };

  std::vector<std::vector<Mask>> masks_;  // For each mask input, by sample.
  std::map<ValueId, TokenAxis> axes_;
};

/// By its name, since token types too are 0 or 1 and shaped like the tokens.
bool is_mask_input(const Graph& graph, const GraphInput& input);

}  // namespace assay

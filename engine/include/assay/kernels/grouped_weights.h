#pragma once

#include <optional>

#include "assay/tensor/tensor.h"

namespace assay {

/// A matrix in 4 or 8 bits, in which each group of a row's weights has its own scale. A weight is
/// (its integer − its group's zero point) × its group's scale. All tensors are contiguous.
struct GroupedWeights {
  int bits = 4;
  int64_t depth = 0;  ///< The weights in a row. Its last group is padded with zeros.
  /// uint8 [rows, groups, bytes of a group]. Of two weights in a byte, the first has the low bits.
  Tensor packed{};
  Tensor scales{};  ///< float32 [rows, groups].
  /// uint8 [rows, groups]. Without them, each is the middle value: 8 or 128.
  std::optional<Tensor> zero_points{};

  int64_t rows() const { return packed.shape()[0]; }
  int64_t groups() const { return packed.shape()[1]; }
  int64_t group_size() const { return packed.shape()[2] * 8 / bits; }
  int zero_point(int64_t row, int64_t group) const;
  /// Whether the tensors agree with each other, and hold only possible values.
  bool is_intact() const;

  /// Writes what the `depth` weights of a row stand for.
  void widen_row(int64_t row, float* floats) const;
  /// The same for all rows, as a matrix.
  Tensor widened() const;

  bool operator==(const GroupedWeights& other) const;
};

/// Every group size is a power of two from the first to the second.
inline constexpr int kLeastGroupSize = 16;
inline constexpr int kMostGroupSize = 128;

/// Rounds each group of each row to the 255 values that span its largest magnitude, as a kernel
/// does that multiplies grouped weights in integers. `rounded` may be `input`.
void round_in_groups(const float* input, int64_t rows, int64_t depth, int64_t group_size,
                     float* rounded);

}  // namespace assay

#pragma once

#include "engine/onnx/layer_writer.h"

namespace assay {

ValueId write_reshape(NodeWriter& writer, ValueId x, const Shape& shape);

/// Spells weights that are stored in groups or as 16-bit floats. Each tensor is written the same
/// way for a layer and for a table, so that tied weights are stored once.
class NarrowWriter {
 public:
  /// `has_block_operators` is as in Dialect.
  NarrowWriter(NodeWriter& writer, ValueWriter& values, const NodePlan& plan,
               bool has_block_operators)
      : writer_(writer), values_(values), plan_(plan), has_block_operators_(has_block_operators) {}

  /// ONNX's, for the scheme's 16-bit float.
  int64_t half_code() const;
  ValueId halves(const Tensor& floats);
  ValueId as_float32(ValueId x);

  /// Whether a product is best written as the next one.
  bool has_blocked_product() const;
  ValueId blocked_product(ValueId x);
  /// The float32 matrix that the groups stand for.
  ValueId widened_groups();

  /// The float32 rows of the table that `indices` picks.
  ValueId rows_of(const Tensor& table, ValueId indices);

 private:
  ValueId scales();
  ValueId packed_zero_points();
  ValueId blocked_rows(ValueId indices);
  ValueId dequantized_groups();
  ValueId without_padding(ValueId rows);

  NodeWriter& writer_;
  ValueWriter& values_;
  const NodePlan& plan_;
  bool has_block_operators_;
};

}  // namespace assay

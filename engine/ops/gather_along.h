#pragma once

#include "engine/ops/lowering.h"

namespace assay {

/// An index from 0, given one that may count from the end. Throws InputError if it is outside.
inline int64_t resolve_index(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    refuse("the index {} is outside an axis of {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

/// `indices` as contiguous int64. Throws InputError unless they are integers.
Operand as_indices(Lowering& lowering, const Operand& indices);

/// The slices of `data` along `axis` that a vector of `indices` picks; negative ones count from
/// the end. The result keeps the axis order of `data`. An index outside the axis throws InputError
/// when the step runs.
Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Operand& indices);

Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Ints& indices);

/// For each of `indices`, the row-major position in `shape` of the element that has the same
/// coordinates, except that the index stands for the one along `axis`.
Operand element_positions(Lowering& lowering, const Shape& shape, int axis, const Operand& indices);

/// The elements of `data` at those positions, in the shape of `indices`.
Operand gather_elements(Lowering& lowering, const Operand& data, int axis, const Operand& indices);

}  // namespace assay

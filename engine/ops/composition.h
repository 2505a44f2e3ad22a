#pragma once

// What an operator needs in order to be written in terms of others.

#include <initializer_list>
#include <string_view>
#include <vector>

#include "engine/ops/term.h"

namespace assay {

/// The first output of another operator. There must be an input.
Term applied(std::string_view op, const std::vector<Term>& inputs,
             const Attributes& attributes = {});

/// Those of the node's attributes that have these names.
Attributes attributes_among(const Lowering& lowering,
                            std::initializer_list<std::string_view> names);

/// One of the node's inputs. Throws InputError unless it has that many axes.
Term input_of_rank(Lowering& lowering, size_t index, int rank);

/// An input that is one number. It throws as Lowering::constant_input() does.
template <class T>
T scalar_input(const Lowering& lowering, size_t index) {
  const Tensor value = lowering.constant_input(index);
  if (value.size() != 1)
    refuse("input {} is {}, not one number", index, format_shape(value.shape()));
  return value.to_vector<T>()[0];
}

/// `x` plus the node's input `index`, if it has that.
Term plus_input(const Term& x, size_t index);

inline Term matmul(const Term& a, const Term& b) { return applied("MatMul", {a, b}); }
Term concatenated(const std::vector<Term>& parts, int axis);
/// As ONNX's Gather.
Term taken(const Term& data, int axis, const Term& indices);
/// The same with other indices for each item of the batch: `indices` is batch × count, and `axis`
/// is not 0.
Term taken_by_batch(const Term& data, int axis, const Term& indices);
/// With `before` and `after` more elements along `axis`, which all have the value `fill`.
Term padded(const Term& x, int axis, int64_t before, int64_t after, double fill = 0);

/// For two bool terms.
inline Term both(const Term& a, const Term& b) { return applied("And", {a, b}); }

}  // namespace assay

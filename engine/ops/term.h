#pragma once

#include <vector>

#include "engine/ops/lowering.h"

namespace assay {

enum class Reducer { Sum, Mean, Max, Min, Product };

/// An operand with arithmetic, so that an operator can be written as its formula. Each operation
/// broadcasts and adds a step; those over constants run at once, and chains in float32 are fused
/// afterwards. Both sides must be of one type. Integers are exact, and wrap around.
class Term {
 public:
  Term(Lowering& lowering, Operand operand) : lowering_(&lowering), operand_(std::move(operand)) {}
  /// One of the node's inputs.
  static Term input(Lowering& lowering, size_t index) { return {lowering, lowering.input(index)}; }
  /// The same, for one that must be float32 or float64.
  static Term real_input(Lowering& lowering, size_t index);
  /// The int64 vector 0, 1, ... `count` − 1.
  static Term counting(Lowering& lowering, int64_t count);

  operator const Operand&() const { return operand_; }
  const Operand& operand() const { return operand_; }
  Lowering& lowering() const { return *lowering_; }
  DType dtype() const { return operand_.dtype(); }
  const Shape& shape() const { return operand_.shape(); }
  int rank() const { return operand_.rank(); }

  /// A scalar of this term's type.
  Term literal(double value) const;
  /// Converts as Tensor::cast does.
  Term cast(DType dtype) const;
  Term reshaped(const Shape& shape) const;
  /// Its elements along `axis` of a shape of `rank` axes, to be broadcast along the others.
  Term along(int axis, int rank) const;
  Term sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Term transposed(const std::vector<int>& order) const {
    return {*lowering_, operand_.transposed(order)};
  }
  Term broadcast_to(const Shape& shape) const { return {*lowering_, operand_.broadcast_to(shape)}; }

  Term map(PointwiseOp op) const { return apply({op}, *this); }
  Term map(ScalarFunction function) const { return map(function, *this); }
  Term map(ScalarFunction function, const Term& other) const;
  Term activated(const Activation& activation) const;
  /// With this term as `a`. Integers go through float64 for what is not plain arithmetic.
  Term apply(PointwiseInstruction instruction, const Term& b) const;

  /// Keeps the axes, with one element each. An empty axis gives the reducer's neutral value.
  Term reduced(Reducer reducer, const std::vector<int>& axes) const;

 private:
  Lowering* lowering_;
  Operand operand_;
};

inline Term operator+(const Term& a, const Term& b) { return a.apply({PointwiseOp::Add}, b); }
inline Term operator-(const Term& a, const Term& b) { return a.apply({PointwiseOp::Sub}, b); }
inline Term operator*(const Term& a, const Term& b) { return a.apply({PointwiseOp::Mul}, b); }
inline Term operator/(const Term& a, const Term& b) { return a.apply({PointwiseOp::Div}, b); }
inline Term operator+(const Term& a, double b) { return a + a.literal(b); }
inline Term operator*(const Term& a, double b) { return b == 1 ? a : a * a.literal(b); }
inline Term minimum(const Term& a, const Term& b) { return a.apply({PointwiseOp::Min}, b); }
inline Term maximum(const Term& a, const Term& b) { return a.apply({PointwiseOp::Max}, b); }
Term power(const Term& base, double exponent);

// These three give bool.
Term equal(const Term& a, const Term& b);
Term less(const Term& a, const Term& b);
Term less_or_equal(const Term& a, const Term& b);

/// `a` where the bool `condition` holds, and `b` elsewhere.
Term where(const Term& condition, const Term& a, const Term& b);

/// Throws InputError unless both are of one type.
void require_same_type(const Operand& a, const Operand& b);

}  // namespace assay

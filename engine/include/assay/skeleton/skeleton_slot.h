#pragma once

#include <string>
#include <vector>

#include "assay/skeleton/expression.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// How SkeletonSlot::convolve() slides its window. An empty list takes the default.
struct SlidingOptions {
  Ints strides{};
  Ints pads{};  ///< Before each spatial axis, then after each.
  Ints dilations{};
  int64_t groups = 1;
};

/// A tensor that is not there yet. Operations on slots compute nothing: they build the same Graph
/// as an ONNX model does, with ONNX's meaning and NumPy's broadcasting. An operation whose
/// operands do not fit throws InputError at once. Negative axes count from the end.
class SkeletonSlot {
 public:
  /// An input.
  explicit SkeletonSlot(const Layout& layout);
  /// A constant. It shares the tensor's elements, which must not change afterwards.
  SkeletonSlot(const Tensor& constant);
  /// A constant that takes the element type of the slot it is combined with.
  SkeletonSlot(double scalar);

  const Shape& shape() const { return layout().shape(); }
  DType dtype() const { return layout().dtype(); }

  /// Any registered operator, in its form at the newest opset: `apply("Tanh", {x})`.
  static SkeletonSlot apply(const std::string& op, const std::vector<SkeletonSlot>& inputs,
                            Attributes attributes = {});

  SkeletonSlot operator-() const { return apply("Neg", {*this}); }
  SkeletonSlot relu() const { return apply("Relu", {*this}); }
  SkeletonSlot sigmoid() const { return apply("Sigmoid", {*this}); }
  SkeletonSlot tanh() const { return apply("Tanh", {*this}); }
  SkeletonSlot exp() const { return apply("Exp", {*this}); }
  SkeletonSlot sqrt() const { return apply("Sqrt", {*this}); }
  SkeletonSlot abs() const { return apply("Abs", {*this}); }
  SkeletonSlot softmax(int64_t axis = -1) const;

  SkeletonSlot matmul(const SkeletonSlot& right) const { return apply("MatMul", {*this, right}); }
  /// Of an [N, C, spatial...] slot with weights of [K, C / groups, kernel...].
  SkeletonSlot convolve(const Tensor& weights, const SlidingOptions& options = {}) const;

  /// Over `axes`, or over all of them when it is empty.
  SkeletonSlot sum(const Ints& axes = {}, bool keep_axes = false) const;
  SkeletonSlot mean(const Ints& axes = {}, bool keep_axes = false) const;
  SkeletonSlot max(const Ints& axes = {}, bool keep_axes = false) const;
  SkeletonSlot min(const Ints& axes = {}, bool keep_axes = false) const;

  /// One extent may be -1.
  SkeletonSlot reshape(const Shape& shape) const;
  SkeletonSlot transpose(const Ints& permutation) const;
  SkeletonSlot broadcast_to(const Shape& shape) const;
  /// `count` elements from `start`, `step` apart, as Tensor::slice takes them.
  SkeletonSlot slice(int axis, int64_t start, int64_t count, int64_t step = 1) const;

  /// Compiles the skeleton that computes this slot from `inputs`, in that order.
  Skeleton into_skeleton(const std::vector<SkeletonSlot>& inputs,
                         const CompileOptions& options = {}) const;

 private:
  friend Skeleton into_skeleton(const std::vector<SkeletonSlot>& outputs,
                                const std::vector<SkeletonSlot>& inputs,
                                const CompileOptions& options);
  friend std::vector<SkeletonSlot> compose(const Skeleton& skeleton,
                                           const std::vector<SkeletonSlot>& inputs);

  explicit SkeletonSlot(Expression::Result result) : result_(std::move(result)) {}

  const Layout& layout() const { return result_.source->layouts[result_.index]; }
  Expression::Result as_type(DType dtype) const;

  Expression::Result result_;
  bool untyped_ = false;
};

SkeletonSlot operator+(const SkeletonSlot& a, const SkeletonSlot& b);
SkeletonSlot operator-(const SkeletonSlot& a, const SkeletonSlot& b);
SkeletonSlot operator*(const SkeletonSlot& a, const SkeletonSlot& b);
SkeletonSlot operator/(const SkeletonSlot& a, const SkeletonSlot& b);

/// A skeleton with several outputs.
Skeleton into_skeleton(const std::vector<SkeletonSlot>& outputs,
                       const std::vector<SkeletonSlot>& inputs, const CompileOptions& options = {});

/// The outputs of `skeleton` on `inputs`, as part of a larger expression. Its nodes join that
/// expression's graph with their plan, so they fuse across the seam. The inputs must have the
/// shapes and types that it was compiled for.
std::vector<SkeletonSlot> compose(const Skeleton& skeleton,
                                  const std::vector<SkeletonSlot>& inputs);

}  // namespace assay

#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/activate.h"
#include "engine/kernels/micro/elementary.h"

namespace assay {
namespace {

struct ArrayReader {
  const float* values;
  ASSAY_INLINE Floats whole(int64_t i) const { return load(values + i); }
  ASSAY_INLINE Floats first(int64_t i, int64_t count) const {
    return load_first(values + i, count);
  }
};

struct ScalarReader {
  Floats value;
  ASSAY_INLINE Floats whole(int64_t /*i*/) const { return value; }
  ASSAY_INLINE Floats first(int64_t /*i*/, int64_t /*count*/) const { return value; }
};

template <class Function, class... Readers>
ASSAY_INLINE void map(float* output, int64_t count, Function function, Readers... readers) {
  int64_t i = 0;
  // Long functions wait on their own latency unless several vectors go through them side by side.
  constexpr int kTogether = kTileVectors;
  for (; i + kTogether * kLanes <= count; i += kTogether * kLanes) {
    Floats results[kTogether];
    ASSAY_UNROLL
    for (int v = 0; v < kTogether; ++v) results[v] = function(readers.whole(i + v * kLanes)...);
    ASSAY_UNROLL
    for (int v = 0; v < kTogether; ++v) store(output + i + v * kLanes, results[v]);
  }
  for (; i < count; i += kLanes) {
    const int64_t lanes = at_most(count - i, kLanes);
    store_first(output + i, function(readers.first(i, lanes)...), lanes);
  }
}

inline void apply(const PointwiseInstruction& instruction, PointwiseOperand a, PointwiseOperand b,
                  float* output, int64_t count) {
  const auto unary = [&](auto function) { map(output, count, function, ArrayReader{a.values}); };
  const auto binary = [&](auto function) {
    if (a.is_scalar) {
      map(output, count, function, ScalarReader{splat(*a.values)}, ArrayReader{b.values});
    } else if (b.is_scalar) {
      map(output, count, function, ArrayReader{a.values}, ScalarReader{splat(*b.values)});
    } else {
      map(output, count, function, ArrayReader{a.values}, ArrayReader{b.values});
    }
  };
  switch (instruction.op) {
    case PointwiseOp::Add:
      return binary([](Floats x, Floats y) { return x + y; });
    case PointwiseOp::Sub:
      return binary([](Floats x, Floats y) { return x - y; });
    case PointwiseOp::Mul:
      return binary([](Floats x, Floats y) { return x * y; });
    case PointwiseOp::Div:
      return binary([](Floats x, Floats y) { return x / y; });
    case PointwiseOp::Min:
      return binary([](Floats x, Floats y) { return minimum(x, y); });
    case PointwiseOp::Max:
      return binary([](Floats x, Floats y) { return maximum(x, y); });
    case PointwiseOp::Activate:
      if (instruction.activation.kind == Activation::Kind::Identity) {
        return unary([](Floats x) { return x; });
      }
      return with_activation(instruction.activation, unary);
    case PointwiseOp::Neg:
      return unary([](Floats x) { return -x; });
    case PointwiseOp::Abs:
      return unary([](Floats x) { return magnitude(x); });
    case PointwiseOp::Round:
      return unary([](Floats x) { return nearest_integer(x); });
    case PointwiseOp::Floor:
      return unary([](Floats x) {
        const Floats nearest = nearest_integer(x);
        return nearest > x ? nearest - 1.0F : nearest;
      });
    case PointwiseOp::Sqrt:
      return unary([](Floats x) { return square_root(x); });
    case PointwiseOp::Reciprocal:
      return unary([](Floats x) { return 1.0F / x; });
    case PointwiseOp::Exp:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return exponential(x); });
    case PointwiseOp::ExpMinusOne:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return any_exponential_minus_one(x); });
    case PointwiseOp::Log:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return logarithm(x); });
    case PointwiseOp::LogOnePlus:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return logarithm_of_one_plus(x); });
    case PointwiseOp::Sigmoid:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return sigmoid(x); });
    case PointwiseOp::Tanh:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return hyperbolic_tangent(x); });
    case PointwiseOp::Erf:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return error_function(x); });
    case PointwiseOp::Gelu:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return gelu(x); });
    case PointwiseOp::TanhGelu:
      return unary([](Floats x) ASSAY_INLINE_LAMBDA { return tanh_gelu(x); });
    case PointwiseOp::Call:
      for (int64_t i = 0; i < count; ++i) {
        output[i] = static_cast<float>(
            instruction.function(a.values[a.is_scalar ? 0 : i], b.values[b.is_scalar ? 0 : i]));
      }
  }
}

inline void gather(const GatherTask& shared) {
  const GatherTask task = shared;  // The stores cannot alias a copy.
  const auto each_row = [&](auto copy) ASSAY_INLINE_LAMBDA {
    for (int64_t row = 0; row < task.rows; ++row) {
      copy(task.input + task.row_offsets[row], task.output + row * task.length);
    }
  };
  if (task.stride == 0) {
    each_row([&](const float* source, float* target) {
      const Floats value = splat(*source);
      for (int64_t i = 0; i < task.length; i += kLanes) store(target + i, value);
    });
  } else if (task.stride == 1) {
    const int64_t last = (task.length - 1) / kLanes * kLanes;
    const LaneMask mask = first_lanes(task.length - last);
    each_row([&](const float* source, float* target) {
      for (int64_t i = 0; i < last; i += kLanes) store(target + i, load(source + i));
      store(target + last, load_masked(source + last, mask));
    });
  } else {
    each_row([&](const float* source, float* target) {
      for (int64_t i = 0; i < task.length; ++i) target[i] = source[i * task.stride];
    });
  }
}

}  // namespace
}  // namespace assay

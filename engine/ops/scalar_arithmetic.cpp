#include "engine/ops/scalar_arithmetic.h"

#include <algorithm>
#include <numbers>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/tensor/loop_nest.h"

namespace assay {
namespace {

double activate_scalar(const Activation& activation, double x) {
  switch (activation.kind) {
    case Activation::Kind::Identity:
      break;
    case Activation::Kind::Clip:
      return std::min<double>(std::max<double>(x, activation.alpha), activation.beta);
    case Activation::Kind::LeakyRelu:
      return x < 0 ? activation.alpha * x : x;
    case Activation::Kind::HardSigmoid:
      return std::clamp(activation.alpha * x + activation.beta, 0.0, 1.0);
    case Activation::Kind::HardSwish:
      return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
  }
  return x;
}

// Both forms tend to 0, where their formulas give −∞ × 0.
double gelu_scalar(double x) {
  return x == -HUGE_VAL ? 0 : x * std::erfc(-x / std::numbers::sqrt2) / 2;
}

double tanh_gelu_scalar(double x) {
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x == -HUGE_VAL ? 0 : x * (1 + std::tanh(kSlope * (x + 0.044715 * x * x * x))) / 2;
}

}  // namespace

double apply_instruction(const PointwiseInstruction& instruction, double a, double b) {
  // clang-format off
  switch (instruction.op) {
    case PointwiseOp::Activate: return activate_scalar(instruction.activation, a);
    case PointwiseOp::Neg: return -a;
    case PointwiseOp::Abs: return std::abs(a);
    case PointwiseOp::Round: return std::nearbyint(a);
    case PointwiseOp::Floor: return std::floor(a);
    case PointwiseOp::Sqrt: return std::sqrt(a);
    case PointwiseOp::Reciprocal: return 1 / a;
    case PointwiseOp::Exp: return std::exp(a);
    case PointwiseOp::ExpMinusOne: return std::expm1(a);
    case PointwiseOp::Log: return std::log(a);
    case PointwiseOp::LogOnePlus: return std::log1p(a);
    case PointwiseOp::Sigmoid: return 1 / (1 + std::exp(-a));
    case PointwiseOp::Tanh: return std::tanh(a);
    case PointwiseOp::Erf: return std::erf(a);
    case PointwiseOp::Gelu: return gelu_scalar(a);
    case PointwiseOp::TanhGelu: return tanh_gelu_scalar(a);
    case PointwiseOp::Call: return instruction.function(a, b);
    default: return apply_scalar(instruction.op, a, b);
  }
  // clang-format on
}

Operand map_rows(Lowering& lowering, DType result, std::vector<Operand> operands,
                 std::function<void(const ElementRow&)> fill) {
  // Long rows are cut up, so that threads can share them.
  static constexpr int64_t kPiece = 8192;
  std::vector<Layout> layouts{broadcast_together(operands, result)};
  layouts.reserve(operands.size() + 1);
  for (const Operand& operand : operands) layouts.push_back(operand.layout);
  const auto run = [loops = LoopNest(layouts), layouts, fill = std::move(fill)](
                       const KernelArguments& at, const Target& target) {
    const int64_t pieces = ceil_div(loops.extent(0), kPiece);
    const int workers = workers_for(loops.trips(0), target.threads);
    parallel_for(loops.trips(1) * pieces, workers, [&](int64_t task, int /*worker*/) {
      const int64_t first = task % pieces * kPiece;
      const auto start = [&](size_t side) {
        return (loops.offset(1, task / pieces, side) + first * loops.stride(0, side)) *
               element_bytes(layouts[side].dtype());
      };
      ElementRow row{std::min(kPiece, loops.extent(0) - first), at.write + start(0), {}, {}};
      for (size_t i = 0; i < at.reads.size(); ++i) {
        row.inputs[i] = at.reads[i] + start(i + 1);
        row.strides[i] = loops.stride(0, i + 1);
      }
      fill(row);
    });
  };
  return lowering.compute(std::move(operands), layouts[0], run);
}

}  // namespace assay

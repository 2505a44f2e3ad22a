#include "assay/kernels/pointwise.h"

#include <cmath>

#include "engine/ops/scalar_arithmetic.h"
#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace assay::test;

namespace {

/// In row-major order, rounding each value to a float.
std::vector<double> naive_program(const PointwiseProgram& program,
                                  const std::vector<Tensor>& inputs) {
  std::vector<std::vector<double>> values;
  values.reserve(inputs.size() + program.size());
  for (const Tensor& input : inputs) values.push_back(input.to_vector<double>());
  for (const PointwiseInstruction& instruction : program) {
    std::vector<double> result = values[instruction.a];
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] =
          static_cast<float>(apply_instruction(instruction, result[i], values[instruction.b][i]));
    }
    values.push_back(std::move(result));
  }
  return values.back();
}

/// In row-major order, whatever the order of `output`.
std::vector<float> run_program(const PointwiseProgram& program, const std::vector<Tensor>& inputs,
                               const Layout& output, const Target& target) {
  std::vector<Layout> layouts;
  std::vector<const std::byte*> pointers;
  for (const Tensor& input : inputs) {
    layouts.push_back(input.layout());
    pointers.push_back(input.raw());
  }
  const auto stored = on_any_threads(target, [&](const Target& threaded) {
    const Pointwise kernel(program, layouts, output, threaded);
    return run_kernel(
        output.size(), kernel.scratch_bytes(),
        [&](float* results, std::byte* scratch) { kernel.run(pointers, results, scratch); });
  });
  return Tensor::from_values(stored).view(output).to_vector<float>();
}

/// Plain, channels last, sliced, reversed, or broadcast along some or all axes.
Tensor strided_operand(const Shape& shape, Dice& dice) {
  const auto seed = static_cast<uint64_t>(dice.between(0, 1000));
  Shape stored = shape;
  switch (dice.between(0, 6)) {
    case 0:
      return random_tensor(shape, seed);
    case 1:
      return random_tensor(shape, seed).view(Layout::channels_last(DType::Float32, shape));
    case 2:
      stored[3] += 3;
      return random_tensor(stored, seed).slice(3, 3, shape[3]);
    case 3:
      return random_tensor(shape, seed).slice(3, shape[3] - 1, shape[3], -1);
    case 4:
      return random_tensor({}, seed).broadcast_to(shape);
    default:
      for (int64_t& extent : stored) extent = dice.among({1, extent});
      return random_tensor(stored, seed).broadcast_to(shape);
  }
}

/// Floats of every size and both signs, with the special ones.
std::vector<float> floats_of_every_size() {
  std::vector<float> values = Dice(1).floats(4000, -5, 5);
  for (const float value : Dice(2).floats(4000, -110, 110)) values.push_back(value);
  for (const float exponent : Dice(3).floats(2000, -140, 127)) {
    values.insert(values.end(), {std::exp2(exponent), -std::exp2(exponent)});
  }
  values.insert(values.end(),
                {0.0F, -0.0F, -1, 1, 0.5F, -1.5F, 2.5F, 88.72F, 88.73F, kInf, -kInf, kNan});
  return values;
}

}  // namespace

class PointwiseTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void every_operation_is_accurate_over_all_floats() {
    QFETCH_GLOBAL(Target, target);
    const Tensor a = Tensor::from_values(floats_of_every_size());
    const std::vector<Tensor> inputs{a, a.slice(0, a.size() - 1, a.size(), -1)};
    const double subnormal_steps = 2 * double{std::numeric_limits<float>::denorm_min()};
    for (int op = 0; op <= static_cast<int>(PointwiseOp::Call); ++op) {
      const PointwiseProgram program{
          {static_cast<PointwiseOp>(op), 0, 1, {}, [](double x, double y) {
             return std::atan2(x, y);
           }}};
      // GELU's tail is a small difference of numbers near 1.
      const bool is_gelu =
          program[0].op == PointwiseOp::Gelu || program[0].op == PointwiseOp::TanhGelu;
      ASSAY_VERIFY_CLOSE(op, run_program(program, inputs, a.layout(), target),
                         naive_program(program, inputs), is_gelu ? 2e-7 : subnormal_steps, 1e-6);
    }
  }

  void activations_match_the_reference_and_pass_nan() {
    QFETCH_GLOBAL(Target, target);
    const Tensor input = Tensor::from_values(floats_of_every_size());
    Dice dice(4);
    for (int i = 0; i < 30; ++i) {
      const PointwiseProgram program{{PointwiseOp::Activate, 0, 0, dice.activation()}};
      ASSAY_VERIFY_CLOSE(i, run_program(program, {input}, input.layout(), target),
                         naive_program(program, {input}), 5e-7, 5e-7);
    }
  }

  void programs_are_exact_for_any_strides() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(5);
    for (int i = 0; i < 200; ++i) {
      Shape shape{dice.among({1, 2}), dice.among({1, 3, 8}), dice.among({1, 2, 9}),
                  dice.among({1, 2, 8, 13})};
      if (i % 3 == 0) shape[dice.between(0, 3)] = dice.among({0, 70, 601});
      std::vector<Tensor> inputs(dice.between(1, 4));
      for (Tensor& input : inputs) {
        input = shape[3] == 0 ? Tensor(DType::Float32, shape) : strided_operand(shape, dice);
      }
      PointwiseProgram program;
      for (int64_t left = dice.between(1, 6); left > 0; --left) {
        const auto last = static_cast<int>(inputs.size() + program.size() - 1);
        program.push_back({static_cast<PointwiseOp>(dice.among({0, 1, 2, 4, 5, 7, 8})), last,
                           static_cast<int>(dice.between(0, last))});
        if (dice.between(0, 1) == 0) std::swap(program.back().a, program.back().b);
      }
      const Layout output =
          i % 2 == 0 ? Layout(DType::Float32, shape) : Layout::channels_last(DType::Float32, shape);
      ASSAY_VERIFY_CLOSE(i, run_program(program, inputs, output, target),
                         naive_program(program, inputs), 0);
    }
  }
};

ASSAY_SUITE(PointwiseTest)
#include "pointwise_test.moc"

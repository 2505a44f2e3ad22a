#include "tests/engine/kernels/harness.h"

#include <QTest>
#include <algorithm>
#include <cmath>
#include <cstring>

#include "assay/core/aligned_buffer.h"
#include "engine/ops/scalar_arithmetic.h"
#include "tests/engine/kernels/emulated/tables.h"

namespace assay::test {

void add_path_rows() {
  static const VectorPath avx_vnni = with_int8_product(kEmulatedAvx2Path, kEmulatedAvxVnniProduct);
  static const VectorPath avx512_vnni =
      with_bfloat_product(with_int8_product(kEmulatedAvx512Path, kEmulatedAvx512VnniProduct),
                          kEmulatedAvx512BFloatProduct);
  static const VectorPath amx =
      with_bfloat_product(with_int8_multiply(avx512_vnni, kEmulatedAmxMultiply),
                          {kEmulatedAvx512BFloatProduct.narrow, kEmulatedAmxBFloatMultiply});
  QTest::addColumn<Target>("target");
  for (const Isa isa : supported_isas()) {
    QTest::newRow(std::string(kIsaNames.name(isa)).c_str()) << Target{isa, 1};
  }
  if (qEnvironmentVariableIsSet("ASSAY_TEST_NATIVE_PATHS_ONLY")) return;
  QTest::newRow("emulated avx2") << Target{Isa::Avx2, 1, &kEmulatedAvx2Path};
  QTest::newRow("emulated avx-vnni") << Target{Isa::AvxVnni, 1, &avx_vnni};
  QTest::newRow("emulated avx512") << Target{Isa::Avx512, 1, &kEmulatedAvx512Path};
  QTest::newRow("emulated avx512-vnni") << Target{Isa::Avx512Vnni, 1, &avx512_vnni};
  QTest::newRow("emulated amx") << Target{Isa::Amx, 1, &amx};
}

int64_t Dice::between(int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(generator_);
}

int64_t Dice::among(const std::vector<int64_t>& choices) {
  return choices[between(0, std::ssize(choices) - 1)];
}

std::vector<float> Dice::floats(int64_t count, float low, float high) {
  std::vector<float> values(count);
  std::uniform_real_distribution<float> uniform(low, high);
  for (float& value : values) value = uniform(generator_);
  return values;
}

WindowAxis Dice::window_axis(int64_t max_output) {
  WindowAxis axis{.output = between(1, max_output),
                  .kernel = among({1, 1, 2, 3, 3, 3, 4, 5, 5}),
                  .stride = among({1, 1, 1, 2, 2, 3}),
                  .dilation = among({1, 1, 1, 1, 2, 3})};
  const int64_t padded =
      (axis.output - 1) * axis.stride + axis.span() + between(0, axis.stride - 1);
  if (between(0, 3) > 0) {
    axis.pad_begin = between(0, std::min(axis.span(), padded - 1));
    axis.pad_end = between(0, std::min(axis.span(), padded - 1 - axis.pad_begin));
  }
  axis.input = padded - axis.pad_begin - axis.pad_end;
  return axis;
}

Activation Dice::activation() {
  using Kind = Activation::Kind;
  const Activation choices[] = {{},
                                {Kind::Clip, 0, kInf},
                                {Kind::Clip, -0.5F, 0.75F},
                                {Kind::LeakyRelu, 0.1F},
                                {Kind::HardSigmoid, 0.2F, 0.5F},
                                {Kind::HardSwish}};
  return choices[between(0, std::ssize(choices) - 1)];
}

WindowAxis same_axis(int64_t length, int64_t kernel) {
  return {length, length, kernel, 1, 1, (kernel - 1) / 2, kernel / 2};
}

double activated(const Activation& activation, double x) {
  return apply_instruction({.op = PointwiseOp::Activate, .activation = activation}, x, 0);
}

std::vector<float> run_kernel(int64_t outputs, size_t scratch_bytes,
                              const std::function<void(float*, std::byte*)>& kernel) {
  constexpr float kUnwritten = -12345;
  std::vector<float> output(outputs, kUnwritten);
  const AlignedBuffer scratch(scratch_bytes);
  std::memset(scratch.data(), 0xFF, scratch.size());
  kernel(output.data(), scratch.data());
  return output;
}

std::vector<float> on_any_threads(Target target,
                                  const std::function<std::vector<float>(const Target&)>& run) {
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  target.threads = 1;
  std::vector<float> alone = run(target);
  for (const int threads : {2, 5}) {
    target.threads = threads;
    if (!std::ranges::equal(run(target), alone, same)) {
      throw Error(fmt::format("{} threads give another result than one", threads));
    }
  }
  return alone;
}

QString mismatch(const std::vector<float>& actual, const std::vector<double>& expected,
                 double absolute, double relative) {
  if (actual.size() != expected.size()) return "the sizes differ";
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = expected[i];
    if (std::isnan(wanted) ? std::isnan(actual[i]) : actual[i] == wanted) continue;
    const double allowed = absolute + relative * std::abs(wanted);
    if (std::isfinite(wanted) && std::abs(actual[i] - wanted) <= allowed) continue;
    return QString::asprintf("element %zu is %.9g, not %.9g", i, actual[i], wanted);
  }
  return {};
}

}  // namespace assay::test

#include "engine/optimize/problem_generator.h"

#include <cmath>

#include "tests/support/suite.h"

using namespace assay;

class ProblemGeneratorTest : public QObject {
  Q_OBJECT

  static Tensor dense_copy(const DataMatrix& data) {
    Tensor dense = Tensor::zeros(DType::Float64, {data.rows(), data.columns()});
    for (int64_t row = 0; row < data.rows(); ++row) {
      data.add_row(row, 1, dense.values<double>().subspan(row * data.columns(), data.columns()));
    }
    return dense;
  }

 private slots:
  void a_decomposition_finds_the_condition_and_sparsity_that_were_asked() {
    ProblemRandom random(3);
    for (const auto& [shape, name] : kSpectrumShapeNames.entries) {
      for (const int64_t rows : {20, 120}) {
        for (const double sparsity : {0.0, 0.4, 0.85}) {
          const GeneratedProblem generated = generate_problem(
              {.rows = rows, .condition_number = 500, .spectrum = shape, .sparsity = sparsity},
              random);
          const auto measured = TensorCharacteristics::analyze(dense_copy(generated.problem.data));
          QVERIFY(std::abs(measured.condition_number - 500) < 1e-6);
          QCOMPARE(generated.spectrum.front() / generated.spectrum.back(), 500.0);
          QVERIFY(std::abs(measured.sparsity - generated.characteristics.sparsity) < 1e-12);
          QVERIFY(std::abs(measured.sparsity - sparsity) < 0.04);
        }
      }
    }
  }

  void impossible_families_are_refused() {
    ASSAY_VERIFY_REFUSED(validate(ProblemFamily{.rows = INT64_MAX}), "at most");
    ASSAY_VERIFY_REFUSED(validate(ProblemFamily{.condition_number = 0.5}), "condition number");
    ASSAY_VERIFY_REFUSED(validate(ProblemFamily{.sparsity = 1}), "sparsity");
  }
};

ASSAY_SUITE(ProblemGeneratorTest)
#include "problem_generator_test.moc"

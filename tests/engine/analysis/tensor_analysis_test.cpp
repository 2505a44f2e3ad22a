#include "assay/analysis/tensor_analysis.h"

#include <atomic>
#include <numbers>

#include "assay/core/parallel.h"
#include "engine/analysis/inverse_factor.h"
#include "experiments/benchmarks/known_spectrum.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;

class TensorAnalysisTest : public QObject {
  Q_OBJECT

  static constexpr SpectrumEffort kIterate{.max_svd_flops = 0, .max_factor_flops = 0};

  static SparseMatrix conditioned(int64_t side, double condition,
                                  SpectrumSpacing spacing = SpectrumSpacing::Geometric) {
    return matrix_with_singular_values(spaced_singular_values(side, condition, spacing), 3, 1);
  }
  // On a square grid, less `shift`. Its eigenvalues are sums of two of 2 - 2 cos(k π / (side + 1)).
  static SparseMatrix grid_laplacian(int64_t side, double shift, double sign) {
    std::vector<Triplet> entries;
    for (int64_t i = 0; i < side * side; ++i) {
      entries.push_back({i, i, sign * (4 - shift)});
      for (const int64_t before : {i % side > 0 ? i - 1 : -1, i - side}) {
        if (before >= 0) entries.insert(entries.end(), {{i, before, -sign}, {before, i, -sign}});
      }
    }
    return SparseMatrix::from_triplets(side * side, side * side, entries);
  }
  static bool within(double share, double actual, double expected) {
    return std::abs(actual / expected - 1) <= share;
  }
  static double layout_score(const Tensor& tensor) {
    return TensorCharacteristics::estimate(tensor).memory_layout_score;
  }

 private slots:
  void the_six_fields_follow_their_definitions() {
    // Its singular values are the golden ratio and its inverse; its elements' ratio is 1.
    const Tensor shear = Tensor::from_values<float>({1, 1, 0, 1}).reshape({2, 1, 2});
    const auto found = TensorCharacteristics::analyze(shear);
    const double condition = std::numbers::phi * std::numbers::phi;
    QCOMPARE(found.size, 4);
    QCOMPARE(found.condition_number, condition);
    QCOMPARE(found.sparsity, 0.25);
    QCOMPARE(found.numerical_precision, 1 - std::log2(condition) / 24);
    QCOMPARE(found.memory_layout_score, 1.0);
    QCOMPARE(found.computational_complexity, 16.0);
    QVERIFY(!found.condition_is_estimate);
    const auto sparse = TensorCharacteristics::analyze(SparseMatrix::from_dense(shear));
    QCOMPARE(sparse.numerical_precision, 1 - std::log2(condition) / 53);
    QCOMPARE(sparse.computational_complexity, 12.0);
  }

  void the_layout_score_is_the_used_share_of_a_cache_line() {
    const Tensor matrix = test::random_tensor({32, 64}, 1);
    QCOMPARE(layout_score(matrix.transpose({1, 0})), 1.0 / 16);
    QCOMPARE(layout_score(matrix.slice(1, 0, 32, 2)), 0.5);
    QCOMPARE(layout_score(matrix.slice(1, 0, 4)), 0.25);
    QCOMPARE(layout_score(matrix.slice(1, 63, 64, -1)), 1.0);
  }

  void a_decomposition_finds_every_singular_value() {
    const auto values = spaced_singular_values(200, 1e10, SpectrumSpacing::Geometric);
    const Spectrum spectrum = analyze_tensor(matrix_with_singular_values(values, 6, 1)).spectrum;
    QCOMPARE(spectrum.rank, 200);
    QCOMPARE(spectrum.values.size(), values.size());
    for (const auto& [index, value] : spectrum.values) QVERIFY(within(1e-5, value, values[index]));
  }

  void repeated_singular_values_are_all_right() {
    // Copies of a block along the diagonal repeat its singular values.
    constexpr int64_t kCopies = 16;
    for (int64_t seed = 0; seed < 40; ++seed) {
      const int64_t side = 2 + seed % 5;
      const Tensor block = test::random_tensor({side, side}, seed, -2, 2).cast(DType::Int8);
      const Tensor matrix = Tensor::zeros(DType::Float64, {kCopies * side, kCopies * side});
      for (int64_t at = 0; at < kCopies * side; at += side) {
        matrix.slice(0, at, side).slice(1, at, side).assign(block);
      }
      const Spectrum one = analyze_tensor(block).spectrum;
      for (const auto& [index, value] : analyze_tensor(matrix).spectrum.values) {
        QVERIFY(one.rank == 0 || std::abs(value - one.values[index / kCopies].value) < 1e-12);
      }
    }
  }

  void a_singular_matrix_is_reported_by_either_method() {
    auto values = spaced_singular_values(60, 10, SpectrumSpacing::Linear);
    values[58] = values[59] = 0;
    const Tensor matrix = matrix_with_singular_values(values, 8, 1).to_dense();
    QCOMPARE(analyze_tensor(matrix).spectrum.rank, 58);
    for (const SpectrumEffort& effort : {SpectrumEffort{}, kIterate}) {
      const auto found = characterize(matrix, effort);
      QVERIFY(std::isinf(found.condition_number) && found.numerical_precision == 0);
    }
  }

  void empty_lines_of_a_huge_matrix_cost_nothing() {
    const std::vector<Triplet> entries{{5, 7, 3}, {999'999, 0, -4}};
    const Spectrum square =
        analyze_tensor(SparseMatrix::from_triplets(1'000'000, 1'000'000, entries)).spectrum;
    QVERIFY(square.rank == 2 && std::isinf(square.condition_number) && !square.is_estimate);
    QCOMPARE(square.values.back().index, 999'999);
  }

  void degenerate_tensors_have_defined_answers() {
    const auto empty = analyze_tensor(Tensor::zeros(DType::Float32, {0, 3}));
    QVERIFY(empty.characteristics == TensorCharacteristics{} && empty.spectrum.rank == 0);
    QVERIFY(TensorCharacteristics::analyze(SparseMatrix()) == TensorCharacteristics{});
    const auto scalar = analyze_tensor(Tensor::from_scalar(int8_t{-3}));
    QVERIFY(scalar.characteristics.condition_number == 1 && scalar.spectrum.values[0].value == 3);
    const auto zeros = analyze_tensor(Tensor::zeros(DType::Float64, {3, 3}));
    QVERIFY(std::isinf(zeros.characteristics.condition_number) && zeros.spectrum.rank == 0);
    QCOMPARE(zeros.characteristics.sparsity, 1.0);
    for (const float odd : {NAN, INFINITY}) {
      const auto found = analyze_tensor(Tensor::from_values<float>({1, odd}));
      QVERIFY(std::isnan(found.characteristics.condition_number) && !found.spectrum.rank);
      QCOMPARE(found.characteristics.numerical_precision, 0.0);
    }
  }

  void the_condition_does_not_depend_on_scale() {
    for (const double unit : {1e-300, 1e300}) {
      const Tensor matrix = Tensor::from_values<double>({0, unit, 8 * unit, 0}).reshape({2, 2});
      QCOMPARE(characterize(matrix, {}).condition_number, 8.0);
      QCOMPARE(characterize(SparseMatrix::from_dense(matrix), kIterate).condition_number, 8.0);
    }
  }

  void a_large_sparse_matrix_is_estimated_and_says_so() {
    for (const auto spacing : {SpectrumSpacing::Geometric, SpectrumSpacing::Linear}) {
      const auto values = spaced_singular_values(4000, 100, spacing);
      const Spectrum spectrum = analyze_tensor(conditioned(4000, 100, spacing), kIterate).spectrum;
      QVERIFY(spectrum.is_estimate && spectrum.converged && spectrum.rank == 4000);
      QVERIFY(within(0.01, spectrum.condition_number, 100));
      QVERIFY(spectrum.values.size() > 100);
      for (const auto& [index, value] : spectrum.values) {
        const auto larger =
            std::ranges::lower_bound(values, value, std::greater()) - values.begin();
        QVERIFY(std::abs(larger - index) < 200);
      }
    }
  }

  void a_factor_cuts_a_slow_iteration_short() {
    for (const auto spacing : {SpectrumSpacing::Geometric, SpectrumSpacing::Linear}) {
      const Spectrum spectrum = analyze_tensor(conditioned(4000, 1e4, spacing)).spectrum;
      QVERIFY(spectrum.is_estimate && spectrum.converged && spectrum.passes < 1000);
      QVERIFY(within(0.01, spectrum.condition_number, 1e4));
    }
  }

  void a_factor_that_rounding_has_spoilt_gives_only_a_lower_bound() {
    const auto found = characterize(conditioned(4000, 1e10), {.max_passes = 600});
    QVERIFY(!found.condition_converged && found.condition_number < 1.0001e10);
  }

  void a_matrix_too_entangled_to_factor_is_preconditioned_instead() {
    constexpr SpectrumEffort kModest{.max_passes = 1000, .max_factor_flops = 4e7};
    for (const auto spacing : {SpectrumSpacing::Geometric, SpectrumSpacing::Linear}) {
      const SparseMatrix matrix =
          matrix_with_singular_values(spaced_singular_values(4000, 1e5, spacing), 6, 1);
      QVERIFY(std::isinf(inverse_factor(matrix, kModest.max_factor_flops, {}).neglected));
      const auto on = [&](int threads) {
        TensorCharacteristics found;
        with_threads(threads, [&] { found = characterize(matrix, kModest); });
        return found;
      };
      const TensorCharacteristics found = on(1);
      QVERIFY(within(0.01, found.condition_number, 1e5) && found == on(3));
      // To rule out anything below a crowd of small values takes several times these passes.
      QCOMPARE(found.condition_converged, spacing == SpectrumSpacing::Linear);
    }
  }

  void a_value_that_the_preconditioner_hides_is_not_ruled_out() {
    // The preconditioner leads straight to the lone 0.001, and hardly helps with the grid's smooth
    // eigenvector. Moving the rows down by one hides the symmetry.
    constexpr int64_t kSide = 80;
    const double lowest = 4 - 4 * std::cos(std::numbers::pi / (kSide + 1));
    const SparseMatrix grid = grid_laplacian(kSide, lowest - 1e-6, 1);
    std::vector<Triplet> entries{{0, grid.rows(), 1e-3}};
    for (int64_t row = 0; row < grid.rows(); ++row) {
      for (int64_t at = grid.row_starts()[row]; at < grid.row_starts()[row + 1]; ++at) {
        entries.push_back({row + 1, grid.column_indices()[at], grid.values()[at]});
      }
    }
    const auto found =
        characterize(SparseMatrix::from_triplets(grid.rows() + 1, grid.rows() + 1, entries),
                     {.max_passes = 2000, .max_factor_flops = 1e6});
    QVERIFY(!found.condition_converged ||
            within(0.1, found.condition_number, (8 - 2 * lowest) / 1e-6));
  }

  void a_large_sparse_singular_matrix_is_reported() {
    auto values = spaced_singular_values(4000, 1e4, SpectrumSpacing::Geometric);
    values.back() = 1e-30;
    for (const int rotations : {3, 6}) {
      const auto found = characterize(matrix_with_singular_values(values, rotations, 1),
                                      {.max_passes = 1000, .max_factor_flops = 4e7});
      QVERIFY(std::isinf(found.condition_number) && found.condition_converged);
    }
  }

  void a_symmetric_matrix_takes_few_passes_if_its_eigenvalues_have_one_sign() {
    constexpr SpectrumEffort kNoFactor{.max_passes = 2000, .max_factor_flops = 1};
    constexpr int64_t kSide = 80;
    const double lowest = 4 - 4 * std::cos(std::numbers::pi / (kSide + 1));
    for (const double sign : {1, -1}) {
      const auto found = characterize(grid_laplacian(kSide, 0.99 * lowest, sign), kNoFactor);
      QVERIFY(found.condition_converged);
      QVERIFY(within(0.01, found.condition_number, (8 - 1.99 * lowest) / (0.01 * lowest)));
    }
    QVERIFY(std::isinf(characterize(grid_laplacian(kSide, lowest, 1), kNoFactor).condition_number));
    // One eigenvalue is now just below zero, and must not be taken for zero.
    const auto indefinite = characterize(grid_laplacian(kSide, 1.5 * lowest, 1), {});
    QVERIFY(within(0.01, indefinite.condition_number, (8 - 2.5 * lowest) / (0.5 * lowest)));
  }

  void all_routes_together_keep_to_the_allowed_passes() {
    for (const int64_t allowed : {1, 150, 300, 500}) {
      const SpectrumEffort effort{.max_passes = allowed, .max_factor_flops = 1e6};
      for (const SparseMatrix& matrix : {conditioned(4000, 1e10), grid_laplacian(80, 0.003, 1)}) {
        QVERIFY(analyze_tensor(matrix, effort).spectrum.passes <= allowed);
      }
    }
  }

  void a_definite_matrix_is_factored_without_squaring_its_condition() {
    // Second differences have the eigenvalues 4 sin²(k π / (2 (side + 1))).
    constexpr int64_t kSide = 30'000;
    std::vector<Triplet> entries{{0, 0, 2}};
    for (int64_t i = 1; i < kSide; ++i) {
      entries.insert(entries.end(), {{i, i, 2}, {i, i - 1, -1}, {i - 1, i, -1}});
    }
    const auto found =
        TensorCharacteristics::analyze(SparseMatrix::from_triplets(kSide, kSide, entries));
    QVERIFY(within(0.01, found.condition_number,
                   std::pow(std::tan(std::numbers::pi / (2 * (kSide + 1))), -2)));
  }

  void one_small_singular_value_below_a_settled_bulk_is_found() {
    auto values = spaced_singular_values(4000, 30, SpectrumSpacing::Geometric);
    values.back() = 1e-7;
    const auto found = characterize(matrix_with_singular_values(values, 3, 1), kIterate);
    QVERIFY(within(0.01, found.condition_number, 1e7));
  }

  void an_estimate_that_has_only_stopped_growing_has_not_converged() {
    auto values = spaced_singular_values(4000, 300, SpectrumSpacing::Geometric);
    values.back() = 1e-7;
    const SparseMatrix matrix = matrix_with_singular_values(values, 6, 1);
    for (const double factor_flops : {0.0, 4e7}) {
      for (const int64_t passes : {300, 500, 700, 1000, 1500}) {
        const auto found =
            characterize(matrix, {.max_passes = passes, .max_factor_flops = factor_flops});
        QVERIFY(found.condition_number < 1.0001e7);
        QVERIFY(!found.condition_converged || within(0.1, found.condition_number, 1e7));
      }
    }
  }

  void the_iteration_agrees_with_the_decomposition_on_tall_and_wide_tensors() {
    for (const Shape& shape : {Shape{300, 41}, Shape{41, 30, 10}}) {
      const Tensor tensor = test::random_tensor(shape, 2);
      const double exact = characterize(tensor, {}).condition_number;
      QVERIFY(within(0.01, characterize(tensor, kIterate).condition_number, exact));
      const auto sparse = SparseMatrix::from_dense(tensor);
      QVERIFY(within(0.01, characterize(sparse, kIterate).condition_number, exact));
    }
  }

  void a_few_passes_give_a_lower_bound_that_is_flagged() {
    const auto hard = TensorCharacteristics::estimate(conditioned(1000, 1e6));
    QVERIFY(hard.condition_is_estimate && !hard.condition_converged);
    QVERIFY(hard.condition_number > 10 && hard.condition_number < 1e6);
    QVERIFY(!TensorCharacteristics::estimate(conditioned(1000, 1e6), 500).condition_converged);
    QVERIFY(
        within(0.05, TensorCharacteristics::estimate(conditioned(1000, 2)).condition_number, 2));
  }

  void threads_change_no_digit() {
    const auto figures = [](const auto& matrix, int threads) {
      TensorAnalysis found;
      with_threads(threads, [&] { found = analyze_tensor(matrix, {0, 20, 0}); });
      return std::tuple(found.characteristics, found.elements.mean, found.distribution.histogram,
                        found.elements.standard_deviation, found.distribution.int8_snr_db);
    };
    const Tensor dense = test::random_tensor({600, 500}, 3);
    QVERIFY(figures(dense, 1) == figures(dense, 3));
    const SparseMatrix sparse = conditioned(20'000, 100);
    QVERIFY(figures(sparse, 1) == figures(sparse, 3));
  }

  void a_monitor_stops_either_method_midway() {
    const Tensor matrix = test::random_tensor({512, 512}, 4);
    for (const SpectrumEffort& effort : {SpectrumEffort{}, kIterate}) {
      std::atomic<bool> started = false;
      const Monitor monitor{[&](const Progress&) { started = true; },
                            [&] { return started.load(); }};
      QVERIFY_THROWS_EXCEPTION(Cancelled, analyze_tensor(matrix, effort, monitor));
    }
  }
};

ASSAY_SUITE(TensorAnalysisTest)
#include "tensor_analysis_test.moc"

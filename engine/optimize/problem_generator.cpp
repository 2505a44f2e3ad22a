#include "engine/optimize/problem_generator.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "engine/optimize/vectors.h"

namespace assay {
namespace {

// The matrix is mixed in dense storage, which at this size is 200 MB.
constexpr int64_t kMostGeneratedElements = 25'000'000;
// For each row and column. By then a dense matrix shows no trace of the diagonal.
constexpr int64_t kMostRotationsPerLine = 16;
constexpr double kGeneratedNoise = 0.3;
constexpr double kPlantedLassoShare = 0.2;
constexpr int kSpectrumClusters = 4;
// The logarithm of a problem's condition number is within this share of its family's.
constexpr double kConditionScatter = 0.25;
// Its sparsity is within this share of the way from its family's to the nearer of 0 and 1.
constexpr double kSparsityScatter = 0.5;

std::vector<double> spectrum_of(const ProblemFamily& family) {
  const int64_t count = std::min(family.rows, family.columns);
  std::vector<double> spectrum(count, 1);
  for (int64_t i = 1; i < count; ++i) {
    double along = static_cast<double>(i) / (count - 1);
    if (family.spectrum == SpectrumShape::Clustered) {
      along = std::round(along * (kSpectrumClusters - 1)) / (kSpectrumClusters - 1);
    }
    spectrum[i] = family.spectrum == SpectrumShape::Linear
                      ? 1 - along + along / family.condition_number
                      : std::pow(family.condition_number, -along);
  }
  // The mean square of a column's elements is then 1, as in standardised data.
  optimize::scale(std::sqrt(family.rows * family.columns) / optimize::norm(spectrum), spectrum);
  return spectrum;
}

/// The rows or the columns of a row-major matrix.
struct MatrixLines {
  int64_t count;
  int64_t length;
  int64_t line_stride;
  int64_t element_stride;
};

// Returns how many zeros it filled in.
int64_t rotate_lines(std::span<double> matrix, const MatrixLines& lines, int64_t first,
                     int64_t second, ProblemRandom& random) {
  if (first == second) return 0;
  const double angle = random.uniform(0, 2 * std::numbers::pi);
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  int64_t filled = 0;
  for (int64_t i = 0; i < lines.length; ++i) {
    double& a = matrix[first * lines.line_stride + i * lines.element_stride];
    double& b = matrix[second * lines.line_stride + i * lines.element_stride];
    filled += (a == 0) != (b == 0);
    const double rotated = cosine * a + sine * b;
    b = cosine * b - sine * a;
    a = rotated;
  }
  return filled;
}

Tensor matrix_with(const std::vector<double>& spectrum, const ProblemFamily& family,
                   ProblemRandom& random) {
  Tensor tensor = Tensor::zeros(DType::Float64, {family.rows, family.columns});
  const std::span<double> matrix = tensor.values<double>();
  const MatrixLines rows{family.rows, family.columns, family.columns, 1};
  const MatrixLines columns{family.columns, family.rows, 1, family.columns};
  const int64_t rank = std::ssize(spectrum);
  for (int64_t i = 0; i < rank; ++i) matrix[i * family.columns + i] = spectrum[i];
  int64_t nonzeros = rank;
  for (const MatrixLines& lines : {rows, columns}) {
    for (int64_t empty = rank; empty < lines.count; ++empty) {
      nonzeros += rotate_lines(matrix, lines, empty, empty - rank, random);
    }
  }
  const int64_t line_count = family.rows + family.columns;
  for (int64_t turn = 0; turn < kMostRotationsPerLine * line_count; ++turn) {
    if (family.sparsity > 0 && nonzeros >= (1 - family.sparsity) * tensor.size()) break;
    const MatrixLines& lines = random.index(line_count) < family.rows ? rows : columns;
    const int64_t first = random.index(lines.count);
    nonzeros += rotate_lines(matrix, lines, first, random.index(lines.count), random);
  }
  return tensor;
}

}  // namespace

double ProblemRandom::uniform(double low, double high) {
  return low + (high - low) * std::ldexp(engine_() >> 11, -53);
}

double ProblemRandom::log_uniform(double low, double high) {
  return low * std::pow(high / low, uniform());
}

double ProblemRandom::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(uniform(0, 2 * std::numbers::pi));
}

void validate(const ProblemFamily& family) {
  if (family.rows < 2 || family.columns < 2 ||
      family.rows > kMostGeneratedElements / family.columns) {
    refuse("a generated problem cannot be {}x{}: it needs sides from 2, and at most {} elements",
           family.rows, family.columns, kMostGeneratedElements);
  }
  if (std::isnan(family.condition_number) || family.condition_number < 1 ||
      family.condition_number > kMostGeneratedCondition) {
    refuse("the condition number is {}: it must be from 1 to {:g}", family.condition_number,
           kMostGeneratedCondition);
  }
  if (std::isnan(family.sparsity) || family.sparsity < 0 || family.sparsity >= 1) {
    refuse("the sparsity is {}: it must be at least 0, and below 1", family.sparsity);
  }
  if (family.batch < 0) refuse("a batch cannot have {} rows", family.batch);
}

ProblemFamily scatter_family(ProblemFamily family, ProblemRandom& random) {
  family.condition_number = std::min(
      std::pow(family.condition_number, 1 + random.uniform(-kConditionScatter, kConditionScatter)),
      kMostGeneratedCondition);
  family.sparsity += std::min(family.sparsity, 1 - family.sparsity) *
                     random.uniform(-kSparsityScatter, kSparsityScatter);
  return family;
}

GeneratedProblem generate_problem(const ProblemFamily& family, ProblemRandom& random) {
  validate(family);
  std::vector<double> spectrum = spectrum_of(family);
  const Tensor dense = matrix_with(spectrum, family, random);
  const auto size = static_cast<double>(dense.size());
  const double zeros = std::ranges::count(dense.values<double>(), 0.0);
  const bool sparse = zeros > size / 2;
  const double bits_lost = std::log2(family.condition_number);
  const TensorCharacteristics characteristics{
      .size = dense.size(),
      .condition_number = family.condition_number,
      .sparsity = zeros / size,
      .numerical_precision = 1 - bits_lost / std::numeric_limits<double>::digits,
      .computational_complexity = 4 * (sparse ? size - zeros : size)};
  Problem problem =
      plant_problem(sparse ? DataMatrix(SparseMatrix::from_dense(dense)) : DataMatrix(dense),
                    family.objective, kGeneratedNoise, random);
  problem.batch = family.batch;
  return {std::move(problem), characteristics, std::move(spectrum)};
}

Problem plant_problem(DataMatrix data, ObjectiveKind objective, double noise,
                      ProblemRandom& random) {
  std::vector<double> weights(data.columns());
  for (size_t j = 0; j < weights.size(); ++j) {
    const bool used =
        objective != ObjectiveKind::Lasso || j == 0 || random.uniform() < kPlantedLassoShare;
    if (used) weights[j] = random.normal();
  }
  std::vector<double> targets(data.rows());
  for (int64_t row = 0; row < data.rows(); ++row) targets[row] = data.row_dot(row, weights);
  const double spread = noise * optimize::norm(targets) / std::sqrt(targets.size());
  for (double& target : targets) {
    target += spread * random.normal();
    if (classifies(objective)) target = target < 0 ? -1 : 1;
  }
  Problem problem{std::move(data), std::move(targets), objective};
  problem.lambda = default_lambda(problem);
  return problem;
}

}  // namespace assay

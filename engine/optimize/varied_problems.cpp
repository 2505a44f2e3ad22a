#include "engine/optimize/varied_problems.h"

#include <algorithm>
#include <cmath>

#include "assay/optimize/minimize.h"
#include "engine/optimize/problem_generator.h"

namespace assay {
namespace {

// The passes that a run takes depend little on size, so small problems serve.
constexpr double kMostNonzeros = 8000;

struct Specimen {
  DataMatrix data;
  TensorCharacteristics characteristics;
};

// A chosen spectrum, as in systems of equations. Its condition number is known.
Specimen rotated_specimen(int64_t rows, int64_t columns, double density, ProblemRandom& random) {
  const ProblemFamily family{.rows = rows,
                             .columns = columns,
                             .condition_number = random.log_uniform(2, 1e4),
                             .spectrum = static_cast<SpectrumShape>(random.index(3)),
                             .sparsity = 1 - density};
  const GeneratedProblem generated = generate_problem(family, random);
  return {generated.problem.data, generated.characteristics};
}

// Like a table of records: columns that share a hidden factor. Sparse ones mark categories, some
// common and most rare. Dense ones are measurements, off centre and in different units.
Specimen tabular_specimen(int64_t rows, int64_t columns, double density, ProblemRandom& random) {
  std::vector<double> hidden(rows);
  for (double& value : hidden) value = random.normal();
  const double widest_unit = random.log_uniform(1, 100);
  std::vector<Triplet> elements;
  for (int64_t column = 0; column < columns; ++column) {
    const double loading = random.normal();
    const double frequency = density * random.log_uniform(0.05, 4);
    const double centre = random.uniform(0, 3);
    const double unit = random.log_uniform(1, widest_unit);
    for (int64_t row = 0; row < rows; ++row) {
      if (density == 1) {
        elements.push_back(
            {row, column, unit * (centre + loading * hidden[row] + random.normal())});
      } else if (random.uniform() < frequency * (1 + std::tanh(loading * hidden[row]))) {
        elements.push_back({row, column, 1});
      }
    }
  }
  const SparseMatrix matrix = SparseMatrix::from_triplets(rows, columns, elements);
  return {DataMatrix(matrix), TensorCharacteristics::estimate(matrix)};
}

Specimen random_specimen(ProblemRandom& random) {
  const bool tabular = random.uniform() < 0.5;
  const double density = random.uniform() < 0.4 ? 1 : random.log_uniform(0.02, 0.4);
  const double aspect = tabular ? random.log_uniform(2, 100)
                                : std::max(random.log_uniform(0.3, 30), random.uniform(0.5, 1));
  const double elements = random.log_uniform(kMostNonzeros / 10, kMostNonzeros) / density;
  const int64_t columns = std::lround(std::sqrt(elements / aspect)) + 2;
  const int64_t rows = std::lround(columns * aspect);
  return (tabular ? tabular_specimen : rotated_specimen)(rows, columns, density, random);
}

ObjectiveKind objective_of_number(uint64_t number) {
  return kObjectiveNames.entries[number % kObjectiveNames.entries.size()].first;
}

int64_t batch_of_number(uint64_t number, int64_t rows, ProblemRandom& random) {
  if (number % kVariedKinds < kObjectiveNames.entries.size()) return 0;
  return std::min<int64_t>(random.log_uniform(8, 128), rows / 2);
}

ProblemFamily family_of_number(uint64_t number) {
  ProblemRandom random(number);
  ProblemFamily family{.objective = objective_of_number(number)};
  family.columns = std::lround(random.log_uniform(15, 60));
  family.rows = std::lround(family.columns * random.log_uniform(1.5, 10));
  family.condition_number = random.log_uniform(3, 3000);
  family.spectrum = static_cast<SpectrumShape>(random.index(3));
  family.sparsity = random.uniform() < 0.4 ? 0 : random.uniform(0.5, 0.9);
  family.batch = batch_of_number(number, family.rows, random);
  return family;
}

SolvedProblem solve_with_each(const Problem& problem, const TensorCharacteristics& data) {
  SolvedProblem solved{{data, ProblemTraits::of(problem)}};
  const MinimizeOptions options{.refine = false, .optimum = find_optimum(problem).value};
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    const RunSummary run = minimize(problem, algorithm, options).summary;
    solved.costs[index_of(algorithm)] = run.cost;
    solved.scores[index_of(algorithm)] = run.score;
  }
  return solved;
}

}  // namespace

SolvedProblem solve_varied_problem(uint64_t number) {
  ProblemRandom random(number);
  const Specimen specimen = random_specimen(random);
  const double noise = random.log_uniform(0.01, 1);
  Problem problem = plant_problem(specimen.data, objective_of_number(number), noise, random);
  problem.batch = batch_of_number(number, problem.data.rows(), random);
  return solve_with_each(problem, specimen.characteristics);
}

SolvedProblem solve_family_problem(uint64_t number, uint32_t index) {
  ProblemRandom random(((number + 1) << 32) + index);
  const GeneratedProblem generated =
      generate_problem(scatter_family(family_of_number(number), random), random);
  return solve_with_each(generated.problem, generated.characteristics);
}

}  // namespace assay

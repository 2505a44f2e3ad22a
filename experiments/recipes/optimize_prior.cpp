// Regenerates the selector's prior by running every optimiser on generated problems:
//
//   build/bin/assay-recipe-optimize_prior engine/optimize/prior_table.inc

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assay/core/parallel.h"
#include "assay/optimize/minimize.h"
#include "engine/formats/file.h"
#include "engine/optimize/problem_generator.h"

namespace assay {
namespace {

constexpr int64_t kPriorProblems = 480;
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

std::string prior_row(int64_t index) {
  ProblemRandom random(index);
  const bool tabular = random.uniform() < 0.5;
  const double density = random.uniform() < 0.4 ? 1 : random.log_uniform(0.02, 0.4);
  const double aspect = tabular ? random.log_uniform(2, 100)
                                : std::max(random.log_uniform(0.3, 30), random.uniform(0.5, 1));
  const double elements = random.log_uniform(kMostNonzeros / 10, kMostNonzeros) / density;
  const int64_t columns = std::lround(std::sqrt(elements / aspect)) + 2;
  const int64_t rows = std::lround(columns * aspect);
  const Specimen specimen =
      (tabular ? tabular_specimen : rotated_specimen)(rows, columns, density, random);

  const auto objective = static_cast<ObjectiveKind>(index % 4);
  Problem problem = plant_problem(specimen.data, objective, random.log_uniform(0.01, 1), random);
  if (index / 4 % 2 == 1) problem.batch = std::min<int64_t>(random.log_uniform(8, 128), rows / 2);

  PerAlgorithm<double> scores{};
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    scores[index_of(algorithm)] = minimize(problem, algorithm, {.refine = false}).summary.score;
  }
  const TensorCharacteristics& data = specimen.characteristics;
  const ProblemTraits traits = ProblemTraits::of(problem);
  const double condition = std::min(data.condition_number, 1e16);
  return fmt::format("{{{}, {:.3g}, {}, {:.3f}, {{{}, {}, {}, {:.3g}, {:.3g}}}, {{{:.3f}}}}},\n",
                     data.size, condition, data.condition_converged, data.sparsity, traits.smooth,
                     traits.quadratic, traits.mini_batch, traits.rows_per_variable, traits.batches,
                     fmt::join(scores, ", "));
}

void write_prior(const std::filesystem::path& path) {
  require_writable(path);
  std::vector<std::string> rows(kPriorProblems);
  parallel_for(kPriorProblems, available_threads(),
               [&](int64_t index, int) { rows[index] = prior_row(index); });
  write_file(path, fmt::format("// Written by experiments/recipes/optimize_prior.cpp. Each line is "
                               "a PriorRow of prior.cpp.\n"
                               "// NOLINTBEGIN(modernize-use-std-numbers)\n{}"
                               "// NOLINTEND(modernize-use-std-numbers)\n",
                               fmt::join(rows, "")));
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    if (argc != 2) assay::refuse("usage: assay-recipe-optimize_prior OUT.inc");
    assay::write_prior(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

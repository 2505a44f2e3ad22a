#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/core/monitor.h"
#include "assay/optimize/run_summary.h"
#include "engine/optimize/problem_generator.h"
#include "experiments/studies/study.h"

namespace assay {

/// Generated problems: the first half from one family, and the rest from another. Each problem's
/// condition number and sparsity are scattered around its family's.
struct ProblemStream {
  int problems = 80;
  ProblemFamily before{.objective = ObjectiveKind::LeastSquares, .sparsity = 0.85};
  /// The prior misjudges these, so the selector has something to learn.
  ProblemFamily after{.objective = ObjectiveKind::Lasso, .rows = 1000, .batch = 16};
};

struct OptimizeOptions {
  RunOptions run{};
  /// A matrix file, a folder of them, or empty for `stream`. The last two are streams: every
  /// optimiser runs on each problem, to find the oracle, but the selector sees only its own choice.
  std::filesystem::path input{};
  ProblemStream stream{};

  // For files. A generated stream has these in its families.
  ObjectiveKind objective = ObjectiveKind::LeastSquares;
  int64_t batch = 0;

  // For a single file.
  std::filesystem::path rhs{};
  std::optional<OptimizationAlgorithm> algorithm{};  ///< Empty lets the selector choose.
  bool run_all = false;                              ///< Otherwise only the chosen one runs.

  std::optional<double> lambda{};     ///< Empty for the objective's default.
  std::optional<double> tolerance{};  ///< Likewise.
  double budget = kDefaultPassBudget;
  std::filesystem::path history{};  ///< Read first, and added to. Empty for none.

  // For tables. A column is given by its name, or its number from 1.
  std::string target{};               ///< Empty for the one that split_table() finds, if any.
  std::vector<std::string> ignore{};  ///< Left out of the data.
};

/// Geometric means, over the problems so far, of a choice's cost over the oracle's.
struct RunningRegret {
  double fixed_rule = 1;
  double best_single = 1;  ///< Of always using `best_algorithm`, which is picked in hindsight.
  double adaptive = 1;
  OptimizationAlgorithm best_algorithm{};
};

/// One problem, and where the selector stood after it.
struct ProblemOutcome {
  std::string name;
  ObjectiveKind objective{};
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t batch = 0;
  double lambda = 0;
  double tolerance = 0;  ///< The level that the curves' `error` must reach.
  /// As the selector saw them: for a file, the condition number is a cheap estimate.
  TensorCharacteristics characteristics{};
  std::vector<double>
      spectrum;            ///< Up to 256 singular values, evenly by rank, largest first; or none.
  double analysis_ms = 0;  ///< Estimating the characteristics and choosing.

  OptimizationAlgorithm chosen{};
  OptimizationAlgorithm fixed_rule{};  ///< From the true condition number, where all ran.
  std::string reasoning;
  PerAlgorithm<double> expected_scores{};  ///< What the selector predicted, before the runs.
  std::vector<RunSummary> runs;            ///< One, or all in the order of kOptimizationAlgorithms.
  PerAlgorithm<double> scores{};           ///< get_algorithm_score(), after this problem.

  // Where every optimiser ran, as in any stream.
  std::optional<OptimizationAlgorithm> oracle;  ///< Empty too if none converged.
  std::optional<RunningRegret> regret;

  std::vector<std::string> notes;  ///< How the files were read, such as a header left out.
};

/// What the selector would choose for problems like the latest, at other condition numbers and
/// sparsities.
struct ChoiceMap {
  int64_t problems_seen = 0;              ///< 0 for the map before the first problem.
  std::vector<double> condition_numbers;  ///< Rising, evenly in their logarithm.
  std::vector<double> sparsities;         ///< Rising evenly.
  /// At `sparsity index * condition_numbers.size() + condition index`.
  std::vector<OptimizationAlgorithm> choices;
};

/// Grows by one problem at a time.
struct OptimizeResult {
  Provenance provenance;
  double budget = kDefaultPassBudget;
  int64_t planned_problems = 0;
  std::optional<int64_t> regime_change;  ///< The index of the second family's first problem.
  std::vector<ProblemOutcome> problems;
  std::vector<ChoiceMap> maps;  ///< In order, at up to about 50 points of a stream.
  std::vector<double> weights;  ///< For a single file: the chosen run's solution.
  bool finished = false;
};

/// `on_update` is called on the calling thread after each problem. Throws InputError for bad
/// input, and Cancelled.
OptimizeResult run_optimize(const OptimizeOptions& options, const Monitor& monitor = {},
                            const std::function<void(const OptimizeResult&)>& on_update = {});

inline const auto& names_of(OptimizationAlgorithm /*value*/) { return kOptimizationAlgorithmNames; }
inline const auto& names_of(ObjectiveKind /*value*/) { return kObjectiveNames; }
inline const auto& names_of(Diagnosis /*value*/) { return kDiagnosisNames; }

void fields(OptionList& list, OptimizeOptions& options);
void fields(Fields& f, OptimizeResult& result);
void describe(Document& document, const OptimizeResult& result);

}  // namespace assay

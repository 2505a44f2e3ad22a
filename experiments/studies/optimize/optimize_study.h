#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/core/monitor.h"
#include "assay/graph/plan.h"
#include "assay/optimize/algorithm_selector.h"
#include "assay/optimize/run_summary.h"
#include "assay/skeleton/image_options.h"
#include "assay/skeleton/sequence_options.h"
#include "engine/optimize/problem_generator.h"
#include "experiments/studies/steering.h"
#include "experiments/studies/study.h"

namespace assay {

/// Generated problems: the first half from one family, and the rest from another. Each problem's
/// condition number and sparsity are scattered around its family's.
struct ProblemStream {
  int problems = 80;
  ProblemFamily before{.objective = ObjectiveKind::LeastSquares, .sparsity = 0.85};
  /// The prior misjudges these, so the selector has something to learn.
  ProblemFamily after{.objective = ObjectiveKind::Lasso, .rows = 1000, .batch = 16};
  int drift = 0;  ///< The problems that it takes to get from one family to the next.
};

/// Which of a stream's runs the selector learns from.
enum class Feedback {
  Chosen,  ///< As in real use, where only one optimiser runs.
  All,
};

inline constexpr EnumNames<Feedback, 2> kFeedbackNames{
    "feedback", {{{Feedback::Chosen, "chosen"}, {Feedback::All, "all"}}}};

struct OptimizeOptions {
  RunOptions run{};
  /// A matrix file, a folder of them, or empty for `model` or `stream`. All but the first are
  /// streams: every optimiser runs on each problem, to find the oracle, and `feedback` says which
  /// runs teach.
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

  LearningSettings learning{};
  Feedback feedback = Feedback::Chosen;
  /// In order. A name is that of an option, such as "exploration", or of a family's setting; or it
  /// is "history", whose value is "wipe".
  std::vector<Change> changes{};
  std::optional<int> until{};  ///< Problems. It is how a run that was finished early repeats.

  // For a model, each of whose layers gives a problem.
  std::filesystem::path model{};
  std::filesystem::path samples{};
  ImageOptions images{};
  SequenceOptions sequences{};
  std::string node{};  ///< The one layer to take, as a single file is. Empty for all.

  bool generates() const { return input.empty() && model.empty(); }
  /// Whether it is of several problems. It looks at the disk.
  bool is_stream() const;
};

/// Geometric means, over the problems so far, of a choice's cost over the oracle's.
struct RunningRegret {
  double fixed_rule = 1;
  double best_single = 1;  ///< Of always using `best_algorithm`, which is picked in hindsight.
  double adaptive = 1;
  OptimizationAlgorithm best_algorithm{};
};

/// What a problem's solution does for the layer that it came from. An error is the RMS of what
/// rounding the inputs does to one filter's sums, over their own RMS, on patches kept from the fit.
struct LayerFit {
  NodeId node = 0;
  int64_t filter = 0;
  double error_before = 0;
  double error_after = 0;  ///< With the chosen optimiser's weights.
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
  /// Where every optimiser ran: the objective that their distances are measured from.
  std::optional<double> optimum;
  /// As the selector saw them. Where only one optimiser ran, the condition number is a cheap
  /// estimate.
  TensorCharacteristics characteristics{};
  std::vector<double>
      spectrum;            ///< Up to 256 singular values, evenly by rank, largest first; or none.
  double analysis_ms = 0;  ///< Estimating the characteristics and choosing.

  OptimizationAlgorithm chosen{};
  OptimizationAlgorithm fixed_rule{};
  std::string reasoning;
  PerAlgorithm<double> expected_scores{};  ///< What the selector predicted, before the runs.
  std::vector<RunSummary> runs;            ///< One, or all in the order of kOptimizationAlgorithms.
  PerAlgorithm<double> scores{};           ///< get_algorithm_score(), after this problem.

  // Where every optimiser ran, as in any stream.
  std::optional<OptimizationAlgorithm> oracle;  ///< Empty too if none converged.
  std::optional<RunningRegret> regret;

  std::vector<std::string> notes;  ///< How the files were read, such as a header left out.
  std::optional<LayerFit> layer;   ///< Set if it is a model's. `name` is then the node's.
};

/// What the selector would have chosen for one problem, at other condition numbers and sparsities.
/// The cell that the problem is in, or nearest to, has its choice for the problem itself.
struct ChoiceMap {
  int64_t problems_seen = 0;              ///< So it is the index of its problem.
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
  std::vector<ChoiceMap> maps;  ///< In order. A long stream has one for only some problems.
  std::vector<Change> changes;  ///< Those that took effect.
  std::vector<double> weights;  ///< For a single file: the chosen run's solution.
  /// For a model: how its samples were prepared, and which layers give no problem.
  std::vector<std::string> model_notes;
  bool finished = false;

  // Not stored.
  std::vector<std::string> refusals;    ///< Why steered changes were refused, in order.
  std::optional<ProblemFamily> family;  ///< That a generated stream has, or is drifting to.
};

/// `on_update` is called on the calling thread after each problem and each steered change. Any
/// `steering` can finish a stream once it has two problems. Throws InputError for bad input, and
/// Cancelled.
OptimizeResult run_optimize(const OptimizeOptions& options, const Monitor& monitor = {},
                            const std::function<void(const OptimizeResult&)>& on_update = {},
                            Steering* steering = nullptr);

inline const auto& names_of(OptimizationAlgorithm /*value*/) { return kOptimizationAlgorithmNames; }
inline const auto& names_of(ObjectiveKind /*value*/) { return kObjectiveNames; }
inline const auto& names_of(Feedback /*value*/) { return kFeedbackNames; }
inline const auto& names_of(Diagnosis /*value*/) { return kDiagnosisNames; }

void fields(OptionList& list, OptimizeOptions& options);
void fields(Fields& f, OptimizeResult& result);
void describe(Document& document, const OptimizeResult& result);

}  // namespace assay

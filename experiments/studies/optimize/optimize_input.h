#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "assay/optimize/problem.h"
#include "experiments/studies/optimize/optimize_study.h"

namespace assay {

/// A problem that is ready for the selector.
struct PosedProblem {
  std::string name;
  Problem problem;
  /// The best that is known of its data, which is what the selector is told.
  TensorCharacteristics characteristics{};
  double analysis_ms = 0;
  std::vector<double> spectrum{};
  std::vector<InputFile> inputs{};
  std::vector<std::string> notes{};
  /// Set for a layer's problem: what a solution does for that layer.
  std::function<LayerFit(std::span<const double> solution)> judge{};
};

/// Fills in the characteristics of the problem's `data`, as read_problem() does.
void analyze_data(const Tensor& data, bool thorough, const Monitor& monitor, PosedProblem& posed);

/// The matrix files in a folder, by name. CSV files count only where there are no others, since
/// they often describe the rest. Throws InputError if there is none.
std::vector<std::filesystem::path> list_problem_files(const std::filesystem::path& folder);

/// Poses `options.objective` on a file. The targets are `options.rhs`, else a table's own (see
/// split_table()), else the labels (two values become −1 and +1), else the sums of the rows. If
/// `thorough`, it analyses the data in full, with its spectrum; if not, it makes a cheap estimate.
/// Throws InputError and Cancelled.
PosedProblem read_problem(const std::filesystem::path& path, const OptimizeOptions& options,
                          bool thorough, const Monitor& monitor = {});

}  // namespace assay

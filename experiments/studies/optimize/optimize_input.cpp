#include "experiments/studies/optimize/optimize_input.h"

#include <algorithm>

#include "assay/analysis/tensor_analysis.h"
#include "assay/core/timing.h"
#include "assay/formats/matrix_file.h"
#include "engine/formats/file.h"
#include "engine/formats/table_words.h"
#include "experiments/studies/optimize/table_targets.h"

namespace assay {
namespace {

bool is_table_file(const std::filesystem::path& path) {
  return is_one_of(extension_of(path), {".csv", ".tsv"});
}

// LIBSVM's own data sets have names such as "a9a" and "a9a.t".
bool is_problem_file(const std::filesystem::path& path) {
  return is_one_of(extension_of(path), {".mtx", ".libsvm", ".svm", ".npy", ".npz"}) ||
         (!is_table_file(path) && !path.filename().string().starts_with('.') &&
          is_libsvm_file(path));
}

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            bool (*is_wanted)(const std::filesystem::path&)) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (!entry.is_directory() && is_wanted(entry.path())) {
      files.push_back(entry.path());
    }
  }
  if (error) refuse("{}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

std::vector<double> vector_in(const MatrixFile& file) {
  const Shape shape = std::visit([](const auto& data) -> Shape { return data.shape(); }, file.data);
  if (std::ranges::count_if(shape, [](int64_t side) { return side != 1; }) > 1) {
    refuse("\"{}\" is a matrix, but targets must be one row or one column", file.name);
  }
  const auto* sparse = std::get_if<SparseMatrix>(&file.data);
  return (sparse ? sparse->to_dense() : std::get<Tensor>(file.data)).to_vector<double>();
}

// An archive may hold its labels beside the matrix.
MatrixFile read_one_matrix(const std::filesystem::path& path) {
  std::vector<MatrixFile> files = read_matrix_file(path);
  if (files.size() == 1) return std::move(files.front());
  return located_at(path.string(), [&] {
    if (names_target(files.front().name)) std::swap(files.front(), files.back());
    if (files.size() > 2 || !names_target(files.back().name)) {
      refuse(R"(it holds {} arrays, but a problem is one matrix, and perhaps "labels")",
             files.size());
    }
    files.front().labels = vector_in(files.back());
    if (files.front().labels.empty()) refuse("\"{}\" is empty", files.back().name);
    return std::move(files.front());
  });
}

// Targets that were `given` as such are fitted as they are, where a LIBSVM file's stand for
// classes.
std::vector<double> targets_from(std::vector<double> labels, bool given, PosedProblem& posed) {
  const Problem& problem = posed.problem;
  const bool needs_classes = classifies(problem.objective);
  if (labels.empty() && !needs_classes) {
    posed.notes.emplace_back(
        "With no labels, --target or --rhs, the targets are the sums of the rows.");
    return row_sums(problem.data);
  }
  if (given && !needs_classes) return labels;
  std::vector<double> classes = as_classes(labels);
  if (classes.empty() && needs_classes) {
    refuse(
        "{} needs labels of two classes, in a LIBSVM file, in the column that --target names, or "
        "from --rhs",
        kObjectiveNames.name(problem.objective));
  }
  if (classes.empty() || classes == labels) return labels;
  const auto [low, high] = std::ranges::minmax(labels);
  posed.notes.push_back(
      fmt::format("The labels {} and {} are taken as -1 and +1.{}", low, high,
                  needs_classes ? "" : " To fit them as they are, give them with --rhs."));
  return classes;
}

template <class Matrix>
void study_matrix(const Matrix& matrix, bool thorough, const Monitor& monitor,
                  PosedProblem& posed) {
  const Stopwatch watch;
  if (!thorough) {
    posed.characteristics = TensorCharacteristics::estimate(matrix);
    posed.analysis_ms = watch.elapsed_ms();
    return;
  }
  const TensorAnalysis analysis = analyze_tensor(matrix, {}, monitor);
  posed.characteristics = analysis.characteristics;
  posed.analysis_ms = watch.elapsed_ms();
  if (analysis.spectrum.is_estimate) return;
  posed.spectrum.resize(std::min(posed.problem.data.rows(), posed.problem.data.columns()));
  for (const auto& [index, value] : analysis.spectrum.values) posed.spectrum.at(index) = value;
}

}  // namespace

void analyze_data(const Tensor& data, bool thorough, const Monitor& monitor, PosedProblem& posed) {
  study_matrix(data, thorough, monitor, posed);
}

std::vector<std::filesystem::path> list_problem_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files = files_in(folder, is_problem_file);
  if (files.empty()) files = files_in(folder, is_table_file);
  if (files.empty()) refuse("{}: the folder holds no matrix file", folder.string());
  return files;
}

PosedProblem read_problem(const std::filesystem::path& path, const OptimizeOptions& options,
                          bool thorough, const Monitor& monitor) {
  MatrixFile file = read_one_matrix(path);
  const bool is_table = !file.columns.empty();
  if (is_table) {
    located_at(path.string(), [&] { split_table(file, options); });
  } else if (!options.target.empty() || !options.ignore.empty()) {
    refuse("{}: --target and --ignore name the columns of a table, and this is none",
           path.string());
  }
  PosedProblem posed{path.filename().string(),
                     {std::visit([](const auto& data) { return DataMatrix(data); }, file.data),
                      {},
                      options.objective,
                      0,
                      options.batch}};
  posed.inputs.push_back({"data", path.string(), file.file_hash});
  posed.notes = file.notes;
  Problem& problem = posed.problem;
  if (!options.rhs.empty()) {
    const MatrixFile rhs = read_one_matrix(options.rhs);
    file.labels = located_at(options.rhs.string(), [&] { return vector_in(rhs); });
    if (std::ssize(file.labels) != problem.data.rows()) {
      refuse("{}: it has {} values, but {} has {} rows", options.rhs.string(), file.labels.size(),
             path.string(), problem.data.rows());
    }
    for (const std::string& note : rhs.notes) posed.notes.push_back("In the targets: " + note);
    posed.inputs.push_back({"rhs", options.rhs.string(), rhs.file_hash});
  }
  located_at(path.string(), [&] {
    if (problem.data.columns() == 0) refuse("the data is empty");
    problem.targets = targets_from(std::move(file.labels), is_table || !options.rhs.empty(), posed);
    problem.lambda = options.lambda ? *options.lambda : default_lambda(problem);
    validate(problem);
  });
  std::visit([&](const auto& data) { study_matrix(data, thorough, monitor, posed); }, file.data);
  return posed;
}

}  // namespace assay

#include "experiments/studies/analyze/analyze_study.h"

#include <cmath>

#include "assay/core/parallel.h"
#include "assay/core/timing.h"
#include "assay/formats/matrix_file.h"
#include "assay/onnx/import.h"
#include "engine/formats/file.h"

namespace assay {
namespace {

std::vector<MatrixFile> read_tensors_to_analyze(const std::filesystem::path& path,
                                                AnalyzeResult& result) {
  if (extension_of(path) != ".onnx") {
    std::vector<MatrixFile> matrices = read_matrix_file(path);
    result.provenance.inputs.push_back({"matrix", path.string(), matrices.front().file_hash});
    result.notes = matrices.front().notes;
    return matrices;
  }
  const Graph graph = import_onnx(path);
  result.provenance.inputs.push_back({"model", path.string(), graph.hash});
  std::vector<MatrixFile> weights;
  for (const Value& value : located_at(path.string(), [&] { return stored_weights(graph); })) {
    if (value.constant) {
      weights.push_back({value.name, *value.constant});
    } else {
      result.notes.push_back(fmt::format("\"{}\" is left out: {}.", value.name, value.problem));
    }
  }
  if (weights.empty() && result.notes.empty()) result.notes = {"The model has no weights."};
  return weights;
}

AnalyzedTensor analyze_one_tensor(const MatrixFile& matrix, const SpectrumEffort& effort,
                                  const Monitor& monitor) {
  const Stopwatch stopwatch;
  const Tensor* dense = std::get_if<Tensor>(&matrix.data);
  return {matrix.name,
          std::visit([](const auto& data) { return Shape(data.shape()); }, matrix.data),
          dense != nullptr ? dense->dtype() : DType::Float64,
          dense == nullptr,
          std::visit([&](const auto& data) { return analyze_tensor(data, effort, monitor); },
                     matrix.data),
          stopwatch.elapsed_ms()};
}

}  // namespace

AnalyzeResult run_analyze(const AnalyzeOptions& options, const Monitor& monitor,
                          const std::function<void(const AnalyzedTensor&)>& on_tensor) {
  AnalyzeResult result{provenance_with(options), {}, {}};
  monitor.report("Reading", 0);
  const std::vector<MatrixFile> matrices = read_tensors_to_analyze(options.file, result);
  const SpectrumEffort effort{.max_passes = options.max_passes, .seed = options.run.seed};
  const double share = 1 / static_cast<double>(std::max<size_t>(matrices.size(), 1));
  with_threads(options.run.threads, [&] {
    for (const MatrixFile& matrix : matrices) {
      const double done = share * static_cast<double>(result.tensors.size());
      result.tensors.push_back(
          analyze_one_tensor(matrix, effort, monitor.part(done, done + share)));
      if (on_tensor) on_tensor(result.tensors.back());
    }
  });
  return result;
}

Study define_analyze() {
  return make_study<AnalyzeOptions>(
      {"analyze", "Measure the tensors of a matrix file or a model",
       "model.onnx --report weights.csv"},
      [](const auto& options, const Monitor& monitor) { return run_analyze(options, monitor); });
}

}  // namespace assay

#include <CLI/CLI.hpp>
#include <cmath>

#include "experiments/cli/command.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/analyze/analyze_file.h"

namespace assay {
namespace {

std::string format_decibels(double decibels) {
  if (std::isnan(decibels)) return "";
  return std::isinf(decibels) ? "exact" : fmt::format("{:.1f} dB", decibels);
}

std::string remarks_on_tensor(const AnalyzedTensor& tensor) {
  const auto& [found, elements, distribution, spectrum] = tensor.analysis;
  if (!elements.all_finite()) {
    return wrapped(fmt::format("\"{}\" has {} NaN and {} infinite elements.", tensor.name,
                               elements.nans, elements.infinities));
  }
  if (!spectrum.is_estimate) return "";
  return wrapped(fmt::format(
      "The condition number of \"{}\" is an estimate from {} Lanczos passes. {}", tensor.name,
      spectrum.passes,
      spectrum.converged ? "It has converged."
                         : "It has not converged, and is a lower bound (raise --max-passes)."));
}

std::string describe_tensors(const AnalyzeResult& result) {
  TextTable table({"name", "shape", ">size", ">condition", ">rank", ">sparsity", ">precision",
                   ">layout", ">flops/pass", ">range", ">int8 SNR"});
  std::string remarks;
  for (const AnalyzedTensor& tensor : result.tensors) {
    const auto& [found, elements, distribution, spectrum] = tensor.analysis;
    table.add_row(
        {tensor.name, format_shape(tensor.shape), format_count(static_cast<double>(found.size)),
         format_condition(found), spectrum.rank ? std::to_string(*spectrum.rank) : "",
         fmt::format("{:.6g}", found.sparsity), fmt::format("{:.2f}", found.numerical_precision),
         fmt::format("{:.2f}", found.memory_layout_score),
         format_count(found.computational_complexity), format_decibels(elements.dynamic_range_db()),
         format_decibels(distribution.int8_snr_db)});
    remarks += remarks_on_tensor(tensor);
  }
  for (const std::string& note : result.notes) remarks += wrapped(note);
  return table.format() + (remarks.empty() ? "" : "\n") + remarks;
}

}  // namespace

CommandAction define_analyze(CLI::App& app) {
  // Each pass is remembered in two doubles.
  constexpr int64_t kMostPasses = 10'000'000;
  const auto file = std::make_shared<std::string>();
  const auto max_passes = std::make_shared<int64_t>(0);
  app.add_option("file", *file,
                 "A Matrix Market, LIBSVM, CSV, .npy or .npz file, or an .onnx model")
      ->required()
      ->type_name("FILE");
  app.add_option("--max-passes", *max_passes,
                 "Lanczos passes for a matrix too large to decompose; default: by its size")
      ->check(CLI::Range(int64_t{1}, kMostPasses).description(""));
  return [file, max_passes](const RunOptions& run, const Monitor& monitor) {
    const AnalyzeResult result = run_analyze({run, *file, *max_passes}, monitor);
    return CommandOutput{to_json(result), describe_tensors(result), to_table(result)};
  };
}

}  // namespace assay

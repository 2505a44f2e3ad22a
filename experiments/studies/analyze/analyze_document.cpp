#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/analyze/analyze_study.h"

namespace assay {
namespace {

constexpr size_t kMostSpectraDrawn = 6;

double condition_of(const AnalyzedTensor& tensor) {
  const double number = tensor.analysis.characteristics.condition_number;
  return std::isnan(number) ? HUGE_VAL : number;
}

const char* condition_kind(const TensorCharacteristics& characteristics) {
  if (std::isnan(characteristics.condition_number)) return "undefined";
  if (std::isinf(characteristics.condition_number)) return "singular";
  if (!characteristics.condition_converged) return "lower bound";
  return characteristics.condition_is_estimate ? "estimate" : "exact";
}

std::string format_decibels(double decibels) {
  if (std::isnan(decibels)) return "";
  return std::isinf(decibels) ? "exact" : fmt::format("{:.1f} dB", decibels);
}

std::string remark_on_tensor(const AnalyzedTensor& tensor) {
  const auto& [found, elements, distribution, spectrum] = tensor.analysis;
  if (!elements.all_finite()) {
    return fmt::format("\"{}\" has {} NaN and {} infinite elements.", tensor.name, elements.nans,
                       elements.infinities);
  }
  if (!spectrum.is_estimate) return "";
  return fmt::format("The condition number of \"{}\" is an estimate from {} Lanczos passes. {}",
                     tensor.name, spectrum.passes,
                     spectrum.converged
                         ? "It has converged."
                         : "It has not converged, and is a lower bound (raise --max-passes).");
}

std::string finding_on(const AnalyzedTensor& worst, size_t tensors) {
  const TensorCharacteristics& found = worst.analysis.characteristics;
  std::string verdict = "has the condition number " + format_condition(found);
  if (std::isinf(found.condition_number)) verdict = "is singular";
  if (std::isnan(found.condition_number)) verdict = "has elements that are not finite";
  return fmt::format(
      R"("{}" ({}, {} zero) {}.{})", worst.name, format_shape(worst.shape),
      format_percent(found.sparsity), verdict,
      tensors > 1 ? fmt::format(" None of the {} tensors is worse conditioned.", tensors) : "");
}

Chart spectra_chart(std::vector<const AnalyzedTensor*> tensors) {
  std::ranges::stable_sort(tensors, std::greater(), [](const AnalyzedTensor* tensor) {
    return tensor->analysis.characteristics.size;
  });
  Chart chart{"Spectra.", "Of the largest tensors.", {"rank", true}, {"singular value", true}};
  for (const AnalyzedTensor* tensor :
       std::span(tensors).first(std::min(tensors.size(), kMostSpectraDrawn))) {
    Chart::Series& series = chart.series.emplace_back(tensor->name);
    for (const auto& [index, value] : tensor->analysis.spectrum.values)
      series.points.emplace_back(index + 1, value);
  }
  return chart;
}

}  // namespace

std::string format_condition(const TensorCharacteristics& characteristics) {
  const double condition = characteristics.condition_number;
  if (std::isnan(condition)) return "undefined";
  if (std::isinf(condition)) return "singular";
  const char* mark = !characteristics.condition_converged    ? ">="
                     : characteristics.condition_is_estimate ? "~"
                                                             : "";
  return fmt::format("{}{:.4g}", mark, condition);
}

void describe(Document& document, const AnalyzeResult& result) {
  document.title = "Tensor analysis";
  document.finding = "The file has no tensor to analyse.";
  document.add_notes(result.notes);
  document.data = {{"name", "shape", "dtype", "size", "condition_number", "condition_kind",
                    "sparsity", "numerical_precision", "memory_layout_score",
                    "computational_complexity", "rank", "dynamic_range_db", "int8_snr_db"}};
  if (result.tensors.empty()) return;
  const AnalyzedTensor& worst = *std::ranges::max_element(result.tensors, {}, condition_of);
  document.finding = finding_on(worst, result.tensors.size());
  document.add_measure("worst_condition_number", condition_of(worst));
  document.add_measure("tensors", result.tensors.size());

  std::vector<const AnalyzedTensor*> ranked;
  for (const AnalyzedTensor& tensor : result.tensors) {
    const auto& [found, elements, distribution, spectrum] = tensor.analysis;
    ranked.push_back(&tensor);
    document.add_measure("condition_number", found.condition_number, tensor.name);
    document.add_measure("sparsity", found.sparsity, tensor.name);
    document.add_measure("size", found.size, tensor.name);
    document.data.add({tensor.name, format_shape(tensor.shape), kDTypeNames.name(tensor.dtype),
                       found.size, found.condition_number, condition_kind(found), found.sparsity,
                       found.numerical_precision, found.memory_layout_score,
                       found.computational_complexity, spectrum.rank, elements.dynamic_range_db(),
                       distribution.int8_snr_db});
  }
  document.add_figures("analyze", {spectra_chart(ranked)});

  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto* tensor) { return condition_of(*tensor); });
  Table table{{"name", "shape", ">size", ">condition", ">rank", ">sparsity", ">precision",
               ">layout", ">flops/pass", ">range", ">int8 SNR"}};
  for (const AnalyzedTensor* tensor : ranked) {
    const auto& [found, elements, distribution, spectrum] = tensor->analysis;
    table.add(
        {tensor->name, format_shape(tensor->shape), format_count(static_cast<double>(found.size)),
         format_condition(found), spectrum.rank, format_percent(found.sparsity),
         fmt::format("{:.2f}", found.numerical_precision),
         fmt::format("{:.2f}", found.memory_layout_score),
         format_count(found.computational_complexity), format_decibels(elements.dynamic_range_db()),
         format_decibels(distribution.int8_snr_db)});
  }
  document.add_ranking("Tensors, worst conditioned first", std::move(table));
  ranked.resize(document.rows_shown(ranked.size()));
  for (const AnalyzedTensor* tensor : ranked) document.add_note(remark_on_tensor(*tensor));
}

}  // namespace assay

#include <fmt/format.h>

#include <algorithm>

#include "experiments/studies/analyze/analyze_file.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/tensor_charts.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

constexpr size_t kMostTensorsDrawn = 6;

std::vector<Report::Figure> tensorFigures(const AnalyzedTensor& tensor) {
  const auto spectrum = std::make_shared<SpectrumChart>();
  spectrum->setValues(tensor.analysis.spectrum.values, tensor.analysis.spectrum.is_estimate);
  const auto histogram = std::make_shared<HistogramChart>();
  histogram->setTensor(&tensor.analysis);
  if (spectrum->isEmpty() || histogram->isEmpty()) return {};
  return {figureOf(spectrum, "Spectrum.", toText(tensor.name), kHalfChart),
          figureOf(histogram, "Histogram.", toText(tensor.name), kHalfChart)};
}

}  // namespace

void addAnalyzeSections(Report& report, const Json& json) {
  const AnalyzeResult result = analyze_result_from_json(json);
  addNotes(report, result.notes);
  std::vector<const AnalyzedTensor*> largest(result.tensors.size());
  std::ranges::transform(result.tensors, largest.begin(), [](const auto& each) { return &each; });
  std::ranges::stable_sort(largest, std::greater(), [](const AnalyzedTensor* tensor) {
    return tensor->analysis.characteristics.size;
  });
  if (largest.size() > kMostTensorsDrawn) {
    largest.resize(kMostTensorsDrawn);
    addNote(report, QString("The %1 largest tensors are drawn.").arg(kMostTensorsDrawn));
  }
  for (const AnalyzedTensor* tensor : largest) {
    if (auto figures = tensorFigures(*tensor); !figures.empty())
      report.blocks.emplace_back(figures);
  }
  ShownTable table{{"name", "shape", ">condition number", ">rank", ">sparsity", ">precision",
                    ">layout", ">flops a pass"}};
  for (const AnalyzedTensor& tensor : result.tensors) {
    const auto& [found, elements, distribution, spectrum] = tensor.analysis;
    table.rows.push_back({tensor.name, format_shape(tensor.shape), format_condition(found),
                          spectrum.rank ? std::to_string(*spectrum.rank) : "",
                          measureCell("sparsity", found.sparsity),
                          fmt::format("{:.2f}", found.numerical_precision),
                          fmt::format("{:.2f}", found.memory_layout_score),
                          countText(found.computational_complexity).toStdString()});
  }
  addTable(report, "Tensors", table);
}

}  // namespace assay::gui

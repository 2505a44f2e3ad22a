#include "assay/tuning/layer_sizes.h"
#include "experiments/studies/conv/conv_file.h"
#include "experiments/studies/conv/conv_finding.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/roofline_chart.h"
#include "gui/figures/winner_chart.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

ShownTable layerTimesTable(const ConvResult& result) {
  ShownTable table{{"layer", "sizes"}};
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    table.headings.push_back(fmt::format(">{}", kConvolutionAlgorithmNames.name(algorithm)));
  }
  table.headings.insert(table.headings.end(), {"chosen", ">fixed rule's regret"});
  for (const ConvLayer& layer : result.layers) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {layer.name, describe_layer(layer.geometry)};
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      const MethodTrial* trial = layer.tuning.best(algorithm);
      row.push_back(trial == nullptr
                        ? "–"
                        : format_figure(trial->time.median_ms) + (trial->rejected ? "*" : ""));
    }
    row.push_back(describe_method(layer.chosen()->method));
    row.push_back(measureCell("regret", layer.regret(ConvChooser::FixedRule)));
  }
  return table;
}

ShownTable standingsTable(const ConvResult& result) {
  ShownTable table{{"chooser", ">regret", ">time of all layers", ">picks the best algorithm"}};
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    const ConvStanding standing = result.standing(chooser);
    table.rows.push_back(
        {std::string(title_of(chooser)) + (standing.estimated ? " (partly estimated)" : ""),
         measureCell("regret", standing.regret), measureCell("total_ms", standing.total_ms),
         fmt::format("{} of {}", standing.best_picks, result.layers.size())});
  }
  return table;
}

ShownTable hintsTable(const ConvolutionPerformanceHints& hints) {
  const auto& names = kConvolutionAlgorithmNames;
  return {{"small kernels", "large kernels", ">large from side", ">Winograd up to side", ">tile",
           ">GB/s", ">GOPS"},
          {{std::string(names.name(hints.small_kernel_algorithm)),
            std::string(names.name(hints.large_kernel_algorithm)),
            std::to_string(hints.fft_threshold), std::to_string(hints.winograd_threshold),
            fmt::format("{}×{}", hints.tile_size.height, hints.tile_size.width),
            format_figure(hints.memory_bandwidth), format_figure(hints.compute_throughput)}}};
}

}  // namespace

void addConvSections(Report& report, const Json& json) {
  const auto result = std::make_shared<const ConvResult>(conv_result_from_json(json));
  addNotes(report, result->notes);
  addNote(report, toText(records_note(*result)));
  addChart<RooflineChart>(report, "Roofline.",
                          "Each layer's fastest method. " + toText(roofline_caveat(*result)),
                          [&](RooflineChart& chart) { chart.setResult(result, std::nullopt); });
  if (result->map) {
    addChart<WinnerChart>(report, "The winner by kernel side and channels.",
                          "Each cell has its speed-up over direct. Where the hints' rule picks a "
                          "slower algorithm, the corner has that one's colour.",
                          [&](WinnerChart& chart) { chart.setResult(result, std::nullopt); });
  }
  addTable(report, "Choosing with no timing", standingsTable(*result));
  addTable(report, "Each layer's times, in ms", layerTimesTable(*result));
  addNote(report,
          "A dash marks an algorithm that does not apply, and * one too inaccurate to choose.");
  addTable(report, "This machine's hints", hintsTable(*result->hints));
}

}  // namespace assay::gui

#include "experiments/studies/conv/conv_table.h"

#include "assay/tuning/layer_sizes.h"

namespace assay {
namespace {

void add_trial_cells(const ConvResult& result, const ConvLayer& layer, const MethodTrial& trial,
                     std::vector<Table::Cell>& row) {
  const auto side = [](int64_t outputs) {
    return outputs > 0 ? Table::Cell(static_cast<double>(outputs)) : Table::Cell();
  };
  row.insert(row.end(),
             {side(trial.method.tile.height), side(trial.method.tile.width), trial.time.median_ms,
              trial.time.noise_ms, layer.predicted_ms_of(trial), layer.gflops(trial),
              result.roofline_share(layer, trial), static_cast<double>(trial.scratch_bytes),
              trial.error, trial.rejected ? 1.0 : 0.0, &trial == layer.chosen() ? 1.0 : 0.0});
  for (const auto& [chooser, pick] : layer.picks) {
    const bool picked = pick.method.algorithm == trial.method.algorithm;
    row.push_back(picked ? Table::Cell(layer.regret(chooser)) : Table::Cell());
  }
}

void add_layer_rows(const ConvResult& result, const ConvLayer& layer, const char* source,
                    Table& table) {
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    std::vector<Table::Cell>& row = table.rows.emplace_back();
    row = {source, layer.name, describe_layer(layer.geometry),
           std::string(kConvolutionAlgorithmNames.name(algorithm))};
    if (const MethodTrial* trial = layer.tuning.best(algorithm)) {
      add_trial_cells(result, layer, *trial, row);
    }
    row.resize(table.columns.size());
    if (layer.obstacles.contains(algorithm)) row.back() = layer.obstacles.at(algorithm);
  }
}

}  // namespace

Table to_table(const ConvResult& result) {
  Table table{{"source", "name", "description", "algorithm", "tile_height", "tile_width", "time_ms",
               "noise_ms", "predicted_ms", "gflops", "roofline_share", "scratch_bytes", "error",
               "rejected", "chosen"},
              {}};
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    table.columns.push_back(fmt::format("{}_regret", name));
  }
  table.columns.emplace_back("not_applicable");
  for (const ConvLayer& layer : result.layers) add_layer_rows(result, layer, "input", table);
  if (result.map) {
    for (const ConvLayer& cell : result.map->cells) add_layer_rows(result, cell, "map", table);
  }
  return table;
}

}  // namespace assay

#include <fmt/ranges.h>
#include <algorithm>

#include "assay/tuning/layer_sizes.h"
#include "experiments/document/format.h"
#include "experiments/studies/conv/conv_study.h"

namespace assay {
namespace {

// Less than this is within the noise of timing.
constexpr double kRegretWorthNaming = 1.05;

std::string picks_of_trial(const ConvLayer& layer, const MethodTrial& trial) {
  std::vector<std::string> roles;
  if (trial.rejected) roles.emplace_back("error too high");
  if (&trial == layer.chosen()) roles.emplace_back("chosen");
  for (const ConvChooser chooser : {ConvChooser::CostModel, ConvChooser::FixedRule}) {
    const ConvolutionMethod& method = layer.picks.at(chooser).method;
    if (method.algorithm != trial.method.algorithm) continue;
    std::string& role = roles.emplace_back(title_of(chooser));
    if (method != trial.method)
      role += fmt::format(" at {}×{}", method.tile.height, method.tile.width);
    if (method != layer.chosen()->method) role += fmt::format(" ({:.2f})", layer.regret(chooser));
  }
  return fmt::format("{}", fmt::join(roles, ", "));
}

Chart roofline_chart(const ConvResult& result) {
  Chart chart{"Roofline.",
              "Each layer's fastest method.",
              {"operations per byte", true},
              {"GFLOP/s", true}};
  std::map<ConvolutionAlgorithm, Chart::Series> winners;
  Chart::Series& roof = chart.series.emplace_back("roofline");
  const double ridge = result.hints->compute_throughput / result.hints->memory_bandwidth;
  roof.points.emplace_back(ridge, result.roof_gflops(ridge));
  for (const ConvLayer& layer : result.layers) {
    const double intensity = result.intensity(layer);
    roof.points.emplace_back(intensity, result.roof_gflops(intensity));
    winners[layer.chosen()->method.algorithm].points.emplace_back(intensity,
                                                                  layer.gflops(*layer.chosen()));
  }
  std::ranges::sort(roof.points);
  for (const auto& [algorithm, series] : winners)
    chart.series.push_back({format_word(algorithm), series.points, false});
  return chart;
}

Table choosers_table(const ConvResult& result) {
  Table table{{"chooser", ">regret", ">time of all layers", ">picks the best algorithm"}};
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    const ConvStanding standing = result.standing(chooser);
    table.add({std::string(title_of(chooser)) + (standing.estimated ? " (partly estimated)" : ""),
               format_ratio(standing.regret), format_time(standing.total_ms),
               fmt::format("{} of {}", standing.best_picks, result.layers.size())});
  }
  return table;
}

void add_layer_times(Document& document, const ConvResult& result) {
  Table table{{"layer"}};
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms())
    table.headings.push_back('>' + format_word(algorithm));
  table.headings.insert(table.headings.end(), {"chosen", ">fixed rule's regret"});
  for (const ConvLayer& layer : result.layers) {
    Table::Row row{layer.name};
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      const MethodTrial* trial = layer.tuning.best(algorithm);
      row.emplace_back(trial == nullptr
                           ? "–"
                           : format_time(trial->time.median_ms) + (trial->rejected ? "*" : ""));
    }
    row.insert(row.end(), {describe_method(layer.chosen()->method),
                           measure_cell("regret", layer.regret(ConvChooser::FixedRule))});
    table.add(std::move(row));
  }
  std::ranges::stable_sort(table.rows, std::greater(),
                           [](const auto& row) { return row.back().number; });
  document.add_ranking("Layers, where the fixed rule loses most first", std::move(table));
  document.add_note(
      "A dash marks an algorithm that does not apply, and * one too inaccurate to choose.");
}

Table trials_table(const ConvResult& result) {
  Table table{{"layer", "algorithm", ">time", ">GFLOP/s", ">of roof", ">scratch", ">error",
               "picked by (regret)"}};
  for (const ConvLayer& layer : result.layers) {
    Words label{layer.name, describe_layer(layer.geometry)};
    label.resize(convolution_algorithms().size());
    auto first_cell = label.begin();
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      if (const MethodTrial* trial = layer.tuning.best(algorithm)) {
        table.add({*first_cell++, describe_method(trial->method),
                   format_time(trial->time.median_ms), format_number(layer.gflops(*trial)),
                   fmt::format("{:.0f}%", 100 * result.roofline_share(layer, *trial)),
                   format_bytes(trial->scratch_bytes), fmt::format("{:.1e}", trial->error),
                   picks_of_trial(layer, *trial)});
      } else if (layer.obstacles.contains(algorithm)) {
        table.add({*first_cell++, format_word(algorithm)}).back() =
            "does not apply: " + layer.obstacles.at(algorithm);
      }
    }
  }
  return table;
}

void add_winner_map(Document& document, const WinnerMap& map) {
  Table table{{">channels"}};
  for (const int64_t side : map.kernel_sides)
    table.headings.push_back(fmt::format("{0}×{0}", side));
  auto cell = map.cells.begin();
  for (const int64_t channels : map.channels) {
    Table::Row& row = table.add({channels});
    for (size_t i = 1; i < row.size(); ++i)
      row[i] = format_word((cell++)->chosen()->method.algorithm);
  }
  document.add_table(
      fmt::format("The winner among {0} layers on {1}×{1}", format_word(map.kind), map.image_side),
      std::move(table));
}

Table hints_table(const ConvolutionPerformanceHints& hints) {
  return {{"small kernels", "large kernels", ">large from side", ">Winograd up to side", ">tile",
           ">GB/s", ">GOPS"},
          {{format_word(hints.small_kernel_algorithm), format_word(hints.large_kernel_algorithm),
            hints.fft_threshold, hints.winograd_threshold,
            fmt::format("{}×{}", hints.tile_size.height, hints.tile_size.width),
            format_number(hints.memory_bandwidth), format_number(hints.compute_throughput)}}};
}

void add_layer_data(const ConvResult& result, const ConvLayer& layer, const char* source,
                    Table& table) {
  const auto side = [](int64_t outputs) { return outputs > 0 ? Cell(outputs) : Cell(); };
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    Table::Row row{source, layer.name, describe_layer(layer.geometry), format_word(algorithm)};
    if (const MethodTrial* trial = layer.tuning.best(algorithm)) {
      row.insert(row.end(),
                 {side(trial->method.tile.height), side(trial->method.tile.width),
                  trial->time.median_ms, trial->time.noise_ms, layer.predicted_ms_of(*trial),
                  layer.gflops(*trial), result.roofline_share(layer, *trial), trial->scratch_bytes,
                  trial->error, trial->rejected, trial == layer.chosen()});
      for (const auto& [chooser, pick] : layer.picks) {
        row.push_back(pick.method.algorithm == algorithm ? Cell(layer.regret(chooser)) : Cell());
      }
    }
    Cell& obstacle = table.add(std::move(row)).back();
    if (layer.obstacles.contains(algorithm)) obstacle = layer.obstacles.at(algorithm);
  }
}

Table conv_data(const ConvResult& result) {
  Table table{{"source", "name", "description", "algorithm", "tile_height", "tile_width", "time_ms",
               "noise_ms", "predicted_ms", "gflops", "roofline_share", "scratch_bytes", "error",
               "rejected", "chosen"}};
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    table.headings.push_back(fmt::format("{}_regret", name));
  }
  table.headings.emplace_back("not_applicable");
  for (const ConvLayer& layer : result.layers) add_layer_data(result, layer, "input", table);
  if (result.map) {
    for (const ConvLayer& cell : result.map->cells) add_layer_data(result, cell, "map", table);
  }
  return table;
}

}  // namespace

std::string conv_finding(const ConvResult& result) {
  std::map<ConvolutionAlgorithm, int> wins;
  const ConvLayer* worst = nullptr;
  for (const ConvLayer& layer : result.layers) {
    if (layer.chosen() == nullptr) continue;
    ++wins[layer.chosen()->method.algorithm];
    if (worst == nullptr ||
        layer.regret(ConvChooser::FixedRule) > worst->regret(ConvChooser::FixedRule)) {
      worst = &layer;
    }
  }
  if (worst == nullptr) return {};
  std::vector<std::string> counts;
  counts.reserve(wins.size());
  for (const auto& [algorithm, count] : wins) {
    const char* noun = count == 1 ? " layer" : " layers";
    counts.push_back(fmt::format("{} on {}{}", kConvolutionAlgorithmNames.name(algorithm), count,
                                 counts.empty() ? noun : ""));
  }
  const std::string fastest = fmt::format("Fastest: {}.", fmt::join(counts, ", "));
  const double regret = worst->regret(ConvChooser::FixedRule);
  if (regret < kRegretWorthNaming) return fastest + " The fixed rule does about as well on each.";
  return fmt::format("{} The fixed rule loses most on {}, where {} takes {:.2f}× the time of {}.",
                     fastest, worst->name,
                     describe_method(worst->picks.at(ConvChooser::FixedRule).method), regret,
                     describe_method(worst->chosen()->method));
}

std::string roofline_caveat(const ConvResult& result) {
  if (is_quantized(result.scheme)) {
    return fmt::format(
        "GFLOP/s counts the plain sum's operations, and the roof is that of fp32 and main memory, "
        "so {} or data in the caches can pass it.",
        kSchemeNames.name(result.scheme));
  }
  return "GFLOP/s counts the plain sum's operations, so Winograd and FFT, which do fewer, can pass "
         "the roof. So can a layer whose data stays in the caches.";
}

std::string records_note(const ConvResult& result) {
  const auto recorded = std::ranges::count_if(result.layers, &ConvLayer::recorded);
  if (recorded == 0) return result.hints_recorded ? "The hints are from an earlier run." : "";
  if (recorded == std::ssize(result.layers)) return "The timings are from an earlier run.";
  return fmt::format("The timings of {} of the layers are from an earlier run.", recorded);
}

void describe(Document& document, const ConvResult& result) {
  document.title = "Convolution algorithms";
  document.finding = conv_finding(result);
  document.add_measure("total_ms", result.total_ms());
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    document.add_measure(fmt::format("{}_regret", name), result.standing(chooser).regret);
  }
  for (const ConvLayer& layer : result.layers) {
    document.add_measure("time_ms", layer.chosen()->time.median_ms, layer.name);
    document.add_measure("fixed_rule_regret", layer.regret(ConvChooser::FixedRule), layer.name);
  }

  document.add_note(fmt::format("The layers were timed in {}.", name_of(result.scheme)));
  document.add_notes(result.notes);
  if (const std::string note = records_note(result); !note.empty())
    document.add_note(note + " Add --retune to measure again.");
  document.add_figures("conv", {roofline_chart(result)});
  document.add_table("Choosing with no timing", choosers_table(result));
  add_layer_times(document, result);
  if (result.map) add_winner_map(document, *result.map);
  if (document.is_brief()) return;
  document.add_table("Every algorithm on each layer", trials_table(result));
  document.add_note(roofline_caveat(result));
  document.add_table("This machine's hints", hints_table(*result.hints));
  document.data = conv_data(result);
}

}  // namespace assay

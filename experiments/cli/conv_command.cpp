#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <sstream>

#include "assay/tuning/layer_sizes.h"
#include "experiments/cli/command.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/byte_text.h"
#include "experiments/studies/conv/conv_file.h"
#include "experiments/studies/conv/conv_finding.h"
#include "experiments/studies/conv/conv_study.h"
#include "experiments/studies/conv/conv_table.h"

namespace assay {
namespace {

struct ConvFlags {
  std::string input;
  std::string precision{name_of(kOriginalScheme)};
  std::string map;
  std::vector<std::string> shapes;
  bool retune = false;
};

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

// One table, so that the columns line up, with each layer's title and absentees between its rows.
std::string describe_conv_layers(const ConvResult& result) {
  TextTable table({"algorithm", ">time ms", ">GFLOP/s", ">of roof", ">scratch", ">error",
                   "picked by (regret)"});
  std::vector<std::string> before_row(1);
  for (const ConvLayer& layer : result.layers) {
    before_row.back() +=
        fmt::format("{}: {}\n", printable(layer.name), describe_layer(layer.geometry));
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      const MethodTrial* trial = layer.tuning.best(algorithm);
      if (trial == nullptr) continue;
      table.add_row({describe_method(trial->method), fmt::format("{:.4f}", trial->time.median_ms),
                     fmt::format("{:.1f}", layer.gflops(*trial)),
                     fmt::format("{:.0f}%", 100 * result.roofline_share(layer, *trial)),
                     format_bytes(trial->scratch_bytes), fmt::format("{:.1e}", trial->error),
                     picks_of_trial(layer, *trial)});
      before_row.emplace_back();
    }
    for (const auto& [algorithm, reason] : layer.obstacles) {
      before_row.back() +=
          fmt::format("  no {}: {}\n", kConvolutionAlgorithmNames.name(algorithm), reason);
    }
  }
  std::istringstream rows(table.format());
  std::string text;
  for (const std::string& following : before_row) {
    std::string row;
    std::getline(rows, row);
    text += fmt::format("  {}\n{}", row, following);
  }
  return text;
}

std::string describe_winner_map(const WinnerMap& map) {
  std::vector<std::string> headings{">channels"};
  for (const int64_t side : map.kernel_sides) headings.push_back(fmt::format("{0}×{0}", side));
  TextTable table(headings);
  auto cell = map.cells.begin();
  for (const int64_t channels : map.channels) {
    std::vector<std::string> row{std::to_string(channels)};
    while (row.size() < headings.size()) {
      row.emplace_back(kConvolutionAlgorithmNames.name((cell++)->chosen()->method.algorithm));
    }
    table.add_row(row);
  }
  return fmt::format("The winner among {0} layers on {1}×{1}:\n{2}",
                     kWinnerMapKindNames.name(map.kind), map.image_side, table.format());
}

std::string describe_hints(const ConvolutionPerformanceHints& hints) {
  const auto& names = kConvolutionAlgorithmNames;
  return wrapped(fmt::format(
      "Hints: {} for small kernels, {} from side {}, Winograd up to side {}, FFT tiles of {}×{}, "
      "{:.1f} GB/s, {:.0f} GOPS.",
      names.name(hints.small_kernel_algorithm), names.name(hints.large_kernel_algorithm),
      hints.fft_threshold, hints.winograd_threshold, hints.tile_size.height, hints.tile_size.width,
      hints.memory_bandwidth, hints.compute_throughput));
}

std::string describe_standings(const ConvResult& result) {
  TextTable table({"", ">regret", ">total ms", ">best algorithm"});
  table.add_row({"chosen", "1.000", fmt::format("{:.3f}", result.total_ms())});
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    const ConvStanding standing = result.standing(chooser);
    table.add_row({std::string(title_of(chooser)), fmt::format("{:.3f}", standing.regret),
                   fmt::format("{:.3f}", standing.total_ms),
                   fmt::format("{} of {}", standing.best_picks, result.layers.size())});
  }
  return table.format();
}

std::string describe_conv(const ConvResult& result) {
  std::string text = describe_conv_layers(result) + '\n';
  if (result.map) text += describe_winner_map(*result.map) + '\n';
  text += describe_standings(result) + '\n' + wrapped(conv_finding(result)) +
          wrapped(roofline_caveat(result)) + describe_hints(*result.hints);
  for (const std::string& note : result.notes) text += wrapped(note);
  if (const std::string note = records_note(result); !note.empty()) {
    text += wrapped(note + " Add --retune to measure again.");
  }
  return text + fmt::format("Timed in {} on {}.\n", kSchemeNames.name(result.scheme),
                            describe_machine(result.provenance));
}

}  // namespace

CommandAction define_conv(CLI::App& app) {
  const auto flags = std::make_shared<ConvFlags>();
  app.add_option("file", flags->input, "A layer list, or a model")
      ->required()
      ->type_name("LAYERS.csv|MODEL.onnx");
  app.add_option("--precision", flags->precision, kKernelSchemes.list() + ". Default: fp32")
      ->type_name("NAME");
  app.add_option("--shape", flags->shapes,
                 "Fill in an input's symbolic dimensions; may be repeated")
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false);
  app.add_flag("--retune", flags->retune, "Measure again, and replace the records");
  app.add_option("--map", flags->map,
                 "Also map the winner over kernel size and channels: " + kWinnerMapKindNames.list())
      ->type_name("KIND");
  return [flags](const RunOptions& run, const Monitor& monitor) {
    ConvOptions options{run, flags->input, parse_shapes(flags->shapes),
                        kKernelSchemes.parse(flags->precision), flags->retune};
    if (!flags->map.empty()) options.map = WinnerMap{kWinnerMapKindNames.parse(flags->map)};
    const ConvResult result = run_conv(options, monitor);
    return CommandOutput{to_json(result), describe_conv(result), to_table(result)};
  };
}

}  // namespace assay

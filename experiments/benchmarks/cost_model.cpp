// Tunes seeded random layers, and judges the cost model and the rules on them. With --csv it also
// writes each timed method's work and time, to which the cost model's constants are fitted.

#include "engine/tuning/cost_model.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <random>

#include "assay/tuning/layer_sizes.h"
#include "assay/tuning/tuner.h"
#include "engine/formats/file.h"
#include "experiments/document/render.h"
#include "experiments/studies/conv/conv_result.h"

namespace assay {
namespace {

// From some tens of microseconds to a few milliseconds, for the plain sum.
constexpr int64_t kFewestMacs = 500'000;
constexpr int64_t kMostMacs = 300'000'000;
constexpr int64_t kMostActivations = 2'000'000;
constexpr int64_t kMostWeights = 3'000'000;

struct Settings {
  int layers = 100;
  uint64_t seed = 1;
  int threads = 0;
  std::string isa{kIsaNames.name(best_isa())};
  std::string precision{name_of(kOriginalScheme)};
  std::string csv;
  TuningOptions tuning;
};

// Draws from the generator's raw output, so that a seed means the same with every library.
class LayerDrawer {
 public:
  explicit LayerDrawer(uint64_t seed) : random_(seed) {}

  // Its name is its family's.
  ConvLayer draw() {
    const std::string family =
        one_of<const char*>({"dense", "dense", "dense", "pointwise", "pointwise", "large",
                             "depthwise", "depthwise", "grouped", "strided", "dilated", "1-D"});
    while (true) {
      const ConvolutionGeometry geometry = draw_sizes(family);
      const int64_t activations = geometry.input_pixels() * geometry.in_channels +
                                  geometry.output_pixels() * geometry.out_channels;
      const int64_t weights = geometry.out_channels * geometry.group_inputs() * geometry.taps();
      if (geometry.macs() >= kFewestMacs && geometry.macs() <= kMostMacs &&
          activations <= kMostActivations && weights <= kMostWeights) {
        return {family, geometry};
      }
    }
  }

 private:
  template <class T = int64_t>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  int64_t log_uniform(double least, double most) {
    const double share = static_cast<double>(random_() >> 11) * 0x1p-53;
    return std::llround(least * std::pow(most / least, share));
  }

  int64_t channels() {
    const int64_t multiple = one_of({1L, 8L, 8L, 16L, 32L});
    return round_up(log_uniform(8, 768), multiple);
  }

  int64_t kernel(std::string_view family) {
    if (family == "pointwise") return 1;
    if (family == "large") return one_of({7L, 7L, 9L, 11L, 13L, 15L});
    if (family == "depthwise") return one_of({3L, 3L, 5L, 5L, 7L, 9L, 13L, 21L, 31L});
    if (family == "1-D") return one_of({3L, 5L, 7L, 11L, 15L, 31L, 63L});
    if (family == "strided") return one_of({1L, 3L, 3L, 3L, 5L, 7L});
    return one_of({3L, 3L, 3L, 5L});
  }

  ConvolutionGeometry draw_sizes(std::string_view family) {
    ConvolutionGeometry layer{one_of({1L, 1L, 1L, 1L, 2L, 4L}), channels(), channels()};
    WindowAxis axis{.kernel = kernel(family)};
    const bool any_stride = family == "depthwise" || family == "grouped" || family == "1-D";
    axis.stride = family == "strided" ? 2 : any_stride ? one_of({1L, 1L, 1L, 2L}) : 1;
    if (family == "dilated") axis.dilation = one_of({2L, 2L, 3L, 4L, 6L});
    axis.pad_begin = axis.pad_end = axis.span() / 2 * one_of({1L, 1L, 1L, 0L});
    axis.input =
        std::max(axis.span(), family == "1-D" ? log_uniform(64, 8000) : log_uniform(7, 224));
    layer.window.width = axis;
    if (one_of({false, false, true})) axis.input = std::max(axis.span(), axis.input * 3 / 4);
    if (family != "1-D") layer.window.height = axis;

    if (family == "depthwise" || (family == "1-D" && one_of({false, false, true}))) {
      layer.groups = layer.out_channels = layer.in_channels;
    } else if (family == "grouped") {
      layer.groups = one_of({2L, 4L, 8L, 16L, 32L});
      layer.in_channels = round_up(layer.in_channels, 2 * layer.groups);
      layer.out_channels = round_up(layer.out_channels, 2 * layer.groups);
    } else if (family != "pointwise" && random_() % 8 == 0) {
      layer.in_channels = 3;  // A first layer, on a colour image.
    }
    try {
      return with_outputs(layer);
    } catch (const InputError&) {
      return {};  // Far too large, so it is drawn again.
    }
  }

  std::mt19937_64 random_;
};

Table work_table(const ConvResult& result, const Target& target) {
  Table table{{"layer", "family", "description", "precision", "macs", "algorithm", "tile_height",
               "tile_width", "time_ms", "noise_ms", "predicted_ms", "error"}};
  table.headings.insert(table.headings.end(),
                        {"product_steps", "result_vectors", "copied_vectors", "pieces",
                         "transform_steps", "fourier_steps", "streamed_bytes", "weight_bytes",
                         "workers", "threads", "lanes", "memory_bandwidth", "compute_throughput"});
  for (const ConvLayer& layer : result.layers) {
    for (const MethodTrial& trial : layer.tuning.trials) {
      const ConvolutionMethod& method = trial.method;
      const ConvolutionWork work = convolution_work(layer.geometry, result.scheme, method, target);
      Table::Row row{&layer - result.layers.data(),
                     layer.name,
                     describe_layer(layer.geometry),
                     name_of(result.scheme),
                     layer.geometry.macs(),
                     format_word(method.algorithm),
                     method.tile.height,
                     method.tile.width,
                     trial.time.median_ms,
                     trial.time.noise_ms,
                     layer.predicted_ms_of(trial),
                     trial.error};
      row.insert(row.end(),
                 {work.product_steps, work.result_vectors, work.copied_vectors, work.pieces,
                  work.transform_steps, work.fourier_steps, work.streamed_bytes, work.weight_bytes,
                  work.workers, target.threads, vector_lanes(target),
                  result.hints->memory_bandwidth, result.hints->compute_throughput});
      table.add(std::move(row));
    }
  }
  return table;
}

void print_regrets(std::string_view label, const ConvResult& result) {
  fmt::print("{:<10}{:>7}", label, result.layers.size());
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    fmt::print("{:>13.3f}", result.standing(chooser).regret);
  }
  fmt::print("\n");
}

void print_summary(const ConvResult& result) {
  fmt::print("\nRegret, as a geometric mean\n{:<10}{:>7}", "family", "layers");
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    fmt::print("{:>13}", title_of(chooser));
  }
  fmt::print("\n");
  std::map<std::string, ConvResult> families;
  for (const ConvLayer& layer : result.layers) families[layer.name].layers.push_back(layer);
  for (const auto& [family, part] : families) print_regrets(family, part);
  print_regrets("all", result);
}

void judge_cost_model(const Settings& settings) {
  const Target target =
      target_of({.threads = settings.threads, .isa = kIsaNames.parse(settings.isa)});
  if (!settings.csv.empty()) require_writable(settings.csv);
  ConvResult result{.scheme = kKernelSchemes.parse(settings.precision),
                    .hints = ConvolutionPerformanceHints::measure(target)};
  fmt::print("{}, {}, {} threads: {:.1f} GB/s, {:.0f} GOPS\n", cpu_name(), settings.isa,
             target.threads, result.hints->memory_bandwidth, result.hints->compute_throughput);
  LayerDrawer drawer(settings.seed);
  ConvolutionTuner tuner(target, *result.hints);
  with_threads(target.threads, [&] {
    while (std::ssize(result.layers) < settings.layers) {
      ConvLayer& layer = result.layers.emplace_back(drawer.draw());
      make_picks(layer, result.scheme, target, *result.hints);
      TuningOptions options = settings.tuning;
      for (const auto& [chooser, pick] : layer.picks) options.required.push_back(pick.method);
      layer.tuning = tuner.tune(layer.geometry, result.scheme, options);
      price_picks(layer, result.scheme, target, *result.hints);
      fmt::print("{:<58}{:>8.3f} ms  {:<14} predicted {:<14}{:>5.2f}\n",
                 describe_layer(layer.geometry), layer.chosen()->time.median_ms,
                 describe_method(layer.chosen()->method),
                 describe_method(layer.picks.at(ConvChooser::CostModel).method),
                 layer.regret(ConvChooser::CostModel));
      std::fflush(stdout);
    }
  });
  print_summary(result);
  if (!settings.csv.empty()) write_file(settings.csv, csv_of(work_table(result, target)));
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    assay::Settings settings;
    // The model under test must not choose its own rivals.
    settings.tuning.tile_margin = HUGE_VAL;
    CLI::App app("Judges the convolution cost model on random layers.");
    app.option_defaults()->always_capture_default();
    app.add_option("--layers", settings.layers, "How many")->check(CLI::PositiveNumber);
    app.add_option("--seed", settings.seed, "Fit on one, and judge on another");
    app.add_option("--threads", settings.threads, "0 means all cores");
    app.add_option("--isa", settings.isa, assay::kIsaNames.list());
    app.add_option("--precision", settings.precision, assay::kKernelSchemes.list());
    app.add_option("--layer-ms", settings.tuning.budget_ms, "The time spent timing each layer");
    app.add_option("--tile-margin", settings.tuning.tile_margin,
                   "Skip tile sizes predicted to be this many times slower than the best");
    app.add_option("--csv", settings.csv, "Write each timed method's work and time here");
    CLI11_PARSE(app, argc, argv);
    assay::judge_cost_model(settings);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

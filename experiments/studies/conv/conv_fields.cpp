#include <array>

#include "assay/tuning/layer_sizes.h"
#include "experiments/studies/conv/conv_study.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

constexpr int kMostSavedThreads = 1 << 16;

// Each is written as a list of depth, height and width.
constexpr auto kAxisFields = std::to_array<std::pair<const char*, int64_t WindowAxis::*>>(
    {{"input", &WindowAxis::input},
     {"output", &WindowAxis::output},
     {"kernel", &WindowAxis::kernel},
     {"stride", &WindowAxis::stride},
     {"dilation", &WindowAxis::dilation},
     {"pad_begin", &WindowAxis::pad_begin},
     {"pad_end", &WindowAxis::pad_end}});

void algorithm_field(Fields& f, std::string_view name, ConvolutionAlgorithm& algorithm,
                     std::string_view help) {
  f.add(name, algorithm, help);
  f.require([&] { return algorithm != ConvolutionAlgorithm::Auto; }, "an algorithm is \"auto\"");
}

void tile_field(Fields& f, std::string_view name, TileSize& tile) {
  using Sides = std::optional<std::array<int64_t, 2>>;
  f.converted(
      name, [&] { return tile == TileSize{} ? Sides() : Sides({tile.height, tile.width}); },
      [&](const Sides& sides) {
        tile = sides ? TileSize{sides->front(), sides->back()} : TileSize{};
      },
      "A tile's height and width, in outputs");
}

void hints_fields(Fields& f, ConvolutionPerformanceHints& hints) {
  algorithm_field(f, "small_kernel_algorithm", hints.small_kernel_algorithm,
                  "For kernels below the FFT threshold");
  algorithm_field(f, "large_kernel_algorithm", hints.large_kernel_algorithm, "For the others");
  f.add("fft_threshold", hints.fft_threshold, "The least kernel side that counts as large");
  f.add("winograd_threshold", hints.winograd_threshold, "The greatest kernel side for Winograd");
  tile_field(f, "tile_size", hints.tile_size);
  f.add("memory_bandwidth", hints.memory_bandwidth, "In GB/s");
  f.add("compute_throughput", hints.compute_throughput, "In GOPS");
  if (f.reading()) located_at("the result is damaged", [&] { hints.validate(); });
}

void geometry_fields(Fields& f, ConvolutionGeometry& geometry) {
  f.add("batch", geometry.batch, "Images in one run");
  f.add("in_channels", geometry.in_channels, "Of all groups");
  f.add("out_channels", geometry.out_channels, "Of all groups");
  f.add("groups", geometry.groups, "1 for a dense layer");
  f.add("transposed", geometry.transposed, "Whether it is a ConvTranspose");
  for (const auto& [name, member] : kAxisFields) {
    const std::array axes{&(geometry.depth.*member), &(geometry.window.height.*member),
                          &(geometry.window.width.*member)};
    f.converted(
        name, [&] { return std::array{*axes[0], *axes[1], *axes[2]}; },
        [&](const auto& sizes) { std::tie(*axes[0], *axes[1], *axes[2]) = std::tuple_cat(sizes); },
        "By depth, height and width");
  }
  if (f.reading()) located_at("the result is damaged", [&] { require_tunable(geometry); });
}

// A trial as it is stored: each algorithm's best, with those at other tile sizes under it.
struct StoredTrial {
  MethodTrial trial{};
  double predicted_ms = 0;
  double gflops = 0;
  double roofline_share = 0;
  std::vector<StoredTrial> other_tiles{};
};

void trial_fields(Fields& f, StoredTrial& stored) {
  MethodTrial& trial = stored.trial;
  algorithm_field(f, "algorithm", trial.method.algorithm, "Its name");
  tile_field(f, "tile", trial.method.tile);
  f.add("time_ms", trial.time.median_ms, "The median");
  f.add("noise_ms", trial.time.noise_ms, "Its standard error");
  f.add("predicted_ms", stored.predicted_ms, "The cost model's estimate", NullIsInfinite);
  f.derived("gflops", [&] { return stored.gflops; }, "The plain sum's operations over its time");
  f.derived(
      "roofline_share", [&] { return stored.roofline_share; }, "That over the roofline's limit");
  f.add("scratch_bytes", trial.scratch_bytes, "Of working memory");
  f.add("weight_bytes", trial.weight_bytes, "Of its packed weights");
  f.add("error", trial.error, "Relative L2, against the plain sum in double precision",
        NullIsInfinite);
  f.add("rejected", trial.rejected, "Whether that is too high for it to be chosen");
  f.require([&] { return trial.time.median_ms > 0; }, "a time is not positive");
}

void candidates_field(Fields& f, const ConvResult& result, ConvLayer& layer) {
  std::vector<StoredTrial> candidates;
  const auto stored = [&](const MethodTrial& trial) {
    return StoredTrial{trial, layer.predicted_ms_of(trial), layer.gflops(trial),
                       result.roofline_share(layer, trial)};
  };
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    const MethodTrial* best = layer.tuning.best(algorithm);
    if (best == nullptr) continue;
    std::vector<StoredTrial>& others = candidates.emplace_back(stored(*best)).other_tiles;
    for (const MethodTrial& trial : layer.tuning.trials) {
      if (trial.method.algorithm == algorithm && &trial != best) others.push_back(stored(trial));
    }
  }
  f.add("candidates", candidates, "Each algorithm that applies, at its best tile size", Required,
        [](Fields& g, StoredTrial& best) {
          trial_fields(g, best);
          g.add("other_tiles", best.other_tiles, "The same at the other sizes", Required,
                trial_fields);
        });
  if (!f.reading()) return;
  for (StoredTrial& best : candidates) {
    best.other_tiles.insert(best.other_tiles.begin(), {best.trial, best.predicted_ms});
    for (const StoredTrial& each : best.other_tiles) {
      layer.tuning.trials.push_back(each.trial);
      layer.predicted_ms.push_back(each.predicted_ms);
    }
  }
}

// A field for each chooser, whose `help` has a {} for its title.
template <class Get>
void chooser_fields(Fields& f, const Get& get, fmt::format_string<std::string_view> help) {
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    f.derived(name, std::bind_front(get, chooser), fmt::format(help, title_of(chooser)));
  }
}

void pick_fields(Fields& f, ConvLayer& layer) {
  ConvolutionMethod chosen = f.writing() ? layer.chosen()->method : ConvolutionMethod();
  f.add("chosen", chosen.algorithm, "The fastest that is accurate enough");
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    algorithm_field(f, name, layer.picks[chooser].method.algorithm,
                    fmt::format("What the {} picks", title_of(chooser)));
  }
  f.group("tile", "Of each of those", [&](Fields& g) {
    tile_field(g, "chosen", chosen.tile);
    for (const auto& [chooser, name] : kConvChooserNames.entries)
      tile_field(g, name, layer.picks[chooser].method.tile);
  });
  if (!f.reading()) {
    return f.group("regret", "A pick's time over the chosen method's", [&](Fields& g) {
      chooser_fields(g, [&](ConvChooser chooser) { return layer.regret(chooser); }, "Of the {}");
    });
  }
  for (auto& [chooser, pick] : layer.picks) {
    const MethodTrial* trial = layer.tuning.find(pick.method);
    require_intact(trial != nullptr, "a pick is not among its layer's candidates");
    pick.time_ms = trial->time.median_ms;
  }
}

void layer_fields(Fields& f, const ConvResult& result, ConvLayer& layer) {
  f.add("name", layer.name, "As in the file");
  f.add("id", layer.id, "Of its node, in a model");
  f.derived("description", [&] { return describe_layer(layer.geometry); }, "Its sizes, for people");
  f.add("geometry", layer.geometry, "Its sizes", Required, geometry_fields);
  f.derived("macs", [&] { return layer.geometry.macs(); }, "Multiply-accumulates in one run");
  f.derived(
      "intensity", [&] { return result.intensity(layer); },
      "Operations for each byte that must move");
  f.add("recorded", layer.recorded, "Whether an earlier run timed it");
  f.add("evicted_bytes", layer.tuning.evicted_bytes,
        "Read between its runs, to empty the caches as a model would");
  candidates_field(f, result, layer);
  pick_fields(f, layer);
  std::vector<std::pair<ConvolutionAlgorithm, std::string>> absent(layer.obstacles.begin(),
                                                                   layer.obstacles.end());
  f.add("not_applicable", absent, "The other algorithms", Required, [](Fields& g, auto& obstacle) {
    algorithm_field(g, "algorithm", obstacle.first, "Its name");
    g.add("reason", obstacle.second, "Why it cannot run this layer");
  });
  if (f.reading()) layer.obstacles = {absent.begin(), absent.end()};
}

}  // namespace

void fields(OptionList& list, ConvOptions& options) {
  list.input("file", options.input, "LAYERS.csv|MODEL.onnx", "A layer list, or a model")
      .positional();
  list.add("precision", options.scheme, "The arithmetic in which the layers are timed")
      .set_by([&](const std::string& name) { options.scheme = kKernelSchemes.parse(name); })
      .one_of(names_in(kKernelSchemes))
      .recorded();
  add_shape_option(list, options.shapes);
  list.add("retune", options.retune, "Measure again, and replace the records");
  list.add(
          "map", "Also map the winner over kernel size and channels, for such layers",
          [&options](const std::string& kind) {
            options.map = WinnerMap{kWinnerMapKindNames.parse(kind)};
          },
          [&options] { return options.map ? OptionList::words_of(options.map->kind) : Words(); })
      .one_of(names_in(kWinnerMapKindNames));
}

void fields(Fields& f, ConvResult& result) {
  const auto layer = [&](Fields& g, ConvLayer& each) { layer_fields(g, result, each); };
  header_fields(f, "conv", result.provenance);
  f.add("precision", result.scheme, "In which the layers were timed");
  f.derived("finding", [&] { return conv_finding(result); }, "The answer, in a few sentences");
  f.add("notes", result.notes, "What was assumed or left out");
  f.add("hints", result.hints, "Measured on this machine", Required, hints_fields);
  f.require([&] { return result.hints.has_value(); }, "it has no hints");
  f.add("hints_recorded", result.hints_recorded, "Whether an earlier run measured them");
  if (!f.reading()) {
    f.group("total_ms", "The time of all layers", [&](Fields& g) {
      g.derived("chosen", [&] { return result.total_ms(); }, "With the chosen methods");
      chooser_fields(
          g, [&](ConvChooser chooser) { return result.standing(chooser).total_ms; }, "With the {}");
    });
    f.group("regret", "The geometric mean over the layers", [&](Fields& g) {
      chooser_fields(
          g, [&](ConvChooser chooser) { return result.standing(chooser).regret; }, "Of the {}");
    });
  }
  f.add("layers", result.layers, "Those of the file", Required, layer);
  f.add("map", result.map, "Only with `--map`", LeftOutIfEmpty, [&](Fields& g, WinnerMap& map) {
    g.add("kind", map.kind, "As `--map` has it");
    g.add("kernel_sides", map.kernel_sides, "Its columns");
    g.add("channels", map.channels, "Its rows");
    g.add("image_side", map.image_side, "Of every layer's input");
    g.add("cells", map.cells, "Row by row", Required, layer);
    g.require(
        [&] {
          return !map.cells.empty() &&
                 map.cells.size() == map.kernel_sides.size() * map.channels.size();
        },
        "the map's cells do not match its axes");
  });
  if (!f.reading()) return;
  const int threads = result.provenance.threads;
  require_intact(threads >= 1 && threads <= kMostSavedThreads,
                 "its number of threads is impossible");
  require_intact(!result.layers.empty(), "it has no layers");
  kKernelSchemes.parse(name_of(result.scheme));
  result.finished = true;
}

}  // namespace assay

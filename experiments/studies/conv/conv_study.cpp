#include "experiments/studies/conv/conv_study.h"

#include <set>

#include "assay/tuning/layer_sizes.h"
#include "assay/tuning/tuner.h"
#include "assay/tuning/tuning_store.h"

namespace assay {
namespace {

// Measuring the hints takes about as long as tuning this many layers.
constexpr double kLayersLikeTheHints = 12;
// A map has many cells, and needs only the winner of each.
constexpr double kMapCellBudgetMs = 80;
// More than the noise of timing explains.
constexpr double kPastThePeak = 1.2;

void note_disturbed_layers(ConvResult& result) {
  std::vector<std::string> names;
  const auto gather = [&](const std::vector<ConvLayer>& layers) {
    for (const ConvLayer& layer : layers) {
      if (layer.tuning.disturbed) names.push_back(layer.name);
    }
  };
  gather(result.layers);
  if (result.map) gather(result.map->cells);
  if (names.empty()) return;
  result.notes.push_back(fmt::format(
      "Other work held up every run of {:?}{}, so those times are not recorded. The next run "
      "measures them again.",
      names.front(), names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : ""));
}

// The plain sum cannot beat the machine's peak. If it seems to, other work may have held up the
// measurement of that peak, and the record would spoil every later prediction.
bool passes_the_peak(const ConvResult& result) {
  return !is_quantized(result.scheme) &&
         std::ranges::any_of(result.layers, [&](const ConvLayer& layer) {
           const MethodTrial* direct = layer.tuning.best(ConvolutionAlgorithm::Direct);
           return direct != nullptr &&
                  layer.gflops(*direct) > kPastThePeak * result.hints->compute_throughput;
         });
}

WinnerMap with_cells(WinnerMap map) {
  for (const int64_t channels : map.channels) {
    for (const int64_t side : map.kernel_sides) {
      const ConvolutionGeometry geometry = square_layer(
          side, channels, map.image_side, map.kind == WinnerMapKind::Depthwise ? channels : 1);
      map.cells.push_back({describe_layer(geometry), geometry});
    }
  }
  return map;
}

// Gives layers their timings: from a record where one will do, and else by tuning.
class LayerTimer {
 public:
  LayerTimer(const Target& target, const ConvResult& result, TuningStore& store,
             std::map<std::string, LayerTuning> records)
      : target_(target),
        scheme_(result.scheme),
        hints_(*result.hints),
        tuner_(target, hints_),
        store_(store),
        records_(std::move(records)) {}

  void predict(ConvLayer& layer) const {
    make_picks(layer, scheme_, target_, hints_);
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      std::string obstacle = convolution_obstacle(layer.geometry, scheme_, algorithm);
      if (!obstacle.empty()) layer.obstacles[algorithm] = std::move(obstacle);
    }
  }

  // Returns whether anything had to be measured.
  bool time(ConvLayer& layer, TuningOptions options, const Monitor& monitor) {
    for (const auto& [chooser, pick] : layer.picks) options.required.push_back(pick.method);
    const std::string key = layer_key(layer.geometry, scheme_);
    LayerTuning& record = records_[key];
    const bool measures = !tuner_.can_reuse(record, layer.geometry, scheme_, options);
    if (measures) {
      record = tuner_.tune(layer.geometry, scheme_, options, monitor);
      store_.save(key, record);
      measured_.insert(key);
    }
    layer.tuning = record;
    layer.recorded = !measured_.contains(key);
    price_picks(layer, scheme_, target_, hints_);
    return measures;
  }

 private:
  Target target_;
  Scheme scheme_;
  ConvolutionPerformanceHints hints_;
  ConvolutionTuner tuner_;
  TuningStore& store_;
  std::map<std::string, LayerTuning> records_;
  std::set<std::string> measured_;
};

}  // namespace

ConvResult run_conv(const ConvOptions& options, const Monitor& monitor,
                    const std::function<void(const ConvResult&)>& on_update) {
  ConvResult result{provenance_with(options), options.scheme};
  const auto publish = [&] {
    if (on_update) on_update(result);
  };
  monitor.report("Reading", 0);
  const int64_t model_bytes = read_conv_layers(options, result);
  if (options.map) result.map = with_cells(*options.map);
  std::vector<ConvLayer> no_cells;
  std::vector<ConvLayer>& cells = result.map ? result.map->cells : no_cells;
  publish();

  const Target target = target_of(options.run);
  TuningStore store(target);
  TuningRecords records = options.retune ? TuningRecords{} : store.load();
  double done = records.hints ? 0 : kLayersLikeTheHints;
  const double total = done + static_cast<double>(result.layers.size() + cells.size());
  result.hints_recorded = records.hints.has_value();
  if (!records.hints) {
    records.hints = ConvolutionPerformanceHints::measure(target, monitor.part(0, done / total));
    store.save(*records.hints);
  }
  result.hints = records.hints;

  LayerTimer timer(target, result, store, std::move(records.layers));
  for (ConvLayer& layer : result.layers) timer.predict(layer);
  for (ConvLayer& cell : cells) timer.predict(cell);
  publish();
  const auto time_all = [&](std::vector<ConvLayer>& layers, const char* stage,
                            const TuningOptions& tuning) {
    for (ConvLayer& layer : layers) {
      monitor.report(stage, done++ / total);
      if (timer.time(layer, tuning, monitor)) publish();
    }
  };
  with_threads(target.threads, [&] {
    time_all(result.layers, "Timing the layers",
             {.other_bytes = model_bytes, .seed = options.run.seed});
    time_all(cells, "Mapping the winner",
             {.budget_ms = kMapCellBudgetMs, .seed = options.run.seed});
  });
  if (passes_the_peak(result)) {
    const auto hints = ConvolutionPerformanceHints::measure(target, monitor.part(1, 1));
    if (hints.compute_throughput > result.hints->compute_throughput) {
      store.save(hints);
      result = with_hints(std::move(result), hints);
      result.hints_recorded = false;
    }
  }
  if (!store.problem().empty()) {
    result.notes.push_back(fmt::format("The timings were not recorded: {}.", store.problem()));
  }
  note_disturbed_layers(result);
  result.finished = true;
  publish();
  return result;
}

Study define_conv() {
  return make_study<ConvOptions>(
      {"conv", "Time each convolution algorithm on a list of layers, or on a model's",
       "model.onnx --report layers.pdf"},
      [](const auto& options, const Monitor& monitor) { return run_conv(options, monitor); });
}

}  // namespace assay

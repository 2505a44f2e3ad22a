#include "experiments/studies/precision/precision_study.h"

#include <algorithm>

#include "assay/precision/precision_selector.h"
#include "assay/skeleton/summarize.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

std::map<std::string, std::string> describe_options(const PrecisionOptions& options) {
  std::map<std::string, std::string> flags{
      {"max-loss", fmt::format("{}", options.criteria.max_accuracy_loss)},
      {"min-speedup", fmt::format("{}", options.criteria.min_speedup)},
      {"metric", std::string(kLossMetricNames.name(options.metric))},
      {"cost", std::string(kCostMeasureNames.name(options.cost))}};
  const auto append = [&](const char* flag, const char* separator, std::string_view item) {
    std::string& list = flags[flag];
    list.append(list.empty() ? "" : separator).append(item);
  };
  for (const Scheme scheme : options.schemes) append("schemes", ",", kSchemeNames.name(scheme));
  for (const SchemePin& pin : options.pins) {
    append("pin", " ", fmt::format("{}={}", pin.pattern, kSchemeNames.name(pin.scheme)));
  }
  if (!options.shapes.empty()) flags["shape"] = format_shapes(options.shapes);
  return flags;
}

AutomaticPrecisionSelector selector_for(const PrecisionOptions& options) {
  AutomaticPrecisionSelector selector(options.criteria);
  selector.pins = options.pins;
  for (auto& [scheme, priority] : selector.strategy.priorities) {
    if (!options.schemes.empty() && std::ranges::count(options.schemes, scheme) == 0) priority = 0;
  }
  return selector;
}

Samples samples_for(const PrecisionOptions& options, const Graph& graph, PrecisionResult& result,
                    const Monitor& monitor) {
  if (!options.samples.empty()) {
    Samples samples =
        load_samples(graph, options.samples, options.images, result.provenance, monitor);
    result.graph.notes = samples.notes;
    return samples;
  }
  return located_at(options.model.string(), [&] {
    const AssumedLayouts assumed = assume_layouts(graph, options.shapes);
    result.graph.notes = assumed.notes;
    return synthetic_samples(assumed.require_all(), kSyntheticSampleCount, options.run.seed);
  });
}

}  // namespace

PrecisionResult run_precision(const PrecisionOptions& options, const Monitor& monitor,
                              const std::function<void(const PrecisionResult&)>& on_update) {
  PrecisionResult result{
      provenance_of(options.run), options.criteria, options.metric, options.cost, {}, {}};
  result.provenance.options = describe_options(options);
  const auto publish = [&] {
    if (on_update) on_update(result);
  };
  monitor.report("Reading", 0);
  const Graph graph = load_runnable_model(options.model, result.provenance);
  Samples samples = samples_for(options, graph, result, monitor.part(0, 0.02));

  const std::vector<Layout> layouts = samples.items.front().layouts;
  const auto differs = [&](const Sample& sample) { return sample.layouts != layouts; };
  if (std::ranges::any_of(samples.items, differs)) {
    result.graph.notes.emplace_back(
        "The samples differ in shape: shapes and costs are the first's.");
  }
  result.graph = summarize(graph, {{layouts.begin(), layouts.end()}, result.graph.notes});
  for (const NodeSummary& node : result.graph.nodes) {
    if (node.problem.empty()) continue;
    refuse("{}: node \"{}\" ({}): {}", options.model.string(), node.name, node.op, node.problem);
  }
  const AutomaticPrecisionSelector selector = selector_for(options);
  selector.validate(result.graph);
  publish();

  // A plan by bitops must not depend on any timing, and so not on a record of one.
  const Target target =
      options.cost == CostMeasure::Time ? tuned_target_of(options.run) : target_of(options.run);
  const AnalysisOptions measuring{options.metric, options.cost, target, options.run.seed};
  with_threads(measuring.target.threads, [&] {
    PrecisionAnalysis analysis(graph, std::move(samples), measuring, monitor.part(0.02, 0.55));
    result.report = selector.select(analysis, monitor.part(0.55, 1), [&](const PlanPoint& point) {
      result.report.front.push_back(point);
      publish();
    });
  });
  result.finished = true;
  publish();
  return result;
}

}  // namespace assay

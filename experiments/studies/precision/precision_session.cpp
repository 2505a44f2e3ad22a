#include "experiments/studies/precision/precision_session.h"

#include <algorithm>

#include "assay/precision/precision_selector.h"
#include "assay/skeleton/summarize.h"
#include "experiments/studies/precision/command_timer.h"
#include "experiments/studies/precision/precision_inputs.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

AutomaticPrecisionSelector selector_for(const PrecisionOptions& options, const Graph& graph) {
  auto selector = AutomaticPrecisionSelector::with_strategy(options.criteria, options.strategy);
  selector.pins = options.pins;
  selector.operation_profiles = options.profiles;
  selector.output_budgets = options.output_budgets;
  for (auto& [scheme, priority] : selector.strategy.priorities) {
    if (!options.schemes.empty() && std::ranges::count(options.schemes, scheme) == 0) priority = 0;
  }
  if (!options.measure_with.empty()) {
    selector.outside_timer = [&](std::span<const Plan> plans, const Monitor& monitor) {
      return time_with_command(options.measure_with, graph, plans, monitor);
    };
  }
  return selector;
}

GraphSummary summary_for(const PrecisionOptions& options, const Graph& graph,
                         const Samples& samples) {
  const std::vector<Layout>& layouts = first_full_sample(samples.items).layouts;
  std::vector<std::string> notes = samples.notes;
  if (std::ranges::any_of(samples.items,
                          [&](const Sample& one) { return one.layouts != layouts; })) {
    notes.emplace_back("The samples differ in shape: shapes and costs are the first's.");
  }
  GraphSummary summary = summarize(graph, {{layouts.begin(), layouts.end()}, notes});
  for (const NodeSummary& node : summary.nodes) {
    if (node.problem.empty()) continue;
    refuse("{}: node \"{}\" ({}): {}", options.model.string(), node.name, node.op, node.problem);
  }
  return summary;
}

}  // namespace

struct PrecisionSession::Parts {
  PrecisionResult unfinished(const PrecisionOptions& asked) const {
    PrecisionResult result{provenance, asked.criteria, options.metric, options.cost, summary, {}};
    result.provenance.options.merge(describe_options(asked));
    return result;
  }

  PrecisionOptions options;
  Provenance provenance;  // With only the flags that reading the samples recorded.
  Graph graph{};
  GraphSummary summary{};
  std::unique_ptr<PrecisionAnalysis> analysis{};
};

PrecisionSession::PrecisionSession(const PrecisionOptions& options, const Monitor& monitor,
                                   const PrecisionWatcher& on_update)
    : parts_(std::make_unique<Parts>(options, provenance_of(options.run))) {
  monitor.report("Reading", 0);
  if (!options.measure_with.empty()) require_timer_command(options.measure_with);
  Parts& parts = *parts_;
  parts.graph = load_runnable_model(options.model, parts.provenance);
  Samples samples = samples_for(options, parts.graph, parts.provenance, monitor.part(0, 0.03));
  parts.summary = summary_for(options, parts.graph, samples);
  selector_for(options, parts.graph).validate(parts.summary);
  if (on_update) on_update(parts.unfinished(options));

  // A plan by bitops must not depend on any timing, and so not on a record of one.
  const Target target =
      options.cost == CostMeasure::Time ? tuned_target_of(options.run) : target_of(options.run);
  const AnalysisOptions measuring{options.metric, options.cost, target, options.run.seed,
                                  options.weight_bits};
  with_threads(target.threads, [&] {
    parts.analysis = std::make_unique<PrecisionAnalysis>(parts.graph, std::move(samples), measuring,
                                                         monitor.part(0.03, 1));
  });
}

PrecisionSession::~PrecisionSession() = default;

bool PrecisionSession::serves(const PrecisionOptions& options) const {
  const auto analysed = [](const PrecisionOptions& of) {
    return std::tie(of.model, of.samples, of.shapes, of.metric, of.cost, of.weight_bits,
                    of.run.seed, of.run.threads, of.run.isa, of.images.mean, of.images.std,
                    of.images.bgr);
  };
  return analysed(options) == analysed(parts_->options);
}

PrecisionResult PrecisionSession::select(const PrecisionOptions& options, const Monitor& monitor,
                                         const PrecisionWatcher& on_update) {
  if (!serves(options)) throw Error("these options need an analysis of their own");
  PrecisionResult result = parts_->unfinished(options);
  const auto add_point = [&](const PlanPoint& point) {
    result.report.front.push_back(point);
    if (on_update) on_update(result);
  };
  with_threads(parts_->analysis->options().target.threads, [&] {
    result.report =
        selector_for(options, parts_->graph).select(*parts_->analysis, monitor, add_point);
  });
  result.finished = true;
  if (on_update) on_update(result);
  return result;
}

}  // namespace assay

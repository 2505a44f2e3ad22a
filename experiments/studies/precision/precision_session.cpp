#include "experiments/studies/precision/precision_session.h"

#include <algorithm>

#include "assay/precision/precision_selector.h"
#include "assay/runtimes/runtime.h"
#include "assay/tuning/tuning_store.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/routes.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

AutomaticPrecisionSelector selector_for(const PrecisionOptions& options) {
  auto selector = AutomaticPrecisionSelector::with_strategy(options.criteria, options.strategy);
  selector.pins = options.pins;
  selector.pick = options.pick;
  selector.max_bytes = options.max_bytes;
  selector.operation_profiles = options.profiles;
  selector.output_budgets = options.output_budgets;
  for (auto& [scheme, priority] : selector.strategy.priorities) {
    if (!options.schemes.empty() && std::ranges::count(options.schemes, scheme) == 0) priority = 0;
  }
  selector.is_exported =
      !options.export_path.empty() || runtime_of(options) != RuntimeIdentity().name;
  return selector;
}

// A timing command is there to decide.
CostMeasure cost_of(const PrecisionOptions& options) {
  if (options.max_bytes && (options.cost != CostMeasure::Size || !options.measure_with.empty()))
    refuse("--max-size goes only with --cost size, and not with --measure-with");
  return options.measure_with.empty() ? options.cost : CostMeasure::Time;
}

// Null where nothing is timed.
std::shared_ptr<Runtime> runtime_for(const PrecisionOptions& options, const Monitor& monitor) {
  RuntimeOptions wanted = options.runtime;
  wanted.name = runtime_of(options);
  if (!(wanted.worker_timeout_s > 0)) refuse("--worker-timeout must be more than 0");
  const bool has_worker = wanted.name != RuntimeIdentity().name && options.measure_with.empty();
  if (!has_worker && !(wanted.worker.empty() && wanted.provider.empty())) {
    refuse("--worker and --provider cannot go with {}",
           options.measure_with.empty() ? "--runtime assay, which needs no worker"
                                        : "--measure-with, which takes the worker's place");
  }
  if (!options.measure_with.empty()) return make_command_runtime(options.measure_with, wanted.name);
  if (options.cost == CostMeasure::Bitops) return nullptr;
  try {
    return open_runtime(wanted, options.run.threads, monitor);
  } catch (const InputError&) {
    // A plan by size needs no runtime, and is only tested and timed in one that is there.
    if (options.cost == CostMeasure::Size && wanted.worker.empty() && wanted.provider.empty())
      return nullptr;
    throw;
  }
}

GraphSummary summary_for(const PrecisionOptions& options, const Graph& graph,
                         const Samples& samples) {
  const Sample& shown = first_full_sample(samples.items);
  const std::vector<Layout>& layouts = shown.layouts;
  std::vector<std::string> notes = samples.notes;
  if (std::ranges::any_of(samples.items,
                          [&](const Sample& one) { return one.layouts != layouts; })) {
    notes.emplace_back(shown.is_typical
                           ? "The samples differ in length: shapes and costs are the median's."
                           : "The samples differ in shape: shapes and costs are the first's.");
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
    PrecisionResult result{provenance,       asked.criteria, options.metric,
                           cost_of(options), summary,        {}};
    if (analysis) result.metric = analysis->options().metric;
    result.report.runtime = runtime;
    result.pictures = pictures;
    result.provenance.options = provenance_with(asked).options;
    return result;
  }

  bool take_step() {
    if (steps == options.until) return false;
    if (steering != nullptr && !steering->wait_for_step(steps, watching, [](const Change&) {})) {
      options.until = steps;
      return false;
    }
    ++steps;
    return true;
  }

  PrecisionOptions options;
  Provenance provenance;  // With the inputs, and no options.
  RuntimeIdentity runtime{};
  Graph graph{};
  GraphSummary summary{};
  std::vector<SamplePicture> pictures{};
  std::unique_ptr<PrecisionAnalysis> analysis{};
  std::map<NodeId, PrecisionRecommendation> layers{};  // As they were measured.
  int64_t steps = 0;
  Steering* steering = nullptr;
  Monitor watching{};  // Of the call that is running.
};

PrecisionSession::PrecisionSession(const PrecisionOptions& options, const Monitor& monitor,
                                   const PrecisionWatcher& on_update, Steering* steering)
    : parts_(std::make_unique<Parts>(options, provenance_of(options.run))) {
  monitor.report("Reading", 0);
  Parts& parts = *parts_;
  parts.steering = steering;
  parts.watching = monitor;
  parts.graph = model_for(options, parts.provenance, monitor);
  const std::shared_ptr<Runtime> runtime = runtime_for(options, monitor);
  parts.runtime = runtime ? runtime->identity() : RuntimeIdentity{runtime_of(options)};
  Samples samples = samples_for(options, parts.graph, parts.provenance, monitor.part(0, 0.03));
  parts.summary = summary_for(options, parts.graph, samples);
  parts.pictures = samples.pictures;
  selector_for(options).validate(parts.summary);
  PrecisionResult growing = parts.unfinished(options);
  if (on_update) on_update(growing);

  // A plan by bitops must not depend on any timing, and so not on a record of one.
  const Target target =
      cost_of(options) == CostMeasure::Time ? tuned_target_of(options.run) : target_of(options.run);
  AnalysisOptions measuring{options.metric,     cost_of(options),    target,
                            options.run.seed,   options.weight_bits, runtime,
                            parts.runtime.name, options.custom_loss};
  measuring.on_node = [&](NodeId id, const PrecisionRecommendation& layer) {
    growing.report.nodes[id] = layer;
    if (on_update) on_update(growing);
  };
  if (const std::filesystem::path records = default_tuning_file(); !records.empty())
    measuring.evidence_folder = records.parent_path() / "evidence";
  measuring.evidence_key = options.runtime.worker;
  measuring.remeasures = options.remeasures;
  measuring.may_go_on = [&parts] { return parts.take_step(); };
  with_threads(target.threads, [&] {
    parts.analysis = std::make_unique<PrecisionAnalysis>(parts.graph, std::move(samples), measuring,
                                                         monitor.part(0.03, 1));
  });
  parts.layers = std::move(growing.report.nodes);
}

PrecisionSession::~PrecisionSession() = default;

bool PrecisionSession::serves(const PrecisionOptions& options) const {
  const auto analysed = [](const PrecisionOptions& of) {
    return std::tie(of.model, of.samples, of.shapes, of.metric, of.cost, of.weight_bits,
                    of.run.seed, of.run.threads, of.run.isa, of.images, of.measure_with,
                    of.runtime.provider, of.runtime.worker, of.runtime.worker_timeout_s,
                    of.custom_loss, of.until, of.sequences, of.remeasures);
  };
  return analysed(options) == analysed(parts_->options) &&
         runtime_of(options) == parts_->runtime.name;
}

std::optional<int64_t> PrecisionSession::until() const { return parts_->options.until; }

PrecisionResult PrecisionSession::select(const PrecisionOptions& options, const Monitor& monitor,
                                         const PrecisionWatcher& on_update) {
  PrecisionOptions asked = options;
  if (parts_->steering != nullptr) asked.until = until();
  if (!serves(asked)) throw Error("these options need an analysis of their own");
  PrecisionResult result = parts_->unfinished(asked);
  result.report.nodes = parts_->layers;
  parts_->steps = std::ssize(parts_->layers);
  parts_->watching = monitor;
  const auto let_go = [](Parts* parts) { parts->steering = nullptr; };
  const std::unique_ptr<Parts, decltype(let_go)> steered(parts_.get(), let_go);
  const auto add_point = [&](const PlanPoint& point) {
    result.report.front.push_back(point);
    if (on_update) on_update(result);
  };
  with_threads(parts_->analysis->options().target.threads, [&] {
    result.report = selector_for(options).select(*parts_->analysis, monitor, add_point);
  });
  asked.until = until();
  result.provenance.options = provenance_with(asked).options;
  result.finished = true;
  if (on_update) on_update(result);
  return result;
}

}  // namespace assay

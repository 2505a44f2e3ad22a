#include "experiments/studies/precision/precision_study.h"

#include "assay/core/parallel.h"
#include "assay/precision/precision_selector.h"
#include "assay/runtimes/delegation.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/skeleton/input_layouts.h"
#include "experiments/studies/precision/precision_session.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

std::string runtime_of(const PrecisionOptions& options) {
  const RuntimeOptions& runtime = options.runtime;
  if (!runtime.name.empty()) return std::string(dialect_of(runtime.name).runtime);
  const bool is_elsewhere = !options.export_path.empty() || !options.measure_with.empty() ||
                            !runtime.worker.empty() || !runtime.provider.empty();
  return is_elsewhere ? kUsualRuntime : RuntimeIdentity().name;
}

Graph model_for(const PrecisionOptions& options, Provenance& provenance, const Monitor& monitor) {
  return load_runnable_model(options.model, provenance, options.samples, options.images, [&] {
    RuntimeOptions host = options.runtime;
    host.name = runtime_of(options);
    // A plan that no worker times may be for a runtime that is not here.
    const bool is_timed_there = options.cost == CostMeasure::Time && options.measure_with.empty();
    if (!is_timed_there && host.name != RuntimeIdentity().name && host.worker.empty())
      host = {.name = kUsualRuntime, .worker_timeout_s = host.worker_timeout_s};
    return open_host(host, monitor);
  });
}

Samples samples_for(const PrecisionOptions& options, const Graph& graph, Provenance& provenance,
                    const Monitor& monitor) {
  if (!options.samples.empty()) {
    return load_samples(graph, options.samples, options.images, provenance, monitor,
                        options.sequences);
  }
  return located_at(options.model.string(), [&] {
    const AssumedLayouts assumed = assume_layouts(graph, options.shapes);
    Samples samples =
        synthetic_samples(assumed.require_all(), kSyntheticSampleCount, options.run.seed);
    samples.notes = assumed.notes;
    return samples;
  });
}

PrecisionResult run_precision(const PrecisionOptions& asked, const Monitor& monitor,
                              const PrecisionWatcher& on_update) {
  PrecisionOptions options = asked;
  // Assay's engine is no default for a model that could not be deployed on it.
  if (options.runtime.name.empty() && runtime_of(options) != kUsualRuntime &&
      has_placeholders(outline_onnx(options.model)))
    options.runtime.name = kUsualRuntime;
  const double chosen = options.export_path.empty() ? 1 : 0.92;
  PrecisionResult result = PrecisionSession(options, monitor.part(0, 0.55), on_update)
                               .select(options, monitor.part(0.55, chosen), on_update);
  if (!options.export_path.empty()) {
    result.exported = export_result(result, options, monitor.part(chosen, 1));
  }
  return result;
}

ExportedModel export_result(const PrecisionResult& result, const PrecisionOptions& options,
                            const Monitor& monitor) {
  if (!result.arrays_problem.empty()) throw InputError(result.arrays_problem);
  Provenance unused;
  const Graph graph = model_for(options, unused, monitor);
  if (graph.hash != result.report.plan.model_hash) {
    refuse("{}: the plan was made for another model", options.model.string());
  }
  require_inputs_of_plan(result.graph, graph);
  const Samples samples = samples_for(options, graph, unused, monitor.part(0, 0.1));
  const Target target = target_of(options.run);
  ExportedModel exported{options.export_path.string(), {}};
  with_threads(target.threads, [&] {
    exported.check = export_model(graph, result.report.plan, samples.items, options.export_path,
                                  target, monitor.part(0.1, 1));
  });
  return exported;
}

Study define_precision() {
  return make_study<PrecisionOptions>(
      {"precision", "Choose each node's precision by measurement",
       "model.onnx --samples samples.npz --export small.onnx --report plan.html"},
      [](const auto& options, const Monitor& monitor) { return run_precision(options, monitor); });
}

}  // namespace assay

#include "experiments/studies/precision/precision_study.h"

#include "assay/core/parallel.h"
#include "experiments/studies/precision/precision_inputs.h"
#include "experiments/studies/precision/precision_session.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

PrecisionResult run_precision(const PrecisionOptions& options, const Monitor& monitor,
                              const PrecisionWatcher& on_update) {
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
  const Graph graph = load_runnable_model(options.model, unused);
  if (graph.hash != result.report.plan.model_hash) {
    refuse("{}: the plan was made for another model", options.model.string());
  }
  const Samples samples = samples_for(options, graph, unused, monitor.part(0, 0.1));
  const Target target = target_of(options.run);
  ExportedModel exported{options.export_path.string(), {}};
  with_threads(target.threads, [&] {
    exported.check = export_model(graph, result.report.plan, samples.items, options.export_path,
                                  target, monitor.part(0.1, 1));
  });
  return exported;
}

}  // namespace assay

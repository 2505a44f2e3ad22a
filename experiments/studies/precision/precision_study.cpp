#include "experiments/studies/precision/precision_study.h"

#include <fmt/format.h>

#include "assay/core/parallel.h"
#include "assay/onnx/dialects/dialect.h"
#include "assay/precision/loss/loss_format.h"
#include "experiments/studies/byte_text.h"
#include "experiments/studies/precision/precision_inputs.h"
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

std::vector<std::string> describe_judging(const PlanVerdict& verdict) {
  std::map<std::string, std::vector<std::string>> outputs;
  for (const OutputVerdict& output : verdict.outputs) {
    if (!output.judged_by.empty()) outputs[output.judged_by].push_back('"' + output.name + '"');
  }
  std::vector<std::string> sentences;
  sentences.reserve(outputs.size());
  for (const auto& [how, names] : outputs)
    sentences.push_back(fmt::format("The loss of {} is {}.", fmt::join(names, " and of "), how));
  return sentences;
}

std::string describe_export(const PrecisionResult& result) {
  const auto& [path, check] = *result.exported;
  const PlanVerdict& verdict = result.report.verdict;
  const RuntimeIdentity& runtime = result.report.runtime;
  if (result.report.chosen.schemes.empty() && check.samples == 0) {
    return fmt::format("Wrote {} ({}): the original, unchanged, in one file.", path,
                       format_bytes(check.bytes));
  }
  std::string text = fmt::format("Wrote {} ({}", path, format_bytes(check.bytes));
  if (verdict.original_bytes) {
    text +=
        fmt::format(", {:.0f}% of the original", 100 * static_cast<double>(check.bytes) /
                                                     static_cast<double>(*verdict.original_bytes));
  }
  const bool is_timed = verdict.time && (runtime.name != RuntimeIdentity().name ||
                                         runtime.provider == kCommandProvider);
  text += is_timed ? fmt::format("). In {} it runs at {} the original's speed",
                                 describe_runtime(runtime),
                                 format_speedup(verdict.speedup, verdict.speedup_noise))
                   : "). No other runtime has timed it";
  if (!verdict.is_loss_known) return text + ". Its loss is not known.";
  if (is_timed && runtime.provider != kCommandProvider) {
    return text + fmt::format(", and loses {} on the {} samples.", format_loss(verdict.loss),
                              verdict.held_out_samples > 0 ? "held-out" : "search");
  }
  return text + fmt::format(
                    ". Read back and run in Assay on {} sample{}, it loses {} (L2) where the plan "
                    "loses {}.",
                    check.samples, check.samples == 1 ? "" : "s", format_loss(check.file_loss),
                    format_loss(check.plan_loss));
}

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
  const Graph graph = load_runnable_model(options.model, unused, options.samples, options.images);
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

}  // namespace assay

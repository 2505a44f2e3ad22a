#include "experiments/studies/precision/precision_inputs.h"

#include "assay/precision/precision_selector.h"
#include "assay/skeleton/input_layouts.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

std::map<std::string, std::string> describe_options(const PrecisionOptions& options) {
  std::map<std::string, std::string> flags{
      {"max-loss", fmt::format("{}", options.criteria.max_accuracy_loss)},
      {"min-speedup", fmt::format("{}", options.criteria.min_speedup)},
      {"metric", std::string(kLossMetricNames.name(options.metric))},
      {"cost", std::string(kCostMeasureNames.name(options.cost))},
      {"runtime", runtime_of(options)}};
  const auto append = [&](const char* flag, const char* separator, std::string_view item) {
    std::string& list = flags[flag];
    list.append(list.empty() ? "" : separator).append(item);
  };
  for (const Scheme scheme : options.schemes) append("schemes", ",", kSchemeNames.name(scheme));
  for (const SchemePin& pin : options.pins) {
    append("pin", " ", fmt::format("{}={}", pin.pattern, kSchemeNames.name(pin.scheme)));
  }
  for (const auto& [name, budget] : options.output_budgets) {
    append("output-budget", " ", fmt::format("{}={}", name, budget));
  }
  const PrecisionStrategy usual;
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    const auto given = options.strategy.priorities.find(scheme);
    const double priority = given == options.strategy.priorities.end() ? 0 : given->second;
    if (priority == usual.priorities.at(scheme)) continue;
    append("priority", ",", fmt::format("{}={}", name, priority));
  }
  const auto record = [&](const char* flag, const auto& value, const auto& unless) {
    if (value != unless) flags[flag] = fmt::format("{}", value);
  };
  record("performance-weight", options.strategy.performance_weight, usual.performance_weight);
  record("accuracy-weight", options.strategy.accuracy_weight, usual.accuracy_weight);
  record("weight-bits", options.weight_bits, PrecisionOptions().weight_bits);
  record("provider", options.runtime.provider, "");
  record("worker", options.runtime.worker, "");
  record("worker-timeout", options.runtime.worker_timeout_s, RuntimeOptions().worker_timeout_s);
  record("measure-with", options.measure_with, "");
  for (const auto& [op, profile] : options.profiles) {
    if (profile.quantization_sensitive) {
      append("sensitive", ",", op);
    } else {
      append("prefer", ",",
             fmt::format("{}={}", op, kSchemeNames.name(profile.recommended_scheme)));
    }
  }
  if (!options.shapes.empty()) flags["shape"] = format_shapes(options.shapes);
  return flags;
}

Samples samples_for(const PrecisionOptions& options, const Graph& graph, Provenance& provenance,
                    const Monitor& monitor) {
  if (!options.samples.empty()) {
    return load_samples(graph, options.samples, options.images, provenance, monitor);
  }
  return located_at(options.model.string(), [&] {
    const AssumedLayouts assumed = assume_layouts(graph, options.shapes);
    Samples samples =
        synthetic_samples(assumed.require_all(), kSyntheticSampleCount, options.run.seed);
    samples.notes = assumed.notes;
    return samples;
  });
}

}  // namespace assay

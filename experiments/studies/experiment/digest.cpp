#include "experiments/studies/experiment/digest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "experiments/studies/analyze/analyze_file.h"
#include "experiments/studies/cache/cache_file.h"
#include "experiments/studies/cache/cache_table.h"
#include "experiments/studies/conv/conv_file.h"
#include "experiments/studies/conv/conv_finding.h"
#include "experiments/studies/conv/conv_table.h"
#include "experiments/studies/graph_file.h"
#include "experiments/studies/json_fields.h"
#include "experiments/studies/model/infer_file.h"
#include "experiments/studies/optimize/optimize_file.h"
#include "experiments/studies/precision/precision_file.h"
#include "experiments/studies/precision/precision_table.h"

namespace assay {
namespace {

void add_measure(Digest& digest, std::string_view name, double value, std::string_view item = "") {
  digest.measures.push_back({std::string(item), std::string(name), value});
}

Digest inspect_digest(const Json& json) {
  const GraphSummary graph = read_graph_fields(json);
  Digest digest{.table = to_table(graph)};
  const std::optional<double> macs = total_macs(graph);
  if (macs) add_measure(digest, "macs", *macs);
  add_measure(digest, "nodes", graph.nodes.size());
  digest.finding = macs ? fmt::format("One run takes {} MACs.", format_figure(*macs))
                        : "Some shapes are unknown, and so are the MACs of a run.";
  digest.finding += graph.unsupported_ops.empty()
                        ? " Assay has all of the model's operators."
                        : fmt::format(" Assay lacks {}.", fmt::join(graph.unsupported_ops, ", "));
  return digest;
}

Digest infer_digest(const Json& json) {
  const InferResult result = infer_result_from_json(json);
  Digest digest{.table = to_table(result)};
  add_measure(digest, "median_ms", result.time.median_ms);
  add_measure(digest, "build_ms", result.cache.build_ms);
  digest.finding = fmt::format(
      "One sample takes {} ms ± {:.2g}, warm, as the median of {} runs. Compiling took {} ms.",
      format_figure(result.time.median_ms), result.time.noise_ms, result.runs,
      format_figure(result.cache.build_ms));
  return digest;
}

Digest precision_digest(const Json& json) {
  const PrecisionResult result = precision_result_from_json(json);
  const PlanVerdict& verdict = result.report.verdict;
  Digest digest{.finding = verdict.finding, .table = to_table(result)};
  add_measure(digest, result.cost == CostMeasure::Time ? "speedup" : "bitops_ratio",
              verdict.speedup);
  add_measure(digest, "loss", verdict.loss);
  add_measure(digest, "int8_mac_share", verdict.int8_mac_share);
  add_measure(digest, "meets_criteria", verdict.meets_criteria);
  add_measure(digest, "fixed_rule_loss", result.report.fixed_rule.loss);
  if (verdict.time) add_measure(digest, "time_ms", verdict.time->median_ms);
  // Times from another version of a runtime, or from a worker on another CPU, must not be pooled.
  const RuntimeIdentity& runtime = result.report.runtime;
  if (runtime.name != RuntimeIdentity().name && !runtime.version.empty())
    digest.provenance.cpu = describe_runtime(runtime);
  return digest;
}

Digest conv_digest(const Json& json) {
  const ConvResult result = conv_result_from_json(json);
  Digest digest{.finding = conv_finding(result), .table = to_table(result)};
  add_measure(digest, "total_ms", result.total_ms());
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    add_measure(digest, fmt::format("{}_regret", name), result.standing(chooser).regret);
  }
  for (const ConvLayer& layer : result.layers) {
    add_measure(digest, "time_ms", layer.chosen()->time.median_ms, layer.name);
    add_measure(digest, "fixed_rule_regret", layer.regret(ConvChooser::FixedRule), layer.name);
  }
  return digest;
}

Digest cache_digest(const Json& json) {
  const CacheResult result = cache_result_from_json(json);
  Digest digest{.finding = "No policy that evicts was tried.", .table = to_table(result)};
  if (const auto& advice = result.advice) {
    digest.finding = advice->reasoning;
    const auto add_rate = [&](const char* name, std::string_view policy) {
      const CacheRun* run = result.find_run(policy, advice->capacity);
      if (run != nullptr) add_measure(digest, name, run->hit_percent());
    };
    add_rate("recommended_hit_percent", advice->policy);
    add_rate("fixed_rule_hit_percent", kFixedRulePolicy);
    add_rate("oracle_hit_percent", kOraclePolicy);
    add_measure(digest, "capacity", advice->capacity);
  }
  if (const auto& buckets = result.buckets) {
    add_measure(digest, "bucket_hit_percent", buckets->hit_percent(buckets->learnt));
    add_measure(digest, "padding_percent", buckets->learnt.padding_percent);
  }
  for (const CacheRun& run : result.runs) {
    const std::string item =
        run.capacity == 0 ? run.policy : fmt::format("{} at {}", run.policy, run.capacity);
    add_measure(digest, "hit_percent", run.hit_percent(), item);
    add_measure(digest, "regret", run.regret(), item);
    if (run.skeletons) add_measure(digest, "build_ms", run.skeletons->build_ms, item);
  }
  return digest;
}

void add_run_measures(Digest& digest, const RunSummary& run, std::string_view item) {
  add_measure(digest, "passes", run.passes, item);
  add_measure(digest, "objective", run.objective, item);
  add_measure(digest, "time_ms", run.time_ms, item);
  add_measure(digest, "converged", run.converged(), item);
}

Digest optimize_digest(const Json& json) {
  const OptimizeResult result = optimize_result_from_json(json);
  const ProblemOutcome& last = result.problems.back();
  const auto& names = kOptimizationAlgorithmNames;
  Digest digest{.table = to_table(result)};
  if (result.problems.size() == 1) {
    const RunSummary& chosen = *std::ranges::find(last.runs, last.chosen, &RunSummary::algorithm);
    digest.finding =
        fmt::format("The chosen optimiser is {}. {}", title_of(last.chosen), chosen.finding);
    if (last.oracle) {
      digest.finding += fmt::format(" Of all {}, {} took the fewest passes.", last.runs.size(),
                                    title_of(*last.oracle));
    }
    add_run_measures(digest, chosen, "");
    for (const RunSummary& run : last.runs)
      add_run_measures(digest, run, names.name(run.algorithm));
  }
  if (!last.regret) return digest;
  add_measure(digest, "regret", last.regret->adaptive);
  add_measure(digest, "fixed_rule_regret", last.regret->fixed_rule);
  if (result.problems.size() == 1) return digest;
  add_measure(digest, "best_single_regret", last.regret->best_single);
  digest.finding = fmt::format(
      "Over {} problems, the selector's choices took {:.2f}× the passes of the best optimiser for "
      "each (geometric mean). The fixed rule's took {:.2f}×, and always using {}, the best single "
      "optimiser in hindsight, {:.2f}×.",
      result.problems.size(), last.regret->adaptive, last.regret->fixed_rule,
      title_of(last.regret->best_algorithm), last.regret->best_single);
  return digest;
}

Digest analyze_digest(const Json& json) {
  const AnalyzeResult result = analyze_result_from_json(json);
  Digest digest{.finding = "The file has no tensor to analyse.", .table = to_table(result)};
  const auto condition = [](const AnalyzedTensor& tensor) {
    const double number = tensor.analysis.characteristics.condition_number;
    return std::isnan(number) ? HUGE_VAL : number;
  };
  const auto worst = std::ranges::max_element(result.tensors, {}, condition);
  if (worst == result.tensors.end()) return digest;
  const TensorCharacteristics& of_worst = worst->analysis.characteristics;
  std::string verdict = "has the condition number " + format_condition(of_worst);
  if (std::isinf(of_worst.condition_number)) verdict = "is singular";
  if (std::isnan(of_worst.condition_number)) verdict = "has elements that are not finite";
  digest.finding = fmt::format(R"("{}" ({}, {} zero) {}.)", worst->name, format_shape(worst->shape),
                               MeasureStyle::of("sparsity").format(of_worst.sparsity), verdict);
  if (result.tensors.size() > 1) {
    digest.finding +=
        fmt::format(" None of the {} tensors is worse conditioned.", result.tensors.size());
  }
  add_measure(digest, "worst_condition_number", condition(*worst));
  add_measure(digest, "tensors", result.tensors.size());
  for (const AnalyzedTensor& tensor : result.tensors) {
    const TensorCharacteristics& found = tensor.analysis.characteristics;
    add_measure(digest, "condition_number", found.condition_number, tensor.name);
    add_measure(digest, "sparsity", found.sparsity, tensor.name);
    add_measure(digest, "size", found.size, tensor.name);
  }
  return digest;
}

}  // namespace

Digest digest_of(const Json& result) {
  const std::map<std::string, Digest (*)(const Json&)> readers{
      {"inspect", inspect_digest},   {"infer", infer_digest}, {"precision", precision_digest},
      {"conv", conv_digest},         {"cache", cache_digest}, {"analyze", analyze_digest},
      {"optimize", optimize_digest},
  };
  const auto study = result.at("study").get<std::string>();
  const auto reader = readers.find(study);
  if (reader == readers.end()) refuse(R"(this holds no study's result, but a "{}")", study);
  Digest digest;
  read_result_fields([&] { digest = reader->second(result); });
  const std::string timed_in = std::move(digest.provenance.cpu);
  digest.provenance = read_result_header(result, study);
  if (!timed_in.empty()) digest.provenance.cpu = timed_in;
  return digest;
}

}  // namespace assay

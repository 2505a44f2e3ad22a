#include "engine/onnx/dialects/dialect.h"
#include "experiments/studies/graph_fields.h"
#include "experiments/studies/precision/node_fields.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

void point_fields(Fields& f, PlanPoint& point) {
  f.add("loss", point.loss, "On the search samples", NullIsInfinite);
  if (f.reading()) point.least_budget = point.loss;
  f.add("least_budget", point.least_budget, "The upper bound on that loss",
        NullIsInfinite | MayBeMissing);
  f.add("speedup", point.speedup, "Over the untouched model; 0 if the runtime refused it",
        NullIsInfinite);
  f.add("speedup_noise", point.speedup_noise, "Its standard error, if it was timed",
        LeftOutIfEmpty);
  f.add("int8_mac_share", point.int8_mac_share, "The share of MACs in any 8-bit scheme");
  // This one lists the nodes of every 8-bit scheme, and the others' own lists then correct it.
  f.add("int8_nodes", point.int8_nodes, "The ids of the nodes in any 8-bit scheme");
  const auto assign = [&](Scheme scheme, const std::vector<NodeId>& ids) {
    for (const NodeId id : ids) point.schemes[id] = scheme;
  };
  if (f.reading()) assign(kFixedRuleScheme, point.int8_nodes);
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    if (scheme == kFixedRuleScheme || scheme == kOriginalScheme) continue;
    std::vector<NodeId> ids;
    for (const auto& [id, own] : point.schemes) {
      if (own == scheme) ids.push_back(id);
    }
    f.add(fmt::format("{}_nodes", name), ids, fmt::format("The ids of those in {}", name),
          LeftOutIfEmpty);
    if (f.reading()) assign(scheme, ids);
  }
  f.add("verdict", point.verdict, "Why it was not chosen", LeftOutIfEmpty);
}

void output_fields(Fields& f, OutputVerdict& output) {
  f.add("name", output.name, "As in the file");
  f.add("loss", output.loss, "Of its worst part", NullIsInfinite);
  f.add("loss_bound", output.loss_bound, "The upper bound on that, at 95% confidence",
        MayBeMissing);
  f.add("budget", output.budget, "The most that it may lose");
  f.add("judged_by", output.judged_by, "What its loss is", MayBeMissing);
}

void verdict_fields(Fields& f, PrecisionReport& report) {
  using Ends = std::optional<std::array<double, 2>>;
  PlanVerdict& verdict = report.verdict;
  auto& interval = verdict.loss_interval;
  f.add("finding", verdict.finding, "The answer, in a few sentences");
  f.add("meets_criteria", verdict.meets_criteria,
        "Whether it is within the budget, and fast enough");
  f.add("loss", verdict.loss, "On the held-out samples, if there are any", NullIsInfinite);
  f.add("loss_bound", verdict.loss_bound,
        "The upper bound on the loss at 95% confidence, which must fit the budget", MayBeMissing);
  f.converted(
      "loss_interval",
      [&] { return interval ? Ends({interval->first, interval->second}) : Ends(); },
      [&](const Ends& ends) {
        if (ends) interval = {ends->front(), ends->back()};
      },
      "The lower bound and the upper one", NullIsInfinite | MayBeMissing);
  f.add("tail", verdict.tail,
        "With 95% confidence, at most `share` of inputs lose more than `loss`", MayBeMissing,
        [](Fields& g, LossTail& tail) {
          g.add("share", tail.share, "From 0 to 1");
          g.add("loss", tail.loss, "Of one input", NullIsInfinite);
        });
  f.add("is_loss_known", verdict.is_loss_known,
        "False for a quantised plan with no samples, whose losses are null", MayBeMissing);
  f.add("outputs", verdict.outputs, "The same for each output", MayBeMissing, output_fields);
  f.add("speedup", verdict.speedup, "Over the untouched file in `runtime`, or by bitops",
        NullIsInfinite);
  f.add("speedup_noise", verdict.speedup_noise, "Its standard error; 0 if nothing was timed",
        NullIsInfinite | MayBeMissing);
  timing_fields(f, "", verdict.time, "For one sample");
  timing_fields(f, "fp32_", verdict.fp32_time, "The same for the untouched file");
  f.add("int8_mac_share", verdict.int8_mac_share, "The share of MACs in any 8-bit scheme");
  f.add("bytes", verdict.bytes, "Of the export; null if the plan is only for Assay's engine",
        MayBeMissing);
  f.add("original_bytes", verdict.original_bytes, "The same for the original", MayBeMissing);
  f.add("search_samples", verdict.search_samples, "How many the plan was made from");
  f.add("held_out_samples", verdict.held_out_samples, "How many it was then tested on");
  f.add("repeated_samples", verdict.repeated_samples, "How many were left out as copies",
        MayBeMissing);
  f.add("samples_wanted", verdict.samples_wanted,
        "An estimate of how many would allow a faster plan", MayBeMissing);
  f.add("predicted_loss", verdict.predicted_loss, "An estimate from the nodes' own figures",
        MayBeMissing);
  f.add("predicted_speedup", verdict.predicted_speedup, "An estimate from the nodes' own figures",
        MayBeMissing);
  f.add("model_hash", report.plan.model_hash, "Of the one model that it applies to");
}

void runtime_fields(Fields& f, RuntimeIdentity& runtime) {
  const auto add_known = [&](const char* name, std::string& text) {
    f.converted(
        name, [&] { return text.empty() ? std::nullopt : std::optional(text); },
        [&](const std::optional<std::string>& read) { text = read.value_or(""); },
        "Null if nothing ran there");
  };
  f.add("name", runtime.name, "As `--runtime` has it");
  if (f.reading()) runtime.name = dialect_of(runtime.name).runtime;
  add_known("version", runtime.version);
  add_known("provider", runtime.provider);
  add_known("cpu", runtime.cpu);
}

void profile_fields(Fields& f, PrecisionProfile& profile) {
  f.add("recommended_scheme", profile.recommended_scheme, "That of most of the type's MACs");
  f.add("accuracy_impact", profile.accuracy_impact, "The mean loss of one node in int8",
        NullIsInfinite);
  f.add("performance_gain", profile.performance_gain, "The type's speed-up in int8",
        NullIsInfinite);
  f.add("quantization_sensitive", profile.quantization_sensitive, "Whether it is kept in fp32");
}

// Its outputs are among the arrays, as "worst_samples/SAMPLE/OUTPUT/fp32" and ".../planned".
void worst_sample_fields(Fields& f, WorstSample& sample, size_t index) {
  Words names = names_in(sample.outputs, &OutputPair::name);
  f.add("origin", sample.origin, "Which sample it is");
  f.add("loss", sample.loss, "Its own", NullIsInfinite);
  f.add("outputs", names, "Those that the arrays hold, in fp32 and under the plan");
  NamedTensors& arrays = f.stored().arrays;
  for (size_t output = 0; output < names.size(); ++output) {
    const std::string fp32 = fmt::format("worst_samples/{}/{}/fp32", index, output);
    const std::string planned = fmt::format("worst_samples/{}/{}/planned", index, output);
    if (f.writing()) {
      arrays[fp32] = sample.outputs[output].fp32;
      arrays[planned] = sample.outputs[output].planned;
    } else if (arrays.contains(fp32) && arrays.contains(planned)) {
      sample.outputs.push_back(
          {names[output], arrays.at(fp32).contiguous(), arrays.at(planned).contiguous()});
    }
  }
}

void finalist_fields(Fields& f, Finalist& finalist) {
  f.add("name", finalist.name, "For people");
  f.add("chosen", finalist.chosen, "Whether it won");
  timing_fields(f, "", finalist.time, "For one sample");
  f.add("held_out_loss", finalist.held_out_loss, "Null if it was out before that test");
  f.add("point", finalist.point, "Its figures", Required, point_fields);
}

void export_fields(Fields& f, ExportedModel& exported) {
  ExportCheck& check = exported.check;
  f.add("path", exported.path, "As it was given");
  f.add("hash", check.hash, "Of its contents");
  f.add("bytes", check.bytes, "Its size");
  f.add("samples", check.samples, "On which Assay's engine checked it; 0 for an unchanged file");
  f.add("plan_loss", check.plan_loss, "The plan's L2 error on those", NullIsInfinite);
  f.add("file_loss", check.file_loss, "The file's, when read back", NullIsInfinite);
  f.add("difference", check.difference, "Between the file's outputs and the plan's",
        NullIsInfinite);
}

void report_fields(Fields& f, PrecisionReport& report) {
  f.add("runtime", report.runtime, "Where the plan will run", MayBeMissing, runtime_fields);
  f.add("plan", report, "How the chosen plan did", Required, verdict_fields);
  f.add("chosen", report.chosen, "The chosen plan's place on the Pareto front", Required,
        point_fields);
  f.add("fixed_rule", report.fixed_rule, "Every layer in int8", Required, point_fields);
  f.add("oracle", report.oracle, "The best plan, where all could be tried", Required, point_fields);
  f.add("regret", report.regret, "The chosen plan's cost over the oracle's");
  f.add("front", report.front, "Plans for a range of budgets", Required, point_fields);
  f.add("finalists", report.finalists, "The plans that were timed against the original",
        MayBeMissing, finalist_fields);
  f.add("operation_profiles", report.operation_profiles, "By operator type", Required,
        profile_fields);
  f.add("worst_samples", report.worst_samples, "On which the plan strays furthest", MayBeMissing,
        [&](Fields& g, WorstSample& sample) {
          worst_sample_fields(g, sample, &sample - report.worst_samples.data());
        });
}

void finish_reading(PrecisionResult& result) {
  PrecisionReport& report = result.report;
  std::vector<const PlanPoint*> points{&report.chosen, &report.fixed_rule};
  if (report.oracle) points.push_back(&*report.oracle);
  for (const PlanPoint& point : report.front) points.push_back(&point);
  for (const Finalist& finalist : report.finalists) points.push_back(&finalist.point);
  for (const PlanPoint* point : points) {
    for (const auto& [id, scheme] : point->schemes) require_node(result.graph, id);
  }
  // Results of the first release record the noise only with the plan's point.
  if (report.verdict.speedup_noise == 0) report.verdict.speedup_noise = report.chosen.speedup_noise;
  report.plan.runtime = report.runtime.name;
  result.finished = true;
}

}  // namespace

void fields(Fields& f, PrecisionResult& result) {
  header_fields(f, "precision", result.provenance);
  f.add("criteria", result.criteria, "What was asked", Required,
        [](Fields& g, PrecisionCriteria& asked) {
          g.add("max_accuracy_loss", asked.max_accuracy_loss, "The loss budget");
          g.add("min_speedup", asked.min_speedup, "The least speed-up");
        });
  f.add("metric", result.metric, "What the loss is");
  f.add("cost", result.cost, "What was minimised");
  // A result that names no runtime was measured in Assay's own.
  if (f.reading()) {
    result.report.runtime = {.version = result.provenance.assay_version,
                             .provider = "CPU",
                             .cpu = result.provenance.cpu};
  }
  report_fields(f, result.report);
  f.add("export", result.exported, "The model that was written", MayBeMissing, export_fields);
  picture_fields(f, result.pictures);
  graph_fields(f, result.graph,
               [&](Fields& g, NodeId id) { planned_node_fields(g, result.report, id); });

  const StoredResult& stored = f.stored();
  // Never null for a plan that has lost its weights, lest it pass for one that needs none.
  const auto hash = [&] {
    return result.arrays_problem.empty() ? hash_of_arrays(stored.arrays) : "lost";
  };
  const auto check = [&](const std::optional<std::string>& wanted) {
    if (!wanted || !stored.arrays.empty()) return;
    result.arrays_problem = stored.arrays_problem.empty()
                                ? "the result was opened without the file that has its weights"
                                : stored.arrays_problem;
  };
  f.converted("arrays", hash, check, "The hash of the .npz file that is saved beside it",
              MayBeMissing);
  if (f.reading()) finish_reading(result);
}

}  // namespace assay

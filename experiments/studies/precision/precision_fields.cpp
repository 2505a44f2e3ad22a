#include <algorithm>
#include <cmath>

#include "engine/onnx/dialects/dialect.h"
#include "experiments/studies/analyze/analyze_study.h"
#include "experiments/studies/graph_fields.h"
#include "experiments/studies/phase_speeds.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/precision/sensitivity_text.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

inline const auto& names_of(RangeMethod /*value*/) { return kRangeMethodNames; }
inline const auto& names_of(ErrorCause /*value*/) { return kErrorCauseNames; }

namespace {

// As the fields `PREFIXtime_ms` and `PREFIXnoise_ms`, which are null for no timing.
void timing_fields(Fields& f, const std::string& prefix, std::optional<Timing>& timing,
                   std::string_view help) {
  std::optional<double> median_ms = timing ? std::optional(timing->median_ms) : std::nullopt;
  std::optional<double> noise_ms = timing ? std::optional(timing->noise_ms) : std::nullopt;
  f.add(prefix + "time_ms", median_ms, help);
  f.add(prefix + "noise_ms", noise_ms, "Its standard error");
  if (f.reading() && median_ms) timing = {*median_ms, noise_ms.value_or(HUGE_VAL)};
}

void candidate_fields(Fields& f, PrecisionCandidate& candidate) {
  f.add("scheme", candidate.scheme, "Its precision");
  if (f.reading()) candidate.label = name_of(candidate.scheme);
  f.add("label", candidate.label, "The scheme with any variant, as in `int8 (7-bit weights)`",
        MayBeMissing);
  f.add("algorithm", candidate.algorithm, "Of Assay's own kernel");
  f.add("kernel", candidate.kernel, "What the runtime ran for it", LeftOutIfEmpty);
  f.add("accuracy_loss", candidate.accuracy_loss, "At the outputs, with every other node in fp32",
        NullIsInfinite);
  f.add("loss_is_estimate", candidate.loss_is_estimate, "Whether that is scaled from another's",
        MayBeMissing);
  f.add("speedup_ratio", candidate.speedup_ratio,
        "Over the node's best fp32 candidate, in time, bitops or bytes", NullIsInfinite);
  f.add("snr_db", candidate.snr_db, "Of the node's own output; null if it is exact",
        NullIsInfinite | MayBeMissing);
  f.add("bitops", candidate.bitops, "MACs × weight bits × activation bits");
  timing_fields(f, "", candidate.time, "In the runtime, among neighbours in the same scheme");
  f.add("weight_bits", candidate.weight_bits, "0 if it has no weights", MayBeMissing);
  f.add("weight_bytes", candidate.weight_bytes, "Their size", MayBeMissing);
  f.add("chosen", candidate.chosen, "Whether the plan has it");
  f.add("verdict", candidate.verdict, "Why it won or lost");
}

void histogram_fields(Fields& f, Histogram& histogram) {
  f.add("low", histogram.span.low, "Where the first bin starts");
  f.add("high", histogram.span.high, "Where the last bin ends");
  f.add("zeros", histogram.zeros, "Counted apart from the bins");
  f.add("counts", histogram.counts, "Of equal bins");
  const auto is_possible = [&] {
    return histogram.span.low <= histogram.span.high && !histogram.counts.empty() &&
           std::isfinite(histogram.span.high - histogram.span.low) &&
           std::min(std::ranges::min(histogram.counts), histogram.zeros) >= 0;
  };
  f.require(is_possible, "a histogram has an impossible range or count");
}

void error_fields(Fields& f, RoundingErrors& errors) {
  f.add("cause", errors.cause, "Where most of the error comes from");
  f.add("clipping_share", errors.clipping_share, "Of the squared error of the layer's own output");
  f.add("weights_share", errors.weights_share, "Likewise. The rest is from rounding activations");
  f.add("outlier_ratio", errors.outlier_ratio, "The largest channel's peak over the median one's",
        NullIsInfinite);
  f.add("input_scale", errors.input_scale, "The step between the input's quantised values");
  f.add("by_channel", errors.by_channel, "The output's RMS error, over the whole output's RMS",
        NullIsInfinite);
  f.add("channels_each", errors.channels_each, "How many channels each of those is the worst of");
  f.add("worst_sample", errors.worst_sample, "On which the layer's output strays most");
  f.add("worst_sample_error", errors.worst_sample_error, "Its relative L2 error there",
        NullIsInfinite);
}

void rounding_fields(Fields& f, RoundingReport& rounding) {
  f.add("range_method", rounding.range_method, "How the input's range was calibrated");
  f.add("clip_low", rounding.clip_range.low, "The bottom of that range");
  f.add("clip_high", rounding.clip_range.high, "The top of that range");
  f.add("equalized", rounding.equalized, "Whether uneven channels were rescaled");
  f.add("bias_corrected", rounding.bias_corrected, "Whether the bias takes back the mean error");
  f.add("error_compensated", rounding.error_compensated,
        "Whether later weights make up for earlier ones' rounding");
  f.add("refitted", rounding.refitted, "Whether the weights were fitted to the rounded inputs",
        MayBeMissing);
  f.add("errors", rounding.errors, "What int8 does to the layer, on the search samples",
        LeftOutIfEmpty, error_fields);
  f.add("input_histogram", rounding.input, "On the search samples", Required, histogram_fields);
  f.add("weight_histogram", rounding.weights, "With any normalisation folded in", Required,
        histogram_fields);
}

void recommendation_fields(Fields& f, PrecisionRecommendation& node) {
  f.add("scheme", node.scheme, "Its precision");
  f.add("accuracy_loss", node.accuracy_loss, "Its chosen candidate's, and so 0 in fp32",
        NullIsInfinite);
  f.add("speedup_ratio", node.speedup_ratio, "Its chosen candidate's, and so 1 in fp32",
        NullIsInfinite);
  f.add("confidence", node.confidence,
        "The probability that other samples and timings would give the same scheme");
  f.add("reasoning", node.reasoning, "Why it has that scheme");
  f.add("runs_as", node.runs_as, "The runtime's kernel, or the node that it was fused into",
        LeftOutIfEmpty);
  f.add("profiled_ms", node.profiled_ms,
        "What its kernels took in the runtime's profile of the plan", LeftOutIfEmpty);
  f.add("weights", node.weights, "The characteristics of a layer's constant weights",
        LeftOutIfEmpty);
  f.add("rounding", node.rounding, "Of a layer that has an int8 form", LeftOutIfEmpty,
        rounding_fields);
  if (node.rounding) {
    f.add("clip_rate", node.rounding->clip_rate,
          "With `rounding`: the share of inputs outside the range");
    f.derived(
        "snr_db", [&] { return reported_snr_db(node); },
        "With `rounding`: of its own output, in its scheme or else in int8", NullIsInfinite);
  }
  f.add("candidates", node.candidates, "The ways in which it could run", Required,
        candidate_fields);
}

bool is_scale(float value) { return std::isnormal(value) && value > 0; }

// Weights are among the result's arrays, as "nodes/ID/WHAT". Reading refuses a plan that no
// analysis could have written.
class NodePlanFields {
 public:
  NodePlanFields(NodeId id, NodePlan& plan) : id_(id), plan_(plan) {}

  void list(Fields& f) const {
    f.add("algorithm", plan_.algorithm, "Of a layer, in Assay's own engine");
    if (!is_quantized(plan_.scheme)) return;
    f.add("row_scales", plan_.has_row_scales,
          "Whether `dynamic` gives each row of its input a scale", LeftOutIfEmpty);
    f.add("narrows_activations", plan_.narrows_activations,
          "Whether `fp16` or `bf16` rounds its input and results too, or `w8` or `w4` its input",
          LeftOutIfEmpty);
    if (f.describing() || f.has("output_scale")) plan_.output.emplace();
    if (f.describing() || f.has("residual_scale")) plan_.residual.emplace();
    f.add("operands", plan_.operands, "How each input of a node other than a layer is quantised",
          LeftOutIfEmpty,
          [this](Fields& g, Quantization& operand) { quantization(g, "input", operand); });
    if (is_calibrated(plan_.scheme) && (f.describing() || !plan_.joins_region()))
      quantization(f, "input", plan_.input);
    if (plan_.output) quantization(f, "output", *plan_.output);
    if (plan_.residual) quantization(f, "residual", plan_.residual->quantization);
    require(f, !plan_.residual || (forms_regions(plan_.scheme) && !plan_.joins_region()),
            "residual");
    require(f, !f.has("operands") || (plan_.joins_region() && forms_regions(plan_.scheme)),
            "list of operands");
    if (!plan_.joins_region()) arrays(f);
  }

 private:
  void require(const Fields& f, bool holds, const char* what) const {
    require_intact(holds || !f.reading(), fmt::format("node {} has an impossible {}", id_, what));
  }

  void quantization(Fields& f, const std::string& end, Quantization& value) const {
    f.add(end + "_scale", value.scale, "If its " + end + " has a calibrated range");
    f.add(end + "_zero_point", value.zero_point, "Goes with that scale");
    const int32_t zero = value.zero_point;
    const bool fits = multiplies_integers(plan_.scheme, 16) ? zero == kInt16ZeroPoint
                                                            : zero >= 0 && zero <= kQuantizedMax;
    require(f, is_scale(value.scale) && fits, "scale or zero point");
  }

  std::string name_of_array(const char* what) const {
    return fmt::format("nodes/{}/{}", id_, what);
  }

  void groups(Fields& f) const {
    NamedTensors& stored = f.stored().arrays;
    const std::string packed = name_of_array("packed");
    const std::string scales = name_of_array("scales");
    const std::string zero_points = name_of_array("zero_points");
    const std::string depth = name_of_array("depth");
    if (f.writing() && plan_.grouped) {
      stored[packed] = plan_.grouped->packed;
      stored[scales] = plan_.grouped->scales;
      stored[depth] = Tensor::from_scalar(plan_.grouped->depth);
      if (plan_.grouped->zero_points) stored[zero_points] = *plan_.grouped->zero_points;
    }
    if (!f.reading() || !stored.contains(packed)) return;
    require(f, stored.contains(scales) && stored.contains(depth) && stored.at(depth).size() == 1,
            "array of weights");
    plan_.grouped = {definition_of(plan_.scheme).weights.bits,
                     stored.at(depth).to_vector<int64_t>()[0], stored.at(packed).contiguous(),
                     stored.at(scales).contiguous()};
    if (stored.contains(zero_points))
      plan_.grouped->zero_points = stored.at(zero_points).contiguous();
    require(f, plan_.grouped->is_intact(), "array of weights");
  }

  void arrays(Fields& f) const {
    NamedTensors& stored = f.stored().arrays;
    const auto numbers = [&](const char* what, std::vector<float>& values) {
      const std::string name = name_of_array(what);
      if (f.writing() && !values.empty()) stored[name] = Tensor::from_values(values);
      if (f.reading() && stored.contains(name)) values = stored.at(name).to_vector<float>();
    };
    const auto factors = [&](const char* what, std::vector<float>& values) {
      numbers(what, values);
      require(f, std::ranges::all_of(values, is_scale), "factor");
    };
    factors("input_factors", plan_.input_factors);
    factors("output_factors", plan_.output_factors);
    if (plan_.residual) factors("residual_factors", plan_.residual->factors);

    if (has_groups(plan_.scheme)) groups(f);
    if (!is_integer(plan_.scheme)) return;
    const std::string name = name_of_array("levels");
    if (f.reading() && stored.contains(name)) plan_.weights = {stored.at(name).contiguous()};
    if (!plan_.weights) return;
    auto& [integers, scales, bias, offsets] = *plan_.weights;  // A plan has no offsets.
    numbers("scales", scales);
    numbers("bias", bias);
    if (f.writing()) stored[name] = integers;
    if (!f.reading()) return;
    const auto fits = [this](int value) {
      return std::abs(value) <= max_quantized_weight(plan_.scheme);
    };
    require(
        f,
        integers.dtype() == (multiplies_integers(plan_.scheme, 16) ? DType::Int16 : DType::Int8) &&
            integers.rank() == 2 && integers.shape()[0] == std::ssize(scales) &&
            bias.size() == scales.size() &&
            std::ranges::all_of(integers.to_vector<int16_t>(), fits),
        "array of weights");
  }

  NodeId id_;
  NodePlan& plan_;
};

void planned_node_fields(Fields& f, PrecisionReport& report, NodeId id) {
  if (f.writing() && !report.nodes.contains(id)) return;
  PrecisionRecommendation& node = report.nodes[id];
  recommendation_fields(f, node);
  if (f.describing()) report.plan.nodes[id].scheme = kFixedRuleScheme;
  if (f.reading() && (f.has("algorithm") || is_quantized(node.scheme)))
    report.plan.nodes[id].scheme = node.scheme;
  if (report.plan.nodes.contains(id)) NodePlanFields(id, report.plan.nodes.at(id)).list(f);
}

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
  f.add("bytes", point.bytes, "Of its export; an estimate, but for that of `plan.bytes`",
        LeftOutIfEmpty);
  f.add("verdict", point.verdict, "Why it was not chosen", LeftOutIfEmpty);
}

void output_fields(Fields& f, OutputVerdict& output) {
  f.add("name", output.name, "As in the file");
  f.add("loss", output.loss, "Of its worst part", NullIsInfinite);
  f.add("loss_bound", output.loss_bound, "The upper bound on that, at 95% confidence",
        MayBeMissing);
  f.add("budget", output.budget, "The most that it may lose", NullIsInfinite);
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
  f.add("language", verdict.language, "For a language model, on the held-out samples", MayBeMissing,
        [](Fields& g, LanguageFigures& own) {
          g.add("top1_agreement", own.top1_agreement,
                "The share of tokens at which the likeliest answer is the original's");
          g.add("perplexity", own.perplexity, "Of the plan; null unless the model is causal");
          g.add("fp32_perplexity", own.fp32_perplexity, "Of the original");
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
  phase_fields(f, verdict.phases);
  f.add("int8_mac_share", verdict.int8_mac_share, "The share of MACs in any 8-bit scheme");
  f.add("bytes", verdict.bytes, "Of the export; null if the plan is only for Assay's engine",
        MayBeMissing);
  f.add("original_bytes", verdict.original_bytes, "The same for the original", MayBeMissing);
  f.add("max_bytes", verdict.max_bytes, "The most that `--max-size` allows", LeftOutIfEmpty);
  f.add("reuses_times", verdict.reuses_times, "Whether any time is one that an earlier run kept",
        LeftOutIfEmpty);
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
  f.add("bytes", check.bytes, "Its size, with any data file");
  f.add("data_file", check.data_file, "Beside a model past 2 GiB, with its weights",
        LeftOutIfEmpty);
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
  f.add("conversions", report.conversions,
        "The runtime's kernels that only change a type or layout", LeftOutIfEmpty,
        [](Fields& g, Conversion& conversion) {
          g.add("kernel", conversion.kernel, "In the runtime's words");
          g.add("nodes", conversion.nodes, "The ids of the nodes that need it");
          g.add("time_ms", conversion.time_ms, "In the runtime's profile of the plan");
        });
  f.add("untraced_ms", report.untraced_ms, "The profiled time of other kernels that name no node",
        LeftOutIfEmpty);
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
  for (const Conversion& conversion : report.conversions) {
    for (const NodeId id : conversion.nodes) require_node(result.graph, id);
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
          g.add("max_accuracy_loss", asked.max_accuracy_loss, "The loss budget; null for none",
                NullIsInfinite);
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

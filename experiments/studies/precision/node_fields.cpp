#include "experiments/studies/precision/node_fields.h"

#include <algorithm>
#include <cmath>

#include "experiments/studies/analyze/analyze_study.h"

namespace assay {

inline const auto& names_of(RangeMethod /*value*/) { return kRangeMethodNames; }

namespace {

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
  f.add("speedup_ratio", candidate.speedup_ratio, "Over the node's best fp32 candidate",
        NullIsInfinite);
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

void rounding_fields(Fields& f, RoundingReport& rounding) {
  f.add("range_method", rounding.range_method, "How the input's range was calibrated");
  f.add("clip_low", rounding.clip_range.low, "The bottom of that range");
  f.add("clip_high", rounding.clip_range.high, "The top of that range");
  f.add("equalized", rounding.equalized, "Whether uneven channels were rescaled");
  f.add("bias_corrected", rounding.bias_corrected, "Whether the bias takes back the mean error");
  f.add("error_compensated", rounding.error_compensated,
        "Whether later weights make up for earlier ones' rounding");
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

class NodePlanFields {
 public:
  NodePlanFields(NodeId id, NodePlan& plan) : id_(id), plan_(plan) {}

  void list(Fields& f) const {
    f.add("algorithm", plan_.algorithm, "Of a layer, in Assay's own engine");
    if (!is_quantized(plan_.scheme)) return;
    f.add("row_scales", plan_.has_row_scales,
          "Whether `dynamic` gives each row of its input a scale", LeftOutIfEmpty);
    if (f.describing() || f.has("output_scale")) plan_.output.emplace();
    f.add("operands", plan_.operands, "How each input of a node other than a layer is quantised",
          LeftOutIfEmpty,
          [this](Fields& g, Quantization& operand) { quantization(g, "input", operand); });
    if (is_calibrated(plan_.scheme) && (f.describing() || !plan_.joins_region()))
      quantization(f, "input", plan_.input);
    if (plan_.output) quantization(f, "output", *plan_.output);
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

  void arrays(Fields& f) const {
    NamedTensors& stored = f.stored().arrays;
    const auto name_of_array = [this](const char* what) {
      return fmt::format("nodes/{}/{}", id_, what);
    };
    const auto numbers = [&](const char* what, std::vector<float>& values) {
      const std::string name = name_of_array(what);
      if (f.writing() && !values.empty()) stored[name] = Tensor::from_values(values);
      if (f.reading() && stored.contains(name)) values = stored.at(name).to_vector<float>();
    };
    numbers("input_factors", plan_.input_factors);
    numbers("output_factors", plan_.output_factors);
    require(f,
            std::ranges::all_of(plan_.input_factors, is_scale) &&
                std::ranges::all_of(plan_.output_factors, is_scale),
            "factor");

    const std::string name = name_of_array("levels");
    if (f.reading() && stored.contains(name)) plan_.weights = {stored.at(name).contiguous()};
    if (!plan_.weights) return;
    auto& [integers, scales, bias] = *plan_.weights;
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

}  // namespace

void timing_fields(Fields& f, const std::string& prefix, std::optional<Timing>& timing,
                   std::string_view help) {
  std::optional<double> median_ms = timing ? std::optional(timing->median_ms) : std::nullopt;
  std::optional<double> noise_ms = timing ? std::optional(timing->noise_ms) : std::nullopt;
  f.add(prefix + "time_ms", median_ms, help);
  f.add(prefix + "noise_ms", noise_ms, "Its standard error");
  if (f.reading() && median_ms) timing = {*median_ms, noise_ms.value_or(HUGE_VAL)};
}

void planned_node_fields(Fields& f, PrecisionReport& report, NodeId id) {
  if (f.writing() && !report.nodes.contains(id)) return;
  PrecisionRecommendation& node = report.nodes[id];
  recommendation_fields(f, node);
  if (f.describing()) report.plan.nodes[id].scheme = kFixedRuleScheme;
  if (f.reading() && (f.has("algorithm") || is_quantized(node.scheme)))
    report.plan.nodes[id].scheme = node.scheme;
  if (report.plan.nodes.contains(id)) NodePlanFields(id, report.plan.nodes.at(id)).list(f);
}

}  // namespace assay

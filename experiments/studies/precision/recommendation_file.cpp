#include "experiments/studies/precision/recommendation_file.h"

#include <algorithm>
#include <cmath>

#include "experiments/studies/analyze/analyze_file.h"
#include "experiments/studies/json_fields.h"
#include "experiments/studies/precision/plan_file.h"

namespace assay {
namespace {

Json candidate_to_json(const PrecisionCandidate& candidate) {
  Json fields{{"scheme", kSchemeNames.name(candidate.scheme)},
              {"algorithm", kConvolutionAlgorithmNames.name(candidate.algorithm)},
              {"accuracy_loss", candidate.accuracy_loss},
              {"speedup_ratio", candidate.speedup_ratio},
              {"bitops", candidate.bitops},
              {"snr_db", candidate.snr_db},
              {"chosen", candidate.chosen},
              {"verdict", candidate.verdict}};
  write_timing(candidate.time, "", fields);
  fields["label"] = candidate.label;
  fields["weight_bits"] = candidate.weight_bits;
  fields["weight_bytes"] = candidate.weight_bytes;
  fields["loss_is_estimate"] = candidate.loss_is_estimate;
  if (!candidate.kernel.empty()) fields["kernel"] = candidate.kernel;
  return fields;
}

PrecisionCandidate read_candidate(const Json& fields) {
  return {read_scheme(fields.at("scheme")),
          read_algorithm(fields),
          read_timing(fields, ""),
          fields.at("bitops"),
          read_number(fields.at("accuracy_loss")),
          read_number(fields.at("speedup_ratio")),
          fields.at("chosen"),
          fields.at("verdict"),
          read_number(fields.value("snr_db", Json())),
          fields.value("label", fields["scheme"]),
          fields.value("weight_bits", 0),
          fields.value("weight_bytes", int64_t{0}),
          fields.value("loss_is_estimate", false),
          fields.value("kernel", "")};
}

Json histogram_to_json(const Histogram& histogram) {
  return {{"low", histogram.span.low},
          {"high", histogram.span.high},
          {"zeros", histogram.zeros},
          {"counts", histogram.counts}};
}

Histogram read_histogram(const Json& fields) {
  Histogram histogram{
      {fields.at("low"), fields.at("high")}, fields.at("counts"), fields.at("zeros")};
  require_intact(histogram.span.low <= histogram.span.high && !histogram.counts.empty() &&
                     std::isfinite(histogram.span.high - histogram.span.low) &&
                     std::min(std::ranges::min(histogram.counts), histogram.zeros) >= 0,
                 "a histogram has an impossible range or count");
  return histogram;
}

Json rounding_to_json(const RoundingReport& rounding) {
  return {{"range_method", kRangeMethodNames.name(rounding.range_method)},
          {"clip_low", rounding.clip_range.low},
          {"clip_high", rounding.clip_range.high},
          {"equalized", rounding.equalized},
          {"bias_corrected", rounding.bias_corrected},
          {"error_compensated", rounding.error_compensated},
          {"input_histogram", histogram_to_json(rounding.input)},
          {"weight_histogram", histogram_to_json(rounding.weights)}};
}

RoundingReport read_rounding(const Json& fields, double clip_rate) {
  return {read_histogram(fields.at("input_histogram")),
          {fields.at("clip_low"), fields.at("clip_high")},
          clip_rate,
          kRangeMethodNames.parse(fields.at("range_method").get<std::string>()),
          read_histogram(fields.at("weight_histogram")),
          fields.at("equalized"),
          fields.at("bias_corrected"),
          fields.at("error_compensated")};
}

}  // namespace

void write_timing(const std::optional<Timing>& timing, const std::string& prefix, Json& fields) {
  fields[prefix + "time_ms"] = timing ? Json(timing->median_ms) : Json();
  fields[prefix + "noise_ms"] = timing ? Json(timing->noise_ms) : Json();
}

std::optional<Timing> read_timing(const Json& fields, const std::string& prefix) {
  const Json& time = fields.at(prefix + "time_ms");
  if (time.is_null()) return std::nullopt;
  return Timing{time, read_number(fields.at(prefix + "noise_ms"))};
}

void write_recommendation(const PrecisionRecommendation& node, Json& fields) {
  fields["scheme"] = kSchemeNames.name(node.scheme);
  fields["accuracy_loss"] = node.accuracy_loss;
  fields["speedup_ratio"] = node.speedup_ratio;
  fields["confidence"] = node.confidence;
  fields["reasoning"] = node.reasoning;
  if (!node.runs_as.empty()) fields["runs_as"] = node.runs_as;
  if (node.weights) fields["weights"] = to_json(*node.weights);
  if (node.rounding) {
    fields["clip_rate"] = node.rounding->clip_rate;
    fields["snr_db"] = reported_snr_db(node);
    fields["rounding"] = rounding_to_json(*node.rounding);
  }
  Json& candidates = fields["candidates"] = Json::array();
  for (const auto& candidate : node.candidates) candidates.push_back(candidate_to_json(candidate));
}

PrecisionRecommendation read_recommendation(const Json& fields) {
  PrecisionRecommendation node{read_scheme(fields.at("scheme")),
                               read_number(fields.at("accuracy_loss")),
                               read_number(fields.at("speedup_ratio")),
                               fields.at("confidence"),
                               fields.at("reasoning"),
                               {}};
  node.runs_as = fields.value("runs_as", "");
  if (fields.contains("weights")) node.weights = read_characteristics(fields["weights"]);
  if (fields.contains("rounding")) {
    node.rounding = read_rounding(fields["rounding"], fields.at("clip_rate"));
  }
  for (const Json& candidate : fields.at("candidates")) {
    node.candidates.push_back(read_candidate(candidate));
  }
  return node;
}

}  // namespace assay

#include "experiments/studies/precision/plan_text.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <set>

#include "experiments/document/format.h"

namespace assay {
namespace {

constexpr auto kUnknownCell = "–";

// The fastest in the original's scheme, which a node's speed-ups are over. Null if none was timed.
const PrecisionCandidate* baseline_of(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* best = nullptr;
  for (const PrecisionCandidate& candidate : choice.candidates) {
    if (candidate.scheme != kOriginalScheme || !candidate.time) continue;
    if (best == nullptr || candidate.time->median_ms < best->time->median_ms) best = &candidate;
  }
  return best;
}

std::string noisy_ratio(double speedup, double noise) {
  return std::isfinite(speedup) && std::isfinite(noise) ? format_speedup(speedup, noise)
                                                        : format_ratio(speedup);
}

std::string size_cell(const PrecisionResult& result) {
  if (result.exported) return format_bytes(result.exported->check.bytes);
  const std::optional<int64_t>& bytes = result.report.verdict.bytes;
  return bytes ? format_bytes(*bytes) : kUnknownCell;
}

}  // namespace

const PrecisionCandidate* chosen_candidate(const PrecisionRecommendation& choice) {
  const auto chosen = std::ranges::find_if(choice.candidates, &PrecisionCandidate::chosen);
  return chosen == choice.candidates.end() ? nullptr : &*chosen;
}

std::string speedup_text(const PlanPoint& plan) {
  return plan.speedup == 0 ? "refused" : noisy_ratio(plan.speedup, plan.speedup_noise);
}

std::string speedup_text(const PrecisionRecommendation& choice,
                         const PrecisionCandidate& candidate) {
  const PrecisionCandidate* baseline = baseline_of(choice);
  // A node that the runtime fuses away has no time to compare with.
  if (baseline != nullptr && baseline->time->median_ms == 0) return kUnknownCell;
  if (baseline == nullptr || baseline == &candidate || !candidate.time)
    return format_ratio(candidate.speedup_ratio);
  const auto share = [](const Timing& time) { return time.noise_ms / time.median_ms; };
  const double noise = std::hypot(share(*baseline->time), share(*candidate.time));
  return noisy_ratio(candidate.speedup_ratio, candidate.speedup_ratio * noise);
}

std::string loss_text(const PrecisionCandidate& candidate) {
  return (candidate.loss_is_estimate ? "≈" : "") +
         measure_cell("loss", candidate.accuracy_loss).text;
}

std::string algorithm_text(const NodeSummary& node, const PrecisionCandidate& candidate,
                           const RuntimeIdentity& runtime) {
  if (runtime.name != RuntimeIdentity().name || !node.is_layer() || node.is_table()) return {};
  return node.op.starts_with("Conv") ? format_word(candidate.algorithm) : "gemm";
}

std::string runtime_text(RuntimeIdentity runtime) {
  runtime.cpu.clear();
  return describe_runtime(runtime);
}

std::string metric_text(LossMetric metric) {
  constexpr EnumNames<LossMetric, 7> kTexts{"metric",
                                            {{{LossMetric::Auto, "error in what varies"},
                                              {LossMetric::Cosine, "1 − cosine"},
                                              {LossMetric::Kl, "KL divergence (1% is 0.01 nats)"},
                                              {LossMetric::L2, "relative L2 error"},
                                              {LossMetric::Top1, "top-1 answers changed"},
                                              {LossMetric::Custom, "loss by your own function"},
                                              {LossMetric::Accuracy, "drop in accuracy"}}}};
  static_assert(kTexts.entries.size() == kLossMetricNames.entries.size());
  return std::string(kTexts.name(metric));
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
  if (const std::optional<LanguageFigures>& own = verdict.language) {
    sentences.push_back(
        fmt::format("The likeliest token is the original's at {:.1f}% of positions{}.",
                    100 * own->top1_agreement,
                    own->perplexity && own->fp32_perplexity
                        ? fmt::format(", and perplexity goes from {:.2f} to {:.2f}",
                                      *own->fp32_perplexity, *own->perplexity)
                        : ""));
  }
  return sentences;
}

std::string describe_export(const PrecisionResult& result) {
  const ExportCheck& check = result.exported->check;
  const std::string path =
      result.exported->path +
      (check.data_file.empty() ? "" : " and its weights in " + check.data_file);
  const PlanVerdict& verdict = result.report.verdict;
  const RuntimeIdentity& runtime = result.report.runtime;
  if (result.report.chosen.schemes.empty() && check.samples == 0) {
    return fmt::format("Wrote {} ({}): the original, unchanged{}.", path, format_bytes(check.bytes),
                       check.data_file.empty() ? ", in one file" : "");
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
                    ". Read back and run in Assay on {}, it loses {} (L2) where the plan loses {}.",
                    plural(check.samples, "sample"), format_loss(check.file_loss),
                    format_loss(check.plan_loss));
}

RuntimesTable runtimes_table(std::span<const PrecisionResult* const> results) {
  std::set<std::string> cpus;
  std::set<double> budgets;
  std::set<LossMetric> metrics;
  for (const PrecisionResult* result : results) {
    const std::string& cpu = result->report.runtime.cpu;
    if (is_timed(*result) && !cpu.empty()) cpus.insert(cpu);
    budgets.insert(result->criteria.max_accuracy_loss);
    metrics.insert(result->metric);
  }

  // What differs between the plans gets a column, and the rest is said once.
  Table table{{"runtime", ">speed-up", ">time", ">loss", ">size", ">8-bit MACs"}};
  if (budgets.size() > 1) table.headings.emplace_back(">budget");
  if (metrics.size() > 1) table.headings.emplace_back("kind of loss");
  if (cpus.size() > 1) table.headings.emplace_back("CPU");
  for (const PrecisionResult* result : results) {
    const PrecisionReport& report = result->report;
    const PlanVerdict& verdict = report.verdict;
    Table::Row row{runtime_text(report.runtime),
                   {noisy_ratio(verdict.speedup, verdict.speedup_noise) +
                        (is_timed(*result) ? "" : " (bitops)"),
                    verdict.speedup},
                   verdict.time ? measure_cell("time_ms", verdict.time->median_ms) : kUnknownCell,
                   verdict.is_loss_known ? measure_cell("loss", verdict.loss) : kUnknownCell,
                   size_cell(*result),
                   measure_cell("int8_mac_share", verdict.int8_mac_share)};
    if (budgets.size() > 1) row.push_back(measure_cell("loss", result->criteria.max_accuracy_loss));
    if (metrics.size() > 1) row.emplace_back(metric_text(result->metric));
    if (cpus.size() > 1) row.emplace_back(report.runtime.cpu);
    table.add(std::move(row));
  }
  std::string note = "Each speed-up is over the original in the same runtime.";
  if (cpus.size() == 1) note += fmt::format(" Times were measured on {}.", *cpus.begin());
  if (metrics.size() == 1) note += fmt::format(" Loss: {}.", metric_text(*metrics.begin()));
  if (budgets.size() == 1 && std::isfinite(*budgets.begin()))
    note += fmt::format(" Budget: {}.", format_loss(*budgets.begin()));
  return {std::move(table), note};
}

}  // namespace assay

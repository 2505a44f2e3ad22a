#include <fmt/ranges.h>
#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/graph_fields.h"
#include "experiments/studies/phase_speeds.h"
#include "experiments/studies/precision/plan_text.h"
#include "experiments/studies/precision/sensitivity_text.h"

namespace assay {
namespace {

Cell loss_cell(double loss) { return measure_cell("loss", loss); }
Cell share_cell(const PlanPoint& plan) {
  return measure_cell("int8_mac_share", plan.int8_mac_share);
}

bool has_budget(const PrecisionResult& result) {
  return std::isfinite(result.criteria.max_accuracy_loss);
}

Cell estimated_size_cell(const PlanPoint& plan) {
  return plan.bytes == 0 ? Cell() : Cell(format_bytes(plan.bytes), static_cast<double>(plan.bytes));
}

std::string speedup_title(const PrecisionResult& result) {
  return is_timed(result) ? "speed-up in " + runtime_title(result.report.runtime)
                          : std::string(MeasureStyle::of("bitops_ratio").title);
}

// The fastest of a node's candidates that `suits`. Null if there is none.
template <class Test>
const PrecisionCandidate* fastest_of(const PrecisionRecommendation& node, const Test& suits) {
  const PrecisionCandidate* best = nullptr;
  for (const PrecisionCandidate& candidate : node.candidates) {
    if (suits(candidate.scheme) &&
        (best == nullptr || candidate.speedup_ratio > best->speedup_ratio))
      best = &candidate;
  }
  return best;
}

std::vector<Document::KeyFigure> key_figures_of(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  const PlanVerdict& verdict = report.verdict;
  const auto is_layer = [&](const auto& entry) {
    return result.graph.nodes[entry.first].is_layer();
  };
  std::vector<Document::KeyFigure> keys{
      {fmt::format("{} of {}", std::ranges::count_if(report.chosen.schemes, is_layer),
                   std::ranges::count_if(report.nodes, is_layer)),
       report.chosen.schemes.empty() ? "layers quantised: the original is kept"
       : result.cost == CostMeasure::Size
           ? "layers quantised"
           : fmt::format("layers quantised, with {} of the MACs in 8 bits",
                         format_percent(verdict.int8_mac_share))}};
  if (!report.chosen.schemes.empty()) {
    keys.push_back(
        {speedup_text({0, verdict.speedup, 0, {}, verdict.speedup_noise}), speedup_title(result)});
    if (verdict.bytes && verdict.original_bytes) {
      keys.push_back({format_bytes(*verdict.bytes),
                      "in size; the original has " + format_bytes(*verdict.original_bytes)});
      if (verdict.max_bytes)
        keys.back().caption += "; the limit is " + format_bytes(*verdict.max_bytes);
      if (result.cost == CostMeasure::Size) std::swap(keys.back(), keys[1]);
    }
    keys.push_back({verdict.is_loss_known ? loss_cell(verdict.loss).text : "not known", "loss"});
    if (verdict.is_loss_known && verdict.loss_bound > 0) {
      keys.back().caption +=
          fmt::format("; at most {} with 95% confidence", format_bound(*verdict.loss_bound));
      if (has_budget(result))
        keys.back().caption += "; the budget is " + format_loss(result.criteria.max_accuracy_loss);
    }
  }
  if (verdict.is_loss_known && !verdict.meets_criteria) keys.push_back({"NOT met", "the criteria"});
  return keys;
}

void add_answer(Document& document, const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  const PlanVerdict& verdict = report.verdict;
  document.title = "Precision plan";
  document.finding = verdict.finding;
  document.add_measure(is_timed(result) ? "speedup" : "bitops_ratio", verdict.speedup);
  if (result.cost == CostMeasure::Size && verdict.bytes)
    document.add_measure("file_bytes", static_cast<double>(*verdict.bytes));
  if (verdict.is_loss_known) document.add_measure("loss", verdict.loss);
  document.add_measure("int8_mac_share", verdict.int8_mac_share);
  if (verdict.is_loss_known) document.add_measure("meets_criteria", verdict.meets_criteria);
  document.add_measure("fixed_rule_loss", report.fixed_rule.loss);
  if (verdict.time) document.add_measure("time_ms", verdict.time->median_ms);
  // Times from another version of a runtime, or from a worker on another CPU, must not be pooled.
  if (report.runtime.name != RuntimeIdentity().name && !report.runtime.version.empty()) {
    document.timed_on = describe_runtime(report.runtime);
  }

  document.key_figures = key_figures_of(result);
  add_phase_speeds(document, verdict.phases);
  document.add_notes(describe_judging(verdict));
  document.add_notes(result.graph.notes);
  if (verdict.reuses_times)
    document.add_note("Some times are from an earlier run. --remeasure takes them all again.");
  if (!is_timed(result)) {
    document.add_note(
        fmt::format("The plan is for {}. Nothing was timed, so every speed-up is an estimate.",
                    runtime_title(report.runtime)));
  } else if (!document.is_brief()) {
    document.add_note(fmt::format(
        "Every time and speed-up was measured in {}. After a speed-up, ± is one standard error.",
        describe_runtime(report.runtime)));
  }
  if (!result.exported) return;
  document.add_paragraph(document.is_brief() && !report.chosen.schemes.empty()
                             ? fmt::format("Wrote {}.", result.exported->path)
                             : describe_export(result));
}

bool has_samples(const PrecisionResult& result) {
  return std::ranges::count(result.provenance.inputs, "samples", &InputFile::role) > 0;
}

std::string next_step(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  const PlanVerdict& verdict = report.verdict;
  if (!has_samples(result))
    return "give real inputs with --samples, so that the loss can be measured.";
  if (result.provenance.options.contains("pick") && !verdict.meets_criteria)
    return "this plan misses the criteria. Pick another, or leave out --pick.";
  const bool is_within_budget =
      std::ranges::all_of(verdict.outputs, [](const OutputVerdict& output) {
        return output.loss_bound.value_or(HUGE_VAL) <= output.budget;
      });
  if (verdict.max_bytes && !verdict.meets_criteria && is_within_budget &&
      verdict.bytes <= verdict.max_bytes)
    return "this plan is slower than was asked. Lower --min-speedup, or leave out --max-size.";
  if (verdict.max_bytes && !verdict.meets_criteria)
    return "allow a larger file or more loss, or take out a --pin or --schemes.";
  if (report.chosen.schemes.empty()) {
    if (verdict.samples_wanted)
      return fmt::format("keep the original, or try again with about {} samples.",
                         *verdict.samples_wanted);
    return fmt::format(
        "keep the original.{}",
        result.cost == CostMeasure::Time
            ? " If a smaller file matters more than speed on this CPU, use --cost size."
            : "");
  }
  if (!verdict.meets_criteria) {
    return is_within_budget ? "this plan is slower than was asked. Take out a --pin, allow more "
                              "loss, or lower --min-speedup."
                            : "do not deploy this plan, which may lose more than its budget. Take "
                              "out a --pin, or give more samples.";
  }
  if (result.exported) {
    return fmt::format("load {} in {} in place of the original.{}", result.exported->path,
                       runtime_title(report.runtime),
                       result.cost != CostMeasure::Bitops
                           ? ""
                           : " To learn whether it is faster there, leave out --cost bitops.");
  }
  if (report.runtime.name != RuntimeIdentity().name)
    return "add --export OUT.onnx to write the quantised model.";
  return "run the saved plan (--save) in Assay's engine, with assay infer --plan or "
         "assay.InferenceSession. For ONNX Runtime, plan again with --export OUT.onnx.";
}

Chart front_chart(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  const bool is_sized = result.cost == CostMeasure::Size;
  const auto series = [&](const char* name, std::span<const PlanPoint> plans) {
    Chart::Series made{name, {}, false};
    for (const PlanPoint& plan : plans) {
      const double megabytes = static_cast<double>(plan.bytes) / (1 << 20);
      if (plan.speedup > 0)
        made.points.emplace_back(100 * plan.loss, is_sized ? megabytes : plan.speedup);
    }
    return made;
  };
  std::string caption = "Each point is a whole plan.";
  if (has_budget(result))
    caption += fmt::format(" The budget is {}.", format_loss(result.criteria.max_accuracy_loss));
  return {is_sized ? "Loss against size." : "Loss against speed-up.",
          caption,
          {"loss on the search samples, %"},
          {is_sized ? "estimated size, MiB" : speedup_title(result)},
          {series("Pareto front", report.front), series("fixed rule", {&report.fixed_rule, 1}),
           series("chosen", {&report.chosen, 1})}};
}

Table front_table(const PrecisionResult& result) {
  Table table{{">layers", ">loss on search samples", '>' + speedup_title(result), ">estimated size",
               "outcome"}};
  for (const PlanPoint& plan : result.report.front) {
    table.add({std::ranges::count_if(
                   plan.schemes,
                   [&](const auto& entry) { return result.graph.nodes[entry.first].is_layer(); }),
               loss_cell(plan.loss), speedup_text(plan), estimated_size_cell(plan),
               plan.verdict.empty() && plan.schemes == result.report.chosen.schemes
                   ? "chosen"
                   : plan.verdict});
  }
  table.drop_empty_columns();
  return table;
}

Table plans_table(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  const PlanVerdict& verdict = report.verdict;
  Table table{{"plan", ">8-bit MACs", '>' + speedup_title(result),
               verdict.is_loss_known ? ">loss on search samples" : ">loss on synthetic inputs"}};
  const auto add = [&](const std::string& name, const PlanPoint& plan) {
    table.add({name, share_cell(plan), speedup_text(plan), loss_cell(plan.loss)});
  };
  add("chosen", report.chosen);
  if (verdict.predicted_loss || verdict.predicted_speedup) {
    table.add({"chosen, as predicted", "",
               verdict.predicted_speedup ? format_ratio(*verdict.predicted_speedup) : "",
               verdict.predicted_loss ? loss_cell(*verdict.predicted_loss) : ""});
  }
  if (has_samples(result))
    add(fmt::format("fixed rule (all {})", name_of(kFixedRuleScheme)), report.fixed_rule);
  if (report.oracle)
    add(report.regret ? fmt::format("oracle (regret {:.2f})", *report.regret) : "oracle",
        *report.oracle);
  return table;
}

Table outputs_table(const PlanVerdict& verdict) {
  Table table{{"output", verdict.held_out_samples > 0 ? ">loss, held out" : ">loss", ">95% bound",
               ">budget"}};
  for (const OutputVerdict& output : verdict.outputs) {
    table.add({output.name, verdict.is_loss_known ? loss_cell(output.loss) : "not known",
               output.loss_bound ? loss_cell(*output.loss_bound) : "",
               std::isfinite(output.budget) ? loss_cell(output.budget) : "none"});
  }
  return table;
}

void add_race(Document& document, const PrecisionReport& report) {
  Table table{{"plan", ">8-bit MACs", ">loss, held out", ">time", ">speed-up", "outcome"}};
  for (const auto& [name, point, loss, time, chosen] : report.finalists) {
    // Results of the first release hold no verdicts, and timed only the plans that kept the budget.
    const std::string lost = point.verdict.empty() && !time ? "over the budget" : point.verdict;
    table.add({name, share_cell(point), loss ? loss_cell(*loss) : "",
               time ? format_time(time->median_ms) : "", time ? speedup_text(point) : "",
               chosen ? "chosen" : lost});
  }
  document.add_table("The race in " + runtime_text(report.runtime), std::move(table), true);
  if (report.finalists.size() < 2) return;
  document.add_note(
      "Each plan was timed alternately with the original, whose own time drifts between rounds. "
      "So compare the speed-ups, and not the times.");
}

// By what each costs in fp32: its bytes or its time, or else its MACs.
std::vector<NodeId> choices_by_cost(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  std::vector<NodeId> ids;
  for (const auto& [id, advice] : report.nodes) {
    if (chosen_candidate(advice) != nullptr) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [&](NodeId id) {
    const PrecisionCandidate* fp32 = fastest_of(report.nodes.at(id), std::not_fn(is_quantized));
    if (fp32 != nullptr && result.cost == CostMeasure::Size)
      return static_cast<double>(fp32->weight_bytes);
    return fp32 == nullptr ? 0 : fp32->time ? fp32->time->median_ms : fp32->bitops;
  });
  return ids;
}

// A terminal has no room for a sentence in each row, and most differ only in their figures. So each
// kind of reason gets a letter, and is given once.
class Reasons {
 public:
  std::string letter_of(const NodeSummary& node, const std::string& reasoning) {
    std::string pattern;
    for (const char c : reasoning) {
      // Digits that follow a letter are part of a name, as in "int8".
      const bool ends_in_name =
          !pattern.empty() && std::isalnum(static_cast<unsigned char>(pattern.back())) != 0;
      if (ends_in_name || (c != '.' && (c < '0' || c > '9'))) pattern += c;
    }
    const auto [entry, is_new] = letters_.try_emplace(pattern, format_letter(letters_.size()));
    if (is_new)
      notes_.push_back(
          fmt::format("{} (with the figures of {}): {}", entry->second, node.name, reasoning));
    return entry->second;
  }

  const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::map<std::string, std::string> letters_;
  std::vector<std::string> notes_;
};

void add_choices(Document& document, const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  const std::vector<NodeId> ids = choices_by_cost(result);
  Reasons reasons;
  bool has_brackets = false;
  Table table{{">id", "name", ">MACs", "scheme", "runs as", ">loss",
               result.cost == CostMeasure::Time   ? ">speed-up"
               : result.cost == CostMeasure::Size ? ">fewer bytes"
                                                  : ">fewer bitops",
               ">SNR", ">clipped", ">confidence", "why"}};
  for (const NodeId id : std::span(ids).first(document.rows_shown(ids.size()))) {
    const NodeSummary& node = result.graph.nodes[id];
    const PrecisionRecommendation& advice = report.nodes.at(id);
    const PrecisionCandidate& chosen = *chosen_candidate(advice);
    const PrecisionCandidate* rival =
        is_quantized(chosen.scheme) ? nullptr : fastest_of(advice, is_quantized);
    const std::string algorithm = algorithm_text(node, chosen, report.runtime);
    const bool shows_rounding = advice.rounding && document.detail == Detail::Listing;
    has_brackets = has_brackets || rival != nullptr;
    table.add(
        {id, node.name, macs_cell(node), name_of(node.file_scheme.value_or(advice.scheme)),
         node.file_scheme    ? "the file has it"
         : algorithm.empty() ? advice.runs_as
                             : algorithm,
         rival != nullptr ? '(' + loss_text(*rival) + ')' : loss_text(chosen),
         rival != nullptr ? '(' + speedup_text(advice, *rival) + ')' : speedup_text(advice, chosen),
         shows_rounding ? fmt::format("{:.0f} dB", reported_snr_db(advice)) : "",
         shows_rounding ? fmt::format("{:.3f}%", 100 * advice.rounding->clip_rate) : "",
         fmt::format("{:.2f}", advice.confidence),
         document.is_brief()               ? ""
         : document.detail == Detail::Full ? advice.reasoning
                                           : reasons.letter_of(node, advice.reasoning)});
  }
  if (table.rows.empty()) return;
  table.drop_empty_columns();
  table.rows.resize(ids.size());
  document.add_ranking("The choice for each node, costliest first", std::move(table));
  if (has_brackets)
    document.add_note(
        fmt::format("Figures in brackets are of the {} quantised form, which was not chosen.",
                    result.cost == CostMeasure::Size ? "smallest" : "fastest"));
  document.add_notes(reasons.notes());
  if (document.is_brief()) {
    return document.add_note(fmt::format("Why, for {}: {}", result.graph.nodes[ids.front()].name,
                                         report.nodes.at(ids.front()).reasoning));
  }
  // Results from before there were bounds hold a score.
  const bool is_probability = report.verdict.loss_bound || !report.verdict.is_loss_known;
  document.add_note(fmt::format(
      "A node's loss is at the model's outputs, with every other node left alone; ≈ marks an "
      "estimate. Its confidence is {}.",
      is_probability
          ? "the probability that other samples and timings would give it the same scheme"
          : "a score from 0 to 1"));
}

Table other_nodes_table(const PrecisionResult& result) {
  Table table{{">id", "name", "operator", "runs as"}};
  for (const auto& [id, advice] : result.report.nodes) {
    const NodeSummary& node = result.graph.nodes[id];
    if (!advice.candidates.empty() || advice.runs_as.empty() || node.folded) continue;
    table.add({id, node.name, node.op, advice.runs_as});
  }
  return table;
}

Table plan_data(const PrecisionResult& result) {
  Table table = graph_data(result.graph);
  table.headings.pop_back();  // No node of a model that ran has a problem.
  for (Table::Row& row : table.rows) row.pop_back();
  table.headings.insert(
      table.headings.end(),
      {"scheme", "algorithm", "time_ms", "accuracy_loss", "speedup_ratio", "confidence",
       "int8_loss", "int8_speedup", "reasoning", "clip_rate", "snr_db", "runs_as", "cause"});
  for (const auto& [id, node] : result.report.nodes) {
    const PrecisionCandidate* chosen = chosen_candidate(node);
    const PrecisionCandidate* int8 =
        fastest_of(node, [](Scheme scheme) { return scheme == kFixedRuleScheme; });
    const RoundingErrors* errors = rounding_errors_of(node);
    Table::Row& row = table.rows.at(id);
    row.insert(
        row.end(),
        {name_of(node.scheme), chosen != nullptr ? format_word(chosen->algorithm) : "",
         chosen != nullptr && chosen->time ? chosen->time->median_ms : Cell(), node.accuracy_loss,
         node.speedup_ratio, node.confidence, int8 != nullptr ? int8->accuracy_loss : Cell(),
         int8 != nullptr ? int8->speedup_ratio : Cell(), node.reasoning,
         node.rounding ? node.rounding->clip_rate : Cell(),
         node.rounding ? reported_snr_db(node) : Cell(), node.runs_as,
         errors != nullptr ? kErrorCauseNames.name(errors->cause) : ""});
  }
  return table;
}

}  // namespace

void describe(Document& document, const PrecisionResult& result) {
  add_answer(document, result);
  if (document.detail != Detail::Full) document.add_paragraph("Next: " + next_step(result));
  document.add_figures("samples", {}, result.pictures);
  document.add_figures("front", {front_chart(result)});
  if (document.is_brief()) {
    add_choices(document, result);
    return add_sensitivities(document, result);
  }
  document.add_table("Beside the alternatives", plans_table(result), true);
  document.add_table("The Pareto front", front_table(result), true);
  document.add_table("Each output", outputs_table(result.report.verdict), true);
  add_race(document, result.report);
  document.add_figures("plan");
  add_choices(document, result);
  add_sensitivities(document, result);
  document.add_table("What became of the other nodes", other_nodes_table(result), true);
  document.data = plan_data(result);
}

}  // namespace assay

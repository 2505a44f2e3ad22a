#include <algorithm>

#include "experiments/studies/experiment/comparison.h"

namespace assay {
namespace {

void record_fields(Fields& f, TrialRecord& record) {
  Provenance& origin = record.provenance;
  fields(f, record.trial);
  f.add("status", record.status, "One of " + kTrialStatusNames.list());
  f.add("file", record.file, "Its result, or the record of its failure");
  f.add("message", record.message, "Its finding, or what went wrong");
  f.converted(
      "provenance", [&] { return origin.cpu.empty() ? std::nullopt : std::optional(origin); },
      [&](const std::optional<Provenance>& read) { origin = read.value_or(Provenance()); },
      "Of its result");
  f.add("measures", record.measures, "The figures by which it is compared", Required,
        [](Fields& g, Measure& measure) {
          g.add("item", measure.item,
                "The layer, policy, optimiser or tensor; empty for the whole result");
          g.add("name", measure.name, "Such as `hit_percent`");
          g.add("value", measure.value, "Null if it is not finite", NullIsInfinite);
        });
}

void spread_fields(Fields& f, Spread& spread) {
  f.add("item", spread.item, "As in a trial");
  f.add("name", spread.name, "As in a trial");
  f.derived("count", [&] { return spread.values.size(); }, "Of the trials that have it");
  f.derived("mean", [&] { return spread.mean(); }, "Over those");
  f.derived("deviation", [&] { return spread.deviation(); }, "The sample's standard deviation");
  f.derived("least", [&] { return std::ranges::min(spread.values); }, "Of its values");
  f.derived("most", [&] { return std::ranges::max(spread.values); }, "Of its values");
}

// It is worked out from the trials, for scripts.
void summary_fields(Fields& f, const Comparison& comparison) {
  f.derived(
      "finding", [&] { return comparison_finding(comparison); }, "The answer, in a few sentences");
  f.group("counts", "Of the trials", [&](Fields& g) {
    for (const auto& entry : kTrialStatusNames.entries) {
      g.derived(entry.second, [&] { return comparison.count(entry.first); }, "With this status");
    }
  });
  const std::vector<StudySummary> studies = summarize(comparison);
  std::vector<std::pair<const StudySummary*, TrialGroup>> groups;
  for (const StudySummary& study : studies) {
    for (const TrialGroup& group : study.groups) groups.emplace_back(&study, group);
  }
  f.add("summary", groups, "One for each setting on each machine", Required,
        [](Fields& g, auto& entry) {
          const StudySummary* study = entry.first;
          TrialGroup& group = entry.second;
          g.derived("name", [&] { return study->name; }, "Of its study");
          g.derived("command", [&] { return study->command; }, "Such as `precision`");
          settings_field(g, group.settings);
          g.derived(
              "machine", [&] { return study->machines[group.machine]; }, "That its trials ran on");
          g.derived("trials", [&] { return group.trials.size(); }, "How many are done");
          g.add("measures", group.spreads, "Over its seeds and repeats", Required, spread_fields);
        });
}

}  // namespace

void fields(Fields& f, Comparison& comparison) {
  if (f.reading())
    comparison.study = f.has("study") && f.stored().json["study"] == "run" ? "run" : "report";
  header_fields(f, comparison.study, comparison.provenance);
  f.add("title", comparison.title, "The experiment's");
  f.add("source", comparison.source, "The experiment file's text, if there is just one");
  f.add("commands", comparison.commands, "Shell commands that give it again");
  f.add("notes", comparison.notes, "What was left out");
  if (!f.reading()) summary_fields(f, comparison);
  f.add("trials", comparison.trials, "Each, done or not", Required, record_fields);
}

}  // namespace assay

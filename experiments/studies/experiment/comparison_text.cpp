// A comparison in words and tables, for the terminal, the window and reports alike.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "experiments/document/format.h"
#include "experiments/studies/experiment/comparison.h"

namespace assay {
namespace {

std::string describe_counts(const Comparison& comparison) {
  const int64_t done = comparison.count(TrialStatus::Done);
  if (done == std::ssize(comparison.trials)) {
    if (done == 1) return "The one trial is done.";
    if (comparison.source.empty()) return fmt::format("This compares {} results.", done);
    return done == 2 ? "Both trials are done." : fmt::format("All {} trials are done.", done);
  }
  std::vector<std::string> counts;
  for (const auto& [status, name] : kTrialStatusNames.entries) {
    const int64_t count = comparison.count(status);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, name));
  }
  return fmt::format("Trials: {}.", fmt::join(counts, ", "));
}

// Such as "In "sweep" on machine B, the".
std::string start_of_range(const StudySummary& study, size_t machine, bool names_study) {
  const std::string letter = study.machines.size() > 1 ? format_letter(machine) : "";
  if (!names_study) return letter.empty() ? "The" : fmt::format("On machine {}, the", letter);
  return fmt::format(R"(In "{}"{}{}, the)", study.name, letter.empty() ? "" : " on machine ",
                     letter);
}

// Among the groups of one machine.
std::string describe_range(const StudySummary& study, size_t machine, const std::string& measure,
                           bool names_study) {
  std::vector<std::pair<const TrialGroup*, const Spread*>> found;
  for (const TrialGroup& group : study.groups) {
    const Spread* spread = group.machine == machine ? group.find(measure) : nullptr;
    if (spread != nullptr && !std::isnan(spread->mean())) found.emplace_back(&group, spread);
  }
  if (found.empty()) return {};
  const auto [least, most] =
      std::ranges::minmax(found, {}, [](const auto& each) { return each.second->mean(); });
  const std::string start = fmt::format(" {} {}", start_of_range(study, machine, names_study),
                                        MeasureStyle::of(measure).title);
  if (least.second->mean() == most.second->mean()) {
    return fmt::format("{} is {}{}.", start, least.second->format(),
                       found.size() > 1 ? " with every setting" : "");
  }
  const bool overlap =
      std::ranges::max(least.second->values) >= std::ranges::min(most.second->values);
  return fmt::format("{} goes from {} ({}) to {} ({}){}.", start, least.second->format(),
                     format_settings(least.first->settings), most.second->format(),
                     format_settings(most.first->settings),
                     overlap ? ", and the trials of the two overlap" : "");
}

std::vector<std::string> setting_keys(const StudySummary& study) {
  std::vector<std::string> keys;
  for (const TrialGroup& group : study.groups) {
    for (const auto& [key, value] : group.settings) {
      if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  return keys;
}

// With `of_items`, a row for each item of each group, and otherwise for each group.
Table table_of_spreads(const StudySummary& study, bool of_items) {
  const std::vector<std::string> keys = setting_keys(study);
  const std::vector<std::string> measures = study.measure_names(of_items);
  Table table{keys};
  if (study.machines.size() > 1) table.headings.emplace_back("machine");
  table.headings.emplace_back(of_items ? "item" : ">trials");
  const size_t first_measure = table.headings.size();
  for (const std::string& name : measures) {
    table.headings.push_back(fmt::format(">{}", MeasureStyle::of(name).title));
  }
  for (const TrialGroup& group : study.groups) {
    std::map<std::string, std::string> settings(group.settings.begin(), group.settings.end());
    Table::Row blank(table.headings.size());
    std::ranges::transform(keys, blank.begin(), [&](const auto& key) { return settings[key]; });
    if (study.machines.size() > 1) blank[keys.size()] = format_letter(group.machine);
    std::map<std::string, size_t> rows;
    for (const Spread& spread : group.spreads) {
      if (spread.item.empty() == of_items) continue;
      const auto [place, is_new] = rows.try_emplace(spread.item, table.rows.size());
      if (is_new) table.rows.push_back(blank);
      Table::Row& row = table.rows[place->second];
      row[first_measure - 1] = of_items ? Cell(spread.item) : Cell(group.trials.size());
      row[first_measure + (std::ranges::find(measures, spread.name) - measures.begin())] = {
          spread.format(), spread.mean()};
    }
  }
  return table;
}

}  // namespace

std::string comparison_finding(const Comparison& comparison) {
  std::string text = describe_counts(comparison);
  bool several_machines = false;
  const auto differs = [&](const TrialRecord& record) {
    return record.trial.study != comparison.trials.front().trial.study;
  };
  const bool several_studies = std::ranges::any_of(comparison.trials, differs);
  for (const StudySummary& study : summarize(comparison)) {
    const std::vector<std::string> measures = study.measure_names();
    several_machines = several_machines || study.machines.size() > 1;
    for (size_t machine = 0; machine < study.machines.size() && !measures.empty(); ++machine) {
      text += describe_range(study, machine, measures.front(), several_studies);
    }
  }
  if (several_machines) text += " Machines are shown side by side, and never pooled.";
  return text;
}

Table summary_table(const StudySummary& study) { return table_of_spreads(study, false); }

Table item_table(const StudySummary& study) { return table_of_spreads(study, true); }

}  // namespace assay

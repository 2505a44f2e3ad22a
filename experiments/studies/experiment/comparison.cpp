#include "experiments/studies/experiment/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "experiments/document/format.h"

namespace assay {
namespace {

template <class Value>
size_t index_once_added(std::vector<Value>& values, const Value& value) {
  const size_t index = std::ranges::find(values, value) - values.begin();
  if (index == values.size()) values.push_back(value);
  return index;
}

void gather_spreads(const Comparison& comparison, TrialGroup& group) {
  // Two layers may have one name, so an item is known by its name and its turn.
  using Key = std::pair<std::string, std::string>;
  std::map<std::pair<Key, int>, size_t> places;
  for (const size_t trial : group.trials) {
    std::map<Key, int> turns;
    for (const auto& [item, name, value] : comparison.trials[trial].measures) {
      const int turn = ++turns[{item, name}];
      const auto [place, is_new] = places.try_emplace({{item, name}, turn}, group.spreads.size());
      if (is_new) {
        group.spreads.push_back({turn == 1 ? item : fmt::format("{} ({})", item, turn), name, {}});
      }
      group.spreads[place->second].values.push_back(value);
    }
  }
}

StudySummary summarize_study(const Comparison& comparison, const std::vector<size_t>& trials) {
  const Trial& first = comparison.trials[trials.front()].trial;
  StudySummary summary{first.study, first.command, {}, {}};
  std::map<Settings, size_t> order;
  std::map<std::pair<size_t, size_t>, TrialGroup> groups;
  for (const size_t index : trials) {
    const TrialRecord& record = comparison.trials[index];
    const size_t setting = order.try_emplace(record.trial.settings, order.size()).first->second;
    const size_t machine = index_once_added(summary.machines, record.machine());
    TrialGroup& group = groups[{setting, machine}];
    group.settings = record.trial.settings;
    group.machine = machine;
    group.trials.push_back(index);
  }
  for (auto& [place, group] : groups) {
    gather_spreads(comparison, summary.groups.emplace_back(std::move(group)));
  }
  return summary;
}

}  // namespace

int64_t Comparison::count(TrialStatus status) const {
  return std::ranges::count(trials, status, &TrialRecord::status);
}

bool Comparison::is_lone_result() const {
  return trials.size() == 1 && source.empty() && trials.front().status == TrialStatus::Done;
}

double Spread::mean() const {
  // Rounding must not make equal values seem to vary.
  if (std::ranges::count(values, values.front()) == std::ssize(values)) return values.front();
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double Spread::deviation() const {
  if (values.size() < 2) return 0;
  const double centre = mean();
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::string Spread::format() const {
  const MeasureStyle style = MeasureStyle::of(name);
  if (style.counts_trials) {
    const auto yes = std::ranges::count(values, 1.0);
    if (yes == std::ssize(values)) return "yes";
    return yes == 0 ? "no" : fmt::format("{} of {}", yes, values.size());
  }
  return style.format(mean(), deviation());
}

const Spread* TrialGroup::find(std::string_view name, std::string_view item) const {
  const auto found = std::ranges::find_if(
      spreads, [&](const Spread& spread) { return spread.name == name && spread.item == item; });
  return found == spreads.end() ? nullptr : &*found;
}

std::vector<std::string> StudySummary::measure_names(bool of_items) const {
  std::vector<std::string> names;
  for (const TrialGroup& group : groups) {
    for (const Spread& spread : group.spreads) {
      if (spread.item.empty() != of_items) index_once_added(names, spread.name);
    }
  }
  return names;
}

std::string StudySummary::label_of(const TrialGroup& group) const {
  const std::string label = group.settings.empty() ? name : format_settings(group.settings);
  return machines.size() == 1 ? label : label + " on " + format_letter(group.machine);
}

std::vector<StudySummary> summarize(const Comparison& comparison) {
  std::vector<std::pair<std::string, std::string>> studies;
  std::map<size_t, std::vector<size_t>> trials_by_study;
  for (size_t index = 0; index < comparison.trials.size(); ++index) {
    const TrialRecord& record = comparison.trials[index];
    if (record.status != TrialStatus::Done) continue;
    const size_t study = index_once_added(studies, {record.trial.study, record.trial.command});
    trials_by_study[study].push_back(index);
  }
  std::vector<StudySummary> summaries;
  summaries.reserve(studies.size());
  for (const auto& [study, trials] : trials_by_study) {
    summaries.push_back(summarize_study(comparison, trials));
  }
  return summaries;
}

}  // namespace assay

#include <algorithm>
#include <set>

#include "experiments/document/format.h"
#include "experiments/studies/experiment/comparison.h"
#include "experiments/studies/precision/plan_text.h"

namespace assay {
namespace {

constexpr size_t kMeasuresCharted = 2;
constexpr size_t kMostSettingsDrawn = 6;  // For each study.

bool has_repeats(const StudySummary& study) {
  return std::ranges::any_of(study.groups,
                             [](const auto& group) { return group.trials.size() > 1; });
}

// An experiment may have thousands of trials, whose nodes would fill the memory.
PrecisionResult outline_of(const PrecisionResult& whole) {
  PrecisionResult outline{{}, whole.criteria, whole.metric, whole.cost, {}, {}};
  outline.report.runtime = whole.report.runtime;
  outline.report.verdict = whole.report.verdict;
  outline.exported = whole.exported;
  return outline;
}

// For each model of a precision study, a table of its plans with the runtime that measured each.
void add_plans_by_runtime(Document& document, const Comparison& comparison,
                          const StudySummary& study) {
  struct ModelPlans {
    std::string hash;
    std::string name;
    std::deque<PrecisionResult> results{};
    Words trials{};
  };
  std::deque<ModelPlans> models;
  for (const TrialGroup& group : study.groups) {
    // One setting may have met several versions of its runtime, or workers on several machines.
    std::set<std::string> runtimes;
    for (const size_t trial : group.trials) {
      const TrialRecord& record = comparison.trials[trial];
      const auto result = from_json<PrecisionResult>(load_printable_result(record.file));
      if (!runtimes.insert(describe_runtime(result.report.runtime)).second) continue;
      const std::string& hash = result.report.plan.model_hash;
      auto model = std::ranges::find(models, hash, &ModelPlans::hash);
      if (model == models.end()) {
        const auto& inputs = result.provenance.inputs;
        model =
            models.insert(model, {hash, inputs.empty() ? "" : format_path(inputs.front().path)});
      }
      model->results.push_back(outline_of(result));
      model->trials.push_back(format_path(record.trial.id));
    }
  }
  for (const ModelPlans& model : models) {
    std::vector<const PrecisionResult*> results(model.results.size());
    std::ranges::transform(model.results, results.begin(),
                           [](const auto& result) { return &result; });
    auto [table, note] = runtimes_table(results);
    table.headings.emplace_back("trial");
    for (size_t row = 0; row < results.size(); ++row)
      table.rows[row].emplace_back(model.trials[row]);
    document.add_table("Plans for " + model.name + ", by runtime", std::move(table), true);
    document.add_note(note + " Here ± is one standard error of that trial's own timings.");
  }
}

Chart spread_chart(const StudySummary& study, const std::string& measure) {
  const std::string title(MeasureStyle::of(measure).title);
  Chart chart{"By setting: " + title + '.',
              "A marker is one trial.",
              {"setting, in the table's order"},
              {title},
              {{"trials", {}, false}}};
  double setting = 0;
  for (const TrialGroup& group : study.groups) {
    ++setting;
    const Spread* spread = group.find(measure);
    if (spread == nullptr) continue;
    for (const double value : spread->values) chart.series[0].points.emplace_back(setting, value);
  }
  return chart;
}

void add_study_summary(Document& document, const Comparison& comparison,
                       const StudySummary& study) {
  const std::string command = "assay " + study.command;
  document.add_heading(study.name == study.command ? command
                                                   : fmt::format("{} ({})", study.name, command));
  for (size_t machine = 0; machine < study.machines.size(); ++machine) {
    const std::string name =
        study.machines.size() == 1 ? "Measured on " : "Machine " + format_letter(machine) + ": ";
    document.add_note(name + study.machines[machine] + '.');
  }
  const Words measures = study.measure_names();
  if (document.is_brief())
    return document.add_table({}, measures.empty() ? item_table(study) : summary_table(study));
  try {
    if (study.command == "precision") add_plans_by_runtime(document, comparison, study);
  } catch (const InputError& error) {
    document.add_note(fmt::format("The plans cannot be set side by side: {}", error.what()));
  }
  for (size_t i = 0; study.groups.size() > 1 && i < std::min(measures.size(), kMeasuresCharted);
       ++i) {
    document.add_figures("spread", {spread_chart(study, measures[i])},
                         std::pair(study, measures[i]));
  }
  document.add_table({}, summary_table(study));
  document.add_table("In detail", item_table(study), true);
}

void add_first_trials(Document& document, const Comparison& comparison, const StudySummary& study) {
  for (const TrialGroup& group :
       std::span(study.groups).first(std::min(study.groups.size(), kMostSettingsDrawn))) {
    const TrialRecord& record = comparison.trials[group.trials.front()];
    document.add_heading(
        describe_trial(record.trial) +
            (study.machines.size() > 1 ? " on " + format_letter(group.machine) : ""),
        true);
    document.add_paragraph(record.message);
    try {
      const Outcome outcome = open_result_to_show(record.file);
      // A comparison that names itself as a trial would never end.
      if (!find_study(outcome.study()).is_trial) refuse("it is a comparison too");
      for (const Document::Block& block : outcome.document(Detail::Full).blocks) {
        const auto* figures = std::get_if<Document::Figures>(&block);
        if (figures != nullptr && figures->name != "samples") document.blocks.push_back(block);
      }
    } catch (const InputError& error) {
      document.add_note(fmt::format("Its figures cannot be drawn: {}", error.what()));
    }
    document.add_commands({command_line(record.trial.command, record.provenance)});
  }
  if (study.groups.size() <= kMostSettingsDrawn) return;
  document.add_note(
      fmt::format("Only the first {} settings of \"{}\" are drawn. For another, give its trial's "
                  "file to assay report.",
                  kMostSettingsDrawn, study.name));
}

Table trials_table(const Comparison& comparison, bool done) {
  Table table{{"trial", "study", "settings", ">seed", ">repeat", done ? "result" : "status"}};
  std::string_view last_message;
  for (const TrialRecord& record : comparison.trials) {
    if ((record.status == TrialStatus::Done) != done) continue;
    std::string outcome(kTrialStatusNames.name(record.status));
    if (!done && !record.message.empty()) {
      outcome += record.message == last_message ? ", likewise" : ": " + record.message;
    }
    last_message = record.message;
    if (!record.measures.empty() && record.measures.front().item.empty()) {
      const auto& [item, name, value] = record.measures.front();
      outcome = fmt::format("{} {}", MeasureStyle::of(name).title, measure_cell(name, value).text);
    }
    const Trial& trial = record.trial;
    table.add({trial.id, trial.study, format_settings(trial.settings), std::to_string(trial.seed),
               std::to_string(trial.repeat), outcome});
  }
  return table;
}

void add_origins(Document& document, const Comparison& comparison) {
  std::vector<InputFile> inputs = comparison.provenance.inputs;
  std::map<std::vector<std::string>, int64_t> machines;
  for (const TrialRecord& record : comparison.trials) {
    if (record.status != TrialStatus::Done) continue;
    const Provenance& origin = record.provenance;
    inputs.insert(inputs.end(), origin.inputs.begin(), origin.inputs.end());
    ++machines[{origin.assay_version, origin.cpu, origin.isa, std::to_string(origin.threads)}];
  }
  Table table{{"Assay", "CPU", "vector path", ">threads", ">trials"}};
  for (const auto& [cells, trials] : machines)
    table.add({cells.begin(), cells.end()}).back() = trials;
  document.add_heading("Provenance");
  document.add_table({}, table);
  add_inputs(document, inputs);
  document.add_heading("To run it again", true);
  document.add_commands(comparison.commands);
  if (comparison.source.empty()) return;
  document.add_heading("The experiment file", true);
  const std::string& source = comparison.source;
  document.blocks.emplace_back(
      Document::Code{source.substr(0, source.find_last_not_of(" \r\n") + 1)});
}

// A row for each measure of each trial, and one for each trial that has none.
Table comparison_data(const Comparison& comparison) {
  std::vector<std::string> keys;
  for (const TrialRecord& record : comparison.trials) {
    for (const auto& [key, value] : record.trial.settings) {
      const bool has_column = key == "isa" || key == "threads";
      if (!has_column && std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  Table table{{"trial", "study", "command"}};
  table.headings.insert(table.headings.end(), keys.begin(), keys.end());
  table.headings.insert(table.headings.end(), {"seed", "trial_repeat", "cpu", "isa", "threads",
                                               "status", "item", "measure", "value", "problem"});
  for (const TrialRecord& record : comparison.trials) {
    const Trial& trial = record.trial;
    const Provenance& origin = record.provenance;
    std::map<std::string, std::string> settings(trial.settings.begin(), trial.settings.end());
    std::vector<Cell> start{trial.id, trial.study, trial.command};
    for (const std::string& key : keys) start.emplace_back(settings[key]);
    start.insert(start.end(), {std::to_string(trial.seed), std::to_string(trial.repeat), origin.cpu,
                               origin.isa, origin.cpu.empty() ? "" : std::to_string(origin.threads),
                               std::string(kTrialStatusNames.name(record.status))});
    const auto add_row = [&](std::initializer_list<Cell> rest) {
      std::vector<Cell>& row = table.rows.emplace_back(start);
      row.insert(row.end(), rest);
    };
    if (record.status != TrialStatus::Done) add_row({{}, {}, {}, record.message});
    for (const auto& [item, name, value] : record.measures) add_row({item, name, value, {}});
  }
  return table;
}

}  // namespace

void describe(Document& document, const Comparison& comparison) {
  if (comparison.is_lone_result()) {
    const Outcome lone = open_result_to_show(comparison.trials.front().file);
    if (!find_study(lone.study()).is_trial)
      refuse("the result is damaged: its trial is a comparison");
    document = lone.document(document.detail);
    return;
  }
  const std::vector<StudySummary> studies = summarize(comparison);
  const auto total = std::ssize(comparison.trials);
  document.title = comparison.title;
  document.subtitle = "Assay " + comparison.provenance.assay_version;
  if (std::ranges::any_of(studies, has_repeats))
    document.subtitle += " · ± is the standard deviation over seeds and repeats";
  document.finding = comparison_finding(comparison);
  if (comparison.trials_run) {
    document.add_note(
        fmt::format("This run took on {} of the {} trials.", *comparison.trials_run, total));
    const int64_t left = total - comparison.count(TrialStatus::Done);
    if (left > 0) document.failure = fmt::format("{} of {} trials gave no result", left, total);
  }
  document.add_notes(comparison.notes);
  document.add_table("Trials that are left to run, or do not count",
                     trials_table(comparison, false));
  for (const StudySummary& study : studies) add_study_summary(document, comparison, study);
  if (document.is_brief()) return;
  if (document.detail == Detail::Full && !studies.empty()) {
    document.add_heading("Each setting's first trial");
    for (const StudySummary& study : studies) add_first_trials(document, comparison, study);
  }
  document.add_table("Every trial", trials_table(comparison, true));
  if (document.detail == Detail::Full) add_origins(document, comparison);
  document.data = comparison_data(comparison);
}

}  // namespace assay

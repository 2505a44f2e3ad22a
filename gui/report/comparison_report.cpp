#include "gui/report/comparison_report.h"

#include <nlohmann/json.hpp>
#include <set>

#include "experiments/studies/command_line.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/spread_chart.h"
#include "gui/report/report_parts.h"
#include "gui/report/result_report.h"
#include "gui/report/runtimes_section.h"

namespace assay::gui {
namespace {

constexpr size_t kMeasuresCharted = 2;
constexpr size_t kMostSettingsDrawn = 6;  // For each study.
constexpr int kSpreadRowHeight = 24;
constexpr int kSpreadFrameHeight = 90;

bool hasRepeats(const StudySummary& study) {
  return std::ranges::any_of(study.groups,
                             [](const auto& group) { return group.trials.size() > 1; });
}

void addSpreadCharts(Report& report, const StudySummary& study) {
  std::vector<std::string> measures = study.measure_names();
  measures.resize(study.groups.size() == 1 ? 0 : std::min(measures.size(), kMeasuresCharted));
  const int height = std::min<int64_t>(
      kReportRoom.height(), kSpreadFrameHeight + kSpreadRowHeight * std::ssize(study.groups));
  for (const std::string& measure : measures) {
    addChart<SpreadChart>(report, "By setting: " + toText(MeasureStyle::of(measure).title) + '.',
                          hasRepeats(study) ? "A marker is the mean, and a tick is one trial."
                                            : "A marker is one trial.",
                          [&](SpreadChart& chart) { chart.setStudy(&study, measure); },
                          {kReportRoom.width(), height});
  }
}

void addStudySummary(Report& report, const Comparison& comparison, const StudySummary& study) {
  const QString command = "assay " + toText(study.command);
  report.blocks.emplace_back(Report::Heading{
      study.name == study.command ? command : toText(study.name) + " (" + command + ')'});
  for (size_t machine = 0; machine < study.machines.size(); ++machine) {
    const std::string name =
        study.machines.size() == 1 ? "Measured on " : "Machine " + machine_letter(machine) + ": ";
    addNote(report, toText(name + study.machines[machine] + '.'));
  }
  if (study.command == "precision") addRuntimesSection(report, comparison, study);
  addSpreadCharts(report, study);
  addTable(report, {}, summary_table(study));
  addTable(report, "In detail", item_table(study), true);
}

void addFirstTrials(Report& report, const Comparison& comparison, const StudySummary& study) {
  for (size_t index = 0; index < std::min(study.groups.size(), kMostSettingsDrawn); ++index) {
    const TrialGroup& group = study.groups[index];
    const TrialRecord& record = comparison.trials[group.trials.front()];
    QString heading = toText(describe_trial(record.trial));
    if (study.machines.size() > 1) heading += " on " + toText(machine_letter(group.machine));
    report.blocks.emplace_back(Report::Heading{heading, true});
    report.blocks.emplace_back(Report::Paragraph{toText(record.message)});
    try {
      addStudyFigures(report, loadPrintableResult(record.file));
    } catch (const InputError& error) {
      addNote(report, "Its figures cannot be drawn: " + toText(error.what()));
    }
    addCommands(report, {command_line(record.trial.command, record.provenance)});
  }
  if (study.groups.size() <= kMostSettingsDrawn) return;
  addNote(report, "Only the first " + pluralText(kMostSettingsDrawn, "setting") + " of \"" +
                      toText(study.name) +
                      "\" are drawn. For another, give its trial's file to assay report.");
}

ShownTable trialsTable(const Comparison& comparison, bool done) {
  ShownTable table{{"trial", "study", "settings", ">seed", ">repeat", done ? "result" : "problem"}};
  for (const TrialRecord& record : comparison.trials) {
    if ((record.status == TrialStatus::Done) != done) continue;
    std::string outcome(kTrialStatusNames.name(record.status));
    if (!done && !record.message.empty()) outcome += ": " + record.message;
    if (!record.measures.empty() && record.measures.front().item.empty()) {
      const auto& [item, name, value] = record.measures.front();
      outcome = fmt::format("{} {}", MeasureStyle::of(name).title, measureCell(name, value));
    }
    const Trial& trial = record.trial;
    table.rows.push_back({trial.id, trial.study, format_settings(trial.settings),
                          std::to_string(trial.seed), std::to_string(trial.repeat), outcome});
  }
  return table;
}

void addOrigins(Report& report, const Comparison& comparison) {
  std::vector<InputFile> inputs = comparison.provenance.inputs;
  std::map<std::vector<std::string>, int64_t> machines;
  for (const TrialRecord& record : comparison.trials) {
    if (record.status != TrialStatus::Done) continue;
    const Provenance& origin = record.provenance;
    inputs.insert(inputs.end(), origin.inputs.begin(), origin.inputs.end());
    ++machines[{origin.assay_version, origin.cpu, origin.isa, std::to_string(origin.threads)}];
  }
  ShownTable table{{"Assay", "CPU", "vector path", ">threads", ">trials"}};
  for (const auto& [cells, trials] : machines) {
    table.rows.emplace_back(cells).push_back(std::to_string(trials));
  }
  report.blocks.emplace_back(Report::Heading{"Provenance"});
  addTable(report, {}, table);
  addInputs(report, inputs);
  report.blocks.emplace_back(Report::Heading{"To run it again", true});
  addCommands(report, comparison.commands);
  if (comparison.source.empty()) return;
  report.blocks.emplace_back(Report::Heading{"The experiment file", true});
  report.blocks.emplace_back(Report::Code{toText(comparison.source).trimmed()});
}

}  // namespace

Report reportOfComparison(const Comparison& comparison) {
  const std::vector<StudySummary> studies = summarize(comparison);
  Report report{toText(comparison.title), "Assay " + toText(comparison.provenance.assay_version)};
  if (std::ranges::any_of(studies, hasRepeats)) {
    report.subtitle += " · ± is the standard deviation over seeds and repeats";
  }
  report.blocks.emplace_back(Report::Paragraph{toText(comparison_finding(comparison))});
  addNotes(report, comparison.notes);
  addTable(report, "Trials that do not count", trialsTable(comparison, false));
  for (const StudySummary& study : studies) addStudySummary(report, comparison, study);
  if (!studies.empty()) report.blocks.emplace_back(Report::Heading{"Each setting's first trial"});
  for (const StudySummary& study : studies) addFirstTrials(report, comparison, study);
  addTable(report, "Every trial", trialsTable(comparison, true));
  addOrigins(report, comparison);
  return report;
}

}  // namespace assay::gui

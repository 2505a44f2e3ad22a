#include "gui/views/experiment/experiment_document.h"

namespace assay::gui {
namespace {

std::vector<std::string> rowOfTrial(const TrialRecord& record, size_t index) {
  std::string value;
  std::string remark = record.message;
  if (!record.measures.empty() && record.measures.front().item.empty()) {
    const Measure& first = record.measures.front();
    const MeasureStyle style = MeasureStyle::of(first.name);
    value = style.format(first.value);
    remark = style.title;
  }
  const Trial& trial = record.trial;
  return {std::to_string(index + 1),
          std::string(kTrialStatusNames.name(record.status)),
          trial.study,
          format_settings(trial.settings),
          std::to_string(trial.seed),
          std::to_string(trial.repeat),
          value,
          remark};
}

}  // namespace

ExperimentDocument::Pointer ExperimentDocument::of(Comparison comparison) {
  const auto document = std::make_shared<ExperimentDocument>(std::move(comparison));
  const std::vector<TrialRecord>& records = document->comparison.trials;
  document->finding = comparison_finding(document->comparison);
  document->trials.headings = {">#",    "status",  "study",   "settings",
                               ">seed", ">repeat", ">result", "note"};
  for (size_t index = 0; index < records.size(); ++index) {
    document->trials.rows.push_back(rowOfTrial(records[index], index));
  }
  document->studies = summarize(document->comparison);
  for (const StudySummary& study : document->studies) {
    document->summaries.push_back(summary_table(study));
    document->details.push_back(item_table(study));
  }
  return document;
}

}  // namespace assay::gui

#include "gui/report/runtimes_section.h"

#include <nlohmann/json.hpp>
#include <set>

#include "experiments/studies/precision/precision_file.h"
#include "gui/figures/figure_text.h"
#include "gui/models/runtimes_table.h"
#include "gui/report/report_parts.h"
#include "gui/views/file_button.h"
#include "gui/views/precision/precision_document.h"

namespace assay::gui {
namespace {

struct ModelPlans {
  std::string hash;
  QString name;
  std::vector<PrecisionResult> results{};
  std::vector<std::string> trials{};
};

/// An experiment may have thousands of trials, whose nodes would fill the memory.
PrecisionResult outlineOf(const PrecisionResult& whole) {
  PrecisionResult outline{{}, whole.criteria, whole.metric, whole.cost, {}, {}};
  outline.report.runtime = whole.report.runtime;
  outline.report.verdict = whole.report.verdict;
  outline.report.chosen = whole.report.chosen;
  outline.exported = whole.exported;
  return outline;
}

std::vector<ModelPlans> plansByModel(const Comparison& comparison, const StudySummary& study) {
  std::vector<ModelPlans> models;
  for (const TrialGroup& group : study.groups) {
    // One setting may have met several versions of its runtime, or workers on several machines.
    std::set<std::string> runtimes;
    for (const size_t trial : group.trials) {
      const TrialRecord& record = comparison.trials[trial];
      const PrecisionResult result = precision_result_from_json(loadPrintableResult(record.file));
      if (!runtimes.insert(describe_runtime(result.report.runtime)).second) continue;
      const std::string& hash = result.report.plan.model_hash;
      auto model = std::ranges::find(models, hash, &ModelPlans::hash);
      if (model == models.end()) {
        model = models.insert(model, {hash, shortPath(inputPath(result.provenance, "model"))});
      }
      model->results.push_back(outlineOf(result));
      model->trials.push_back(shortPath(toText(record.trial.id)).toStdString());
    }
  }
  return models;
}

void addModelPlans(Report& report, const ModelPlans& model) {
  std::vector<const PrecisionResult*> results(model.results.size());
  std::ranges::transform(model.results, results.begin(),
                         [](const PrecisionResult& result) { return &result; });
  auto [table, note] = runtimesTable(results);
  table.headings.emplace_back("trial");
  for (size_t row = 0; row < results.size(); ++row) table.rows[row].push_back(model.trials[row]);
  addTable(report, "Plans for " + model.name + ", by runtime", std::move(table), true);
  addNote(report, toText(note) + " Here ± is one standard error of that trial's own timings.");
}

}  // namespace

void addRuntimesSection(Report& report, const Comparison& comparison, const StudySummary& study) {
  try {
    for (const ModelPlans& model : plansByModel(comparison, study)) addModelPlans(report, model);
  } catch (const InputError& error) {
    addNote(report, "The plans cannot be set side by side: " + toText(error.what()));
  }
}

}  // namespace assay::gui

#include "gui/views/experiment/experiment_board.h"

#include <QComboBox>
#include <QHeaderView>
#include <QSplitter>
#include <algorithm>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

Table::Row rowOfTrial(const TrialRecord& record, size_t index) {
  Cell value;
  std::string remark = record.message;
  if (!record.measures.empty() && record.measures.front().item.empty()) {
    const Measure& first = record.measures.front();
    value = measure_cell(first.name, first.value);
    remark = MeasureStyle::of(first.name).title;
  }
  const Trial& trial = record.trial;
  return {index + 1,
          kTrialStatusNames.name(record.status),
          trial.study,
          format_settings(trial.settings),
          Cell(std::to_string(trial.seed), trial.seed),
          trial.repeat,
          value,
          remark};
}

// A finding has a sentence for each study, and the headline has room for a few.
constexpr qsizetype kLongestExperimentFinding = 480;

// Where all the trials have the same study or repeat, the notes can have its room.
void hideIdleColumns(QTableView& view, const Table& table) {
  for (int column = 0; column < std::ssize(table.headings); ++column) {
    const bool optional = table.headings[column] == "study" || table.headings[column] == ">repeat";
    const auto same = [&](const auto& row) { return row[column] == table.rows.front()[column]; };
    view.setColumnHidden(column, optional && std::ranges::all_of(table.rows, same));
  }
}

// Keeps the choice where it can, and leaves an open list alone if nothing has changed.
void offer(QComboBox& choice, const QStringList& items) {
  bool same = choice.count() == items.size();
  for (int i = 0; same && i < choice.count(); ++i) same = choice.itemText(i) == items[i];
  choice.setVisible(!items.isEmpty());
  if (same) return;
  const QString chosen = choice.currentText();
  choice.clear();
  choice.addItems(items);
  choice.setCurrentText(chosen);
}

HeadlineText headlineOfExperiment(const ExperimentScene* scene) {
  if (scene == nullptr) {
    return {.finding = "Choose an experiment file, and press Run to run the trials that are left."};
  }
  const Comparison& comparison = scene->comparison;
  const int64_t done = comparison.count(TrialStatus::Done);
  const bool whole = done == std::ssize(comparison.trials);
  HeadlineText text{{{QString("%1 of %2").arg(done).arg(comparison.trials.size()), "trials done",
                      whole ? Tone::Good : Tone::Normal}},
                    toText(scene->finding),
                    toText(comparison.title) + " · double-click a trial to open its result"};
  for (const auto status : {TrialStatus::Failed, TrialStatus::Damaged, TrialStatus::Duplicate}) {
    if (comparison.count(status) == 0) continue;
    text.figures.push_back({QString::number(comparison.count(status)),
                            toText(kTrialStatusNames.name(status)), Tone::Bad});
  }
  if (text.finding.size() > kLongestExperimentFinding) {
    text.finding = text.finding.left(kLongestExperimentFinding) + "…";
  }
  return text;
}

}  // namespace

ExperimentScene::Pointer ExperimentScene::of(Comparison comparison) {
  const auto scene = std::make_shared<ExperimentScene>(std::move(comparison));
  const std::vector<TrialRecord>& records = scene->comparison.trials;
  scene->finding = comparison_finding(scene->comparison);
  scene->trials.headings = {">#",    "status",  "study",   "settings",
                            ">seed", ">repeat", ">result", "note"};
  for (size_t index = 0; index < records.size(); ++index) {
    scene->trials.rows.push_back(rowOfTrial(records[index], index));
  }
  scene->studies = summarize(scene->comparison);
  for (const StudySummary& study : scene->studies) {
    scene->summaries.push_back(summary_table(study));
    scene->details.push_back(item_table(study));
  }
  return scene;
}

ExperimentBoard::ExperimentBoard() {
  trials_->horizontalHeader()->setStretchLastSection(true);
  chart_->setMinimumSize(240, 150);
  QSplitter* top = splitterOf(
      Qt::Horizontal,
      {{new Panel("Trials", trials_), 55}, {new Panel("Spread", chart_, {study_, measure_}), 45}});
  auto* summary = new Panel("Mean ± standard deviation", summary_, {level_});
  layOutColumn(this, {headline_, {splitterOf(Qt::Vertical, {{top, 62}, {summary, 38}}), 1}});

  connect(study_, &QComboBox::activated, this, &ExperimentBoard::showStudy);
  connect(level_, &QComboBox::activated, this, &ExperimentBoard::showStudy);
  connect(measure_, &QComboBox::activated, this, &ExperimentBoard::showMeasure);
  connect(trials_, &RowTable::rowPicked, this, [this](int row) {
    study_->setCurrentText(toText(scene_->comparison.trials[row].trial.study));
    showStudy();
  });
  connect(trials_, &QTableView::activated, this, [this](const QModelIndex& cell) {
    if (!cell.isValid()) return;
    const TrialRecord& record = scene_->comparison.trials[trials_->rowOf(cell)];
    if (record.status == TrialStatus::Done) trialActivated(toText(record.file.string()));
  });
  setScene(nullptr);
}

void ExperimentBoard::setScene(ExperimentScene::Pointer scene) {
  scene_ = std::move(scene);
  QStringList names;
  if (scene_) {
    for (const StudySummary& study : scene_->studies) names << toText(study.name);
  }
  offer(*study_, names);
  headline_->setText(headlineOfExperiment(scene_.get()));
  trials_->setTable({scene_, scene_ ? &scene_->trials : nullptr});
  if (scene_) hideIdleColumns(*trials_, scene_->trials);
  showStudy();
}

void ExperimentBoard::showStudy() {
  const int index = study_->currentIndex();
  const Table* table = nullptr;
  QStringList titles;
  if (index >= 0) {
    table = &(level_->currentIndex() == 0 ? scene_->summaries : scene_->details)[index];
    for (const std::string& name : scene_->studies[index].measure_names()) {
      titles << toText(MeasureStyle::of(name).title);
    }
  }
  summary_->setTable({scene_, table});
  offer(*measure_, titles);
  showMeasure();
}

void ExperimentBoard::showMeasure() {
  if (measure_->currentIndex() < 0) return chart_->setStudy(nullptr, {});
  const StudySummary& study = scene_->studies[study_->currentIndex()];
  chart_->setStudy(&study, study.measure_names()[measure_->currentIndex()]);
}

}  // namespace assay::gui

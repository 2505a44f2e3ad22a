#include "gui/views/experiment/experiment_board.h"

#include <QComboBox>
#include <QHeaderView>
#include <QSortFilterProxyModel>
#include <QSplitter>
#include <QTableView>
#include <QVBoxLayout>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/spread_chart.h"
#include "gui/models/shown_table_model.h"
#include "gui/views/board_parts.h"
#include "gui/views/headline.h"

namespace assay::gui {
namespace {

// A finding has a sentence for each study, and the headline has room for a few.
constexpr qsizetype kLongestExperimentFinding = 480;
constexpr int kTrialRowPadding = 8;

QTableView* newShownTable(const QString& name) {
  auto* table = new QTableView;
  auto* sorted = new QSortFilterProxyModel(table);
  sorted->setSourceModel(new ShownTableModel(table));
  sorted->setSortRole(Qt::UserRole);
  table->setModel(sorted);
  setUpRowTable(*table, name, kTrialRowPadding);
  table->setObjectName(name);
  table->sortByColumn(-1, Qt::AscendingOrder);  // As the experiment lists them.
  return table;
}

QSortFilterProxyModel& sorterOf(const QTableView& table) {
  return *static_cast<QSortFilterProxyModel*>(table.model());
}

void showTable(QTableView& view, const ExperimentDocument::Pointer& owner,
               const ShownTable* table) {
  static_cast<ShownTableModel*>(sorterOf(view).sourceModel())
      ->setTable(table == nullptr ? std::make_shared<const ShownTable>()
                                  : std::shared_ptr<const ShownTable>(owner, table));
  // A stretched column keeps at least the width that it had.
  const bool stretched = view.horizontalHeader()->stretchLastSection();
  view.horizontalHeader()->setStretchLastSection(false);
  view.resizeColumnsToContents();
  view.horizontalHeader()->setStretchLastSection(stretched);
}

// Where all the trials have the same study or repeat, the notes can have its room.
void hideIdleColumns(QTableView& view, const ShownTable& table) {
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

HeadlineText headlineOfExperiment(const ExperimentDocument* document) {
  if (document == nullptr) {
    return {.finding = "Choose an experiment file, and press Run to run the trials that are left."};
  }
  const Comparison& comparison = document->comparison;
  const int64_t done = comparison.count(TrialStatus::Done);
  const bool whole = done == std::ssize(comparison.trials);
  HeadlineText text{{{QString("%1 of %2").arg(done).arg(comparison.trials.size()), "trials done",
                      whole ? ThemedLabel::Tone::Good : ThemedLabel::Tone::Normal}},
                    toText(document->finding),
                    toText(comparison.title) + " · double-click a trial to open its result"};
  for (const auto status : {TrialStatus::Failed, TrialStatus::Damaged, TrialStatus::Duplicate}) {
    if (comparison.count(status) == 0) continue;
    text.figures.push_back({QString::number(comparison.count(status)),
                            toText(kTrialStatusNames.name(status)), ThemedLabel::Tone::Bad});
  }
  if (text.finding.size() > kLongestExperimentFinding) {
    text.finding = text.finding.left(kLongestExperimentFinding) + "…";
  }
  return text;
}

}  // namespace

ExperimentBoard::ExperimentBoard()
    : headline_(new Headline),
      trials_(newShownTable("Trials")),
      summary_(newShownTable("Summary")),
      chart_(new SpreadChart),
      study_(headingChoice("Study on show")),
      measure_(headingChoice("Measure on show")),
      level_(headingChoice("Rows on show", {"Whole results", "In detail"})) {
  trials_->horizontalHeader()->setStretchLastSection(true);
  chart_->setMinimumSize(240, 150);
  QSplitter* top = splitterOf(
      Qt::Horizontal,
      {{new Panel("Trials", trials_), 55}, {chartPanel("Spread", chart_, {study_, measure_}), 45}});
  Panel* summary = chartPanel("Mean ± standard deviation", summary_, {level_});
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(kBoardGap);
  layout->addWidget(headline_);
  layout->addWidget(splitterOf(Qt::Vertical, {{top, 62}, {summary, 38}}), 1);

  connect(study_, &QComboBox::activated, this, &ExperimentBoard::showStudy);
  connect(level_, &QComboBox::activated, this, &ExperimentBoard::showStudy);
  connect(measure_, &QComboBox::activated, this, &ExperimentBoard::showMeasure);
  connect(trials_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [this](const QModelIndex& row) {
            if (const TrialRecord* record = recordAt(row)) {
              study_->setCurrentText(toText(record->trial.study));
              showStudy();
            }
          });
  connect(trials_, &QTableView::activated, this, [this](const QModelIndex& row) {
    const TrialRecord* record = recordAt(row);
    if (record == nullptr || record->status != TrialStatus::Done) return;
    trialActivated(toText(record->file.string()));
  });
  setDocument(nullptr);
}

void ExperimentBoard::setDocument(ExperimentDocument::Pointer document) {
  document_ = std::move(document);
  QStringList names;
  if (document_) {
    for (const StudySummary& study : document_->studies) names << toText(study.name);
  }
  offer(*study_, names);
  headline_->setText(headlineOfExperiment(document_.get()));
  showTable(*trials_, document_, document_ ? &document_->trials : nullptr);
  if (document_) hideIdleColumns(*trials_, document_->trials);
  showStudy();
}

const TrialRecord* ExperimentBoard::recordAt(const QModelIndex& row) const {
  const int index = sorterOf(*trials_).mapToSource(row).row();
  const bool known = document_ && index >= 0 && index < std::ssize(document_->comparison.trials);
  return known ? &document_->comparison.trials[index] : nullptr;
}

void ExperimentBoard::showStudy() {
  const int index = study_->currentIndex();
  const ShownTable* table = nullptr;
  QStringList titles;
  if (index >= 0) {
    table = &(level_->currentIndex() == 0 ? document_->summaries : document_->details)[index];
    for (const std::string& name : document_->studies[index].measure_names()) {
      titles << toText(MeasureStyle::of(name).title);
    }
  }
  showTable(*summary_, document_, table);
  offer(*measure_, titles);
  showMeasure();
}

void ExperimentBoard::showMeasure() {
  if (measure_->currentIndex() < 0) return chart_->setStudy(nullptr, {});
  const StudySummary& study = document_->studies[study_->currentIndex()];
  chart_->setStudy(&study, study.measure_names()[measure_->currentIndex()]);
}

}  // namespace assay::gui

#include "gui/views/precision/runtimes_panel.h"

#include <QAction>
#include <QBoxLayout>
#include <QHeaderView>
#include <QTableView>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/models/runtimes_table.h"
#include "gui/models/shown_table_model.h"
#include "gui/views/board_parts.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

RuntimesPanel::RuntimesPanel()
    : Panel("Runtimes"),
      model_(new ShownTableModel(this)),
      table_(new QTableView),
      note_(new ThemedLabel({}, ThemedLabel::Tone::Muted)),
      show_(new QAction("Show", this)),
      compare_(new QAction("Mark Differences", this)) {
  table_->setModel(model_);
  setUpRowTable(*table_, "Runtimes", 7);
  table_->setSortingEnabled(false);
  note_->setWordWrap(true);
  note_->setMinimumWidth(1);
  note_->setContentsMargins(10, 4, 10, 6);
  body().addWidget(table_, 1);
  body().addWidget(note_);
  show_->setToolTip("Bring back the selected plan, as a double click does");
  compare_->setToolTip("Mark the nodes that differ in the selected plan");
  addTool(show_);
  addTool(compare_);

  // Showing a plan refills the rows, so it must not be passed by a reference into them.
  connect(show_, &QAction::triggered, this,
          [this] { showRequested(PrecisionDocument(*selectedOther())); });
  connect(compare_, &QAction::triggered, this, [this] { comparisonRequested(*selectedOther()); });
  connect(table_, &QTableView::activated, show_, &QAction::trigger);
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          &RuntimesPanel::offerActions);
}

void RuntimesPanel::setDocument(const PrecisionDocument& document) {
  const auto report = document.report();
  std::erase_if(plans_, [&](const PrecisionDocument& kept) {
    return !kept.hasNodesOf(document) ||
           (report && report->plan.model_hash != kept.report()->plan.model_hash);
  });
  onShow_ = report ? document.result : nullptr;
  if (report) {
    const auto row = std::ranges::find_if(plans_, [&](const PrecisionDocument& kept) {
      return kept.report()->runtime == report->runtime &&
             kept.result->cost == document.result->cost;
    });
    (row == plans_.end() ? plans_.emplace_back() : *row) = document;
  }
  fillTable();
}

const PrecisionDocument* RuntimesPanel::selectedOther() const {
  const QModelIndexList rows = table_->selectionModel()->selectedRows();
  if (rows.isEmpty() || rows.front().row() >= std::ssize(plans_)) return nullptr;
  const PrecisionDocument& plan = plans_[rows.front().row()];
  return onShow_ && plan.result != onShow_ ? &plan : nullptr;
}

void RuntimesPanel::fillTable() {
  std::vector<const PrecisionResult*> results(plans_.size());
  std::ranges::transform(plans_, results.begin(),
                         [](const PrecisionDocument& plan) { return plan.result.get(); });
  RuntimesTable shown = runtimesTable(results);
  model_->setTable(std::make_shared<const ShownTable>(std::move(shown.table)));
  // While it stretches, the last column would keep its old width as its least.
  table_->horizontalHeader()->setStretchLastSection(false);
  table_->resizeColumnsToContents();
  // With no grid, only a gap keeps one number from running into the next.
  for (int column = 1; column + 1 < model_->columnCount({}); ++column) {
    table_->setColumnWidth(column,
                           table_->columnWidth(column) + fontMetrics().horizontalAdvance('0'));
  }
  table_->horizontalHeader()->setStretchLastSection(true);
  const auto row = std::ranges::find(results, onShow_.get()) - results.begin();
  selectRow(*table_, model_->index(static_cast<int>(row), 0));

  QStringList sentences;
  if (!plans_.empty()) sentences << toText(shown.note);
  if (plans_.size() < 2) {
    sentences << "Analyse this model in another runtime, or open its saved result, to see the "
                 "plans side by side.";
  }
  note_->setText(sentences.join(' '));
  offerActions();
}

void RuntimesPanel::offerActions() {
  for (QAction* action : {show_, compare_}) action->setEnabled(selectedOther() != nullptr);
}

}  // namespace assay::gui

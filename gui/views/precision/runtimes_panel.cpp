#include "gui/views/precision/runtimes_panel.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTableView>
#include <algorithm>

#include "experiments/studies/precision/plan_text.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {

RuntimesPanel::RuntimesPanel() : Panel("Runtimes") {
  table_->horizontalHeader()->setStretchLastSection(true);
  table_->setSortingEnabled(false);

  note_->setContentsMargins(10, 4, 10, 6);
  body().addWidget(table_, 1);
  body().addWidget(note_);
  show_->setToolTip("Bring back the selected plan, as a double click does");
  compare_->setToolTip("Mark the nodes that differ in the selected plan");
  addTool(show_);
  addTool(compare_);

  // Showing a plan refills the rows, so it must not be passed by a reference into them.
  connect(show_, &QAction::triggered, this,
          [this] { showRequested(PrecisionScene(*selectedOther())); });
  connect(compare_, &QAction::triggered, this, [this] { comparisonRequested(*selectedOther()); });
  connect(table_, &QTableView::activated, show_, &QAction::trigger);
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          &RuntimesPanel::offerActions);
}

void RuntimesPanel::setScene(const PrecisionScene& scene) {
  const auto report = scene.report();
  std::erase_if(plans_, [&](const PrecisionScene& kept) {
    return !kept.hasNodesOf(scene) ||
           (report && report->plan.model_hash != kept.report()->plan.model_hash);
  });
  onShow_ = report ? scene.result : nullptr;
  if (report) {
    const auto row = std::ranges::find_if(plans_, [&](const PrecisionScene& kept) {
      return kept.report()->runtime == report->runtime && kept.result->cost == scene.result->cost;
    });
    (row == plans_.end() ? plans_.emplace_back() : *row) = scene;
  }
  fillTable();
}

const PrecisionScene* RuntimesPanel::selectedOther() const {
  const QModelIndexList rows = table_->selectionModel()->selectedRows();
  if (rows.isEmpty() || rows.front().row() >= std::ssize(plans_)) return nullptr;
  const PrecisionScene& plan = plans_[rows.front().row()];
  return onShow_ && plan.result != onShow_ ? &plan : nullptr;
}

void RuntimesPanel::fillTable() {
  std::vector<const PrecisionResult*> results(plans_.size());
  std::ranges::transform(plans_, results.begin(),
                         [](const PrecisionScene& plan) { return plan.result.get(); });
  RuntimesTable shown = runtimes_table(results);
  table_->setTable(std::make_shared<const Table>(std::move(shown.table)));
  const auto row = std::ranges::find(results, onShow_.get()) - results.begin();
  table_->select(static_cast<int>(row));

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

#include "gui/views/precision/compare_menu.h"

#include <utility>

#include "experiments/studies/precision/precision_file.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {

CompareMenu::CompareMenu(JobRunner& jobs, QWidget* parent)
    : QMenu("Compare &With", parent), loading_(jobs) {
  previousAction_ = addAction("The Previous Plan", Qt::CTRL | Qt::Key_D, this,
                              [this] { choose("the previous plan", *previous_); });
  addAction("The Fixed Rule", this, [this] {
    const PlanPoint& rule = document_.report()->fixed_rule;
    planChosen({"the fixed rule", rule, rule.speedup > 0});
  });
  oracleAction_ = addAction("The Oracle", this,
                            [this] { planChosen({"the oracle", *document_.report()->oracle}); });
  addAction("A Saved Result…", this, [this] {
    askForFiles(parentWidget(), "Compare With", "Assay results (*.json)",
                [this](const QStringList& paths) { load(paths.front()); });
  });
  connect(&loading_, &JobSlot::failed, this, [this](const QString& cause) {
    showFailure(parentWidget(), "The plans cannot be compared.", cause);
  });
}

void CompareMenu::setDocument(const PrecisionDocument& document) {
  if (!document.hasNodesOf(document_)) {
    loading_.cancel();
    document_ = {};
    previous_.reset();
  }
  const auto report = document.report();
  if (report && document.result != document_.result) {
    previous_ = std::exchange(document_, document).result;
  }
  for (QAction* action : actions()) action->setEnabled(report != nullptr);
  previousAction_->setEnabled(report && previous_);
  oracleAction_->setEnabled(report && report->oracle);
}

void CompareMenu::load(const QString& path) {
  loading_.start(
      JobKind::Plain,
      [path, graph = document_.graph](JobLink& /*link*/) {
        PrecisionResult other = load_precision_result(toPath(path));
        if (!sameNodes(other.graph, *graph)) {
          refuse("{}: it is the result of another model", path.toStdString());
        }
        return other;
      },
      [this, path](const PrecisionResult& other) { choose(path.section('/', -1), other); });
}

void CompareMenu::choose(const QString& name, const PrecisionResult& other) {
  const PrecisionResult& own = *document_.result;
  // Bitops are the same everywhere, but times are those of one runtime on one CPU.
  const bool sameCost = other.cost == own.cost && (own.cost != CostMeasure::Time ||
                                                   other.report.runtime == own.report.runtime);
  planChosen({name, other.report.chosen, sameCost && other.metric == own.metric});
}

}  // namespace assay::gui

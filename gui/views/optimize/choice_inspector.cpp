#include "gui/views/optimize/choice_inspector.h"

#include <QGridLayout>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/stream_moment.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

ChoiceInspector::ChoiceInspector() : reasoning_(new ThemedLabel), table_(new QWidget) {
  using Tone = ThemedLabel::Tone;
  reasoning_->setWordWrap(true);
  auto* grid = new QGridLayout(table_);
  grid->setContentsMargins({});
  grid->setVerticalSpacing(0);
  grid->addWidget(new ThemedLabel("Expected", Tone::Muted), 0, 1, Qt::AlignRight);
  grid->addWidget(new ThemedLabel("Outcome", Tone::Muted), 0, 2, Qt::AlignRight);
  grid->setColumnMinimumWidth(2, fontMetrics().horizontalAdvance("best: 9999 passes"));
  int line = 0;
  for (Row& row : rows_) {
    row = {new ThemedLabel, new ThemedLabel, new ThemedLabel};
    grid->addWidget(row.name, ++line, 0);
    grid->addWidget(row.expected, line, 1, Qt::AlignRight);
    grid->addWidget(row.outcome, line, 2, Qt::AlignRight);
  }

  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(10, 4, 10, 4);
  layout->addWidget(table_);
  layout->addWidget(reasoning_);
  layout->addStretch();
  setWidget(page);
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  setBackgroundRole(QPalette::Base);
  setAccessibleName("The selector's reasons");
}

void ChoiceInspector::setProblem(const ProblemOutcome* problem) {
  using Tone = ThemedLabel::Tone;
  table_->setVisible(problem != nullptr);
  reasoning_->setTone(problem != nullptr ? Tone::Normal : Tone::Muted);
  reasoning_->setText(problem != nullptr ? toText(problem->reasoning)
                                         : "The selector explains each choice here.");
  if (problem == nullptr) return;
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    const Row& row = rows_[index_of(algorithm)];
    QFont weight = font();
    weight.setBold(algorithm == problem->chosen);
    row.name->setFont(weight);
    row.name->setText(optimizerTitle(algorithm));
    row.expected->setText(QString::number(problem->expected_scores[index_of(algorithm)], 'f', 2));
    const auto run = std::ranges::find(problem->runs, algorithm, &RunSummary::algorithm);
    const bool ran = run != problem->runs.end();
    const QString best = algorithm == problem->oracle ? "best: " : "";
    row.outcome->setText(ran ? best + outcomeText(*run) : "not run");
    row.outcome->setToolTip(ran ? literalToolTip(toText(run->finding)) : QString());
    const Tone plain = ran && run->converged() ? Tone::Normal : Tone::Muted;
    row.outcome->setTone(algorithm == problem->oracle ? Tone::Good : plain);
  }
}

}  // namespace assay::gui

#pragma once

#include <QScrollArea>
#include <QVariantAnimation>
#include <QWidget>
#include <vector>

#include "experiments/studies/optimize/optimize_study.h"
#include "gui/figures/optimize_charts.h"

class QComboBox;
class QSplitter;

namespace assay::gui {

class ChoiceChart;
class Headline;
class Panel;
class RaceChart;
class RegretChart;
class ScoreChart;
class SpectrumChart;
class ThemedLabel;

/// The selector's reasons for one choice, and how each optimiser then fared.
class ChoiceInspector : public QScrollArea {
 public:
  ChoiceInspector();

  /// Null for none.
  void setProblem(const ProblemOutcome* problem);

 private:
  struct Row {
    ThemedLabel* name;
    ThemedLabel* expected;
    ThemedLabel* outcome;
  };

  ThemedLabel* reasoning_;
  QWidget* table_;
  PerAlgorithm<Row> rows_{};
};

/// The optimiser view's headline and charts, drawn from results alone.
class OptimizeBoard : public QWidget {
  Q_OBJECT

 public:
  /// A stream plays problem by problem. A single problem plays its race, in this many steps.
  static constexpr int kRaceSteps = 100;

  OptimizeBoard();

  /// `earlier` are drawn beside it. A result that follows an unfinished one is taken as its
  /// growth, and keeps the zoom.
  void setResult(std::shared_ptr<const OptimizeResult> result, std::vector<StreamMoment> earlier,
                 int position);
  void setPosition(int position);

  const StreamMoment& moment() const { return moment_; }

 signals:
  void problemClicked(int number);

 private:
  void arrange(bool stream);
  void drawScores();
  void drawTensor();

  StreamMoment moment_;
  std::vector<StreamMoment> earlier_;
  Headline* headline_;
  ScoreChart* scores_;
  RegretChart* regrets_;
  ChoiceChart* choices_;
  RaceChart* race_;
  SpectrumChart* spectrum_;
  ThemedLabel* characteristics_;
  ThemedLabel* notes_;
  ChoiceInspector* inspector_;
  QComboBox* score_;
  QAction* replay_;
  QVariantAnimation replaying_;
  Panel* racePanel_;
  QSplitter* top_ = nullptr;
  QSplitter* bottom_ = nullptr;
  std::vector<QWidget*> streamPanels_;
};

/// Such as "80 problems, least squares then lasso: 1.12×".
QString runText(const OptimizeResult& result);

}  // namespace assay::gui

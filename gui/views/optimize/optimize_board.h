#pragma once

#include <QAction>
#include <QStackedWidget>
#include <QVariantAnimation>
#include <QWidget>
#include <array>
#include <vector>

#include "experiments/studies/optimize/optimize_study.h"
#include "gui/figures/optimize_charts.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/board_parts.h"
#include "gui/views/headline.h"
#include "gui/views/panel.h"
#include "gui/views/settings_form.h"

class QSplitter;

namespace assay::gui {

class ChoiceInspector;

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
  /// The number may be outside the stream.
  void problemClicked(int number);
  void resultChanged();

 private:
  void arrange(bool stream);
  void drawScores();
  void drawRegrets();
  void drawTensor();
  void listLayers();

  StreamMoment moment_;
  std::vector<StreamMoment> earlier_;
  Headline* headline_ = new Headline;
  ScoreChart* scores_ = new ScoreChart;
  RegretChart* regrets_ = new RegretChart;
  ProfileChart* profiles_ = new ProfileChart;
  QStackedWidget* regretPages_ = new QStackedWidget;
  ChoiceChart* choices_ = new ChoiceChart;
  RaceChart* race_ = new RaceChart;
  SpectrumChart* spectrum_ = new SpectrumChart;
  LayerErrorChart* errors_ = new LayerErrorChart;
  std::array<Plot*, 7> charts_{scores_, regrets_, profiles_, choices_, race_, spectrum_, errors_};
  QComboBox* layer_ = named(newNarrowChoice(), "Layer on show", "The layer whose problem is shown");
  /// For a model's layers, their errors take the place of the map.
  QStackedWidget* mapPages_ = new QStackedWidget;
  ThemedLabel* characteristics_ = new ThemedLabel;
  ThemedLabel* notes_ = newNote();
  ChoiceInspector* inspector_;
  QComboBox* score_ =
      headingChoice("Score on show", {"Mean of its runs", "Expected on the problem"});
  QComboBox* regret_ =
      headingChoice("Regret on show", {"Last 10 problems", "All so far", "Profiles"});
  QAction* replay_ = new QAction("Race again", this);
  QVariantAnimation replaying_;
  Panel* racePanel_ = new Panel("Convergence", race_);
  QSplitter* top_ = nullptr;
  QSplitter* bottom_ = nullptr;
  std::vector<QWidget*> streamPanels_;
};

/// Such as "80 problems, least squares then lasso: 1.12×".
QString runText(const OptimizeResult& result);

}  // namespace assay::gui

#pragma once

#include <QWidget>
#include <memory>

#include "experiments/studies/experiment/comparison.h"
#include "gui/figures/spread_chart.h"
#include "gui/views/board_parts.h"
#include "gui/views/headline.h"
#include "gui/views/table_view.h"

namespace assay::gui {

/// Everything that the experiment view shows. A large one takes a while, so make it in a job.
struct ExperimentScene {
  using Pointer = std::shared_ptr<const ExperimentScene>;
  static Pointer of(Comparison comparison);

  Comparison comparison;
  std::string finding{};
  Table trials{};  ///< A row for each of the comparison's.
  std::vector<StudySummary> studies{};
  std::vector<Table> summaries{};  ///< These two have one for each study.
  std::vector<Table> details{};
};

/// An experiment's trials, and one study's settings compared in a chart and a table.
class ExperimentBoard : public QWidget {
  Q_OBJECT

 public:
  ExperimentBoard();

  /// Null empties it. The study and the measure on show stay, if the new one has them.
  void setScene(ExperimentScene::Pointer scene);
  const ExperimentScene::Pointer& scene() const { return scene_; }

 signals:
  /// A double click or Enter, on a trial that is done.
  void trialActivated(const QString& file);

 private:
  void showStudy();
  void showMeasure();

  ExperimentScene::Pointer scene_;
  Headline* headline_ = new Headline;
  TableView* trials_ = new TableView("Trials");
  TableView* summary_ = new TableView("Summary");
  SpreadChart* chart_ = new SpreadChart;
  QComboBox* study_ = headingChoice("Study on show");
  QComboBox* measure_ = headingChoice("Measure on show");
  QComboBox* level_ = headingChoice("Rows on show", {"Whole results", "In detail"});
};

}  // namespace assay::gui

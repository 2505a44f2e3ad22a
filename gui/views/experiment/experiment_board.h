#pragma once

#include <QWidget>
#include <memory>

#include "experiments/studies/experiment/comparison.h"

class QComboBox;

namespace assay::gui {

class Headline;
class SpreadChart;
class TableView;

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
  Headline* headline_;
  TableView* trials_;
  TableView* summary_;
  SpreadChart* chart_;
  QComboBox* study_;
  QComboBox* measure_;
  QComboBox* level_;
};

}  // namespace assay::gui

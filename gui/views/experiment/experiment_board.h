#pragma once

#include <QWidget>

#include "gui/views/experiment/experiment_document.h"

class QComboBox;
class QTableView;

namespace assay::gui {

class Headline;
class SpreadChart;

/// An experiment's trials, and one study's settings compared in a chart and a table.
class ExperimentBoard : public QWidget {
  Q_OBJECT

 public:
  ExperimentBoard();

  /// Null empties it. The study and the measure on show stay, if the new one has them.
  void setDocument(ExperimentDocument::Pointer document);
  const ExperimentDocument::Pointer& document() const { return document_; }

 signals:
  /// A double click or Enter, on a trial that is done.
  void trialActivated(const QString& file);

 private:
  /// Null for an invalid row of the sorted table.
  const TrialRecord* recordAt(const QModelIndex& row) const;
  void showStudy();
  void showMeasure();

  ExperimentDocument::Pointer document_;
  Headline* headline_;
  QTableView* trials_;
  QTableView* summary_;
  SpreadChart* chart_;
  QComboBox* study_;
  QComboBox* measure_;
  QComboBox* level_;
};

}  // namespace assay::gui

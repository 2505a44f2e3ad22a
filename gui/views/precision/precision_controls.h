#pragma once

#include <QWidget>

#include "experiments/studies/precision/precision_study.h"
#include "gui/views/file_button.h"
#include "gui/views/samples/sample_source.h"

class QComboBox;
class QDoubleSpinBox;

namespace assay::gui {

/// The row of options: model, samples, criteria and cost. It also keeps those that dialogs edit.
class PrecisionControls : public QWidget {
  Q_OBJECT

 public:
  PrecisionControls();

  PrecisionOptions options() const;
  const SamplesChoice& samples() const { return choice_; }

  /// Another model starts without the shapes, pins and output budgets of the last.
  void setModel(const QString& path);
  void setSamples(const SamplesChoice& choice);
  /// Takes all but the model and the samples.
  void setOptions(const PrecisionOptions& options);

 signals:
  /// The button shows it only after setModel(), since it may not open.
  void modelChosen(const QString& path);
  void samplesRequested();
  void strategyRequested();
  void criteriaEdited();

 private:
  void addCriteria();

  FileButton* model_;
  FileButton* samples_;
  QComboBox* preset_;
  QDoubleSpinBox* budget_;  ///< In percent.
  QComboBox* cost_;
  PrecisionOptions options_;
  SamplesChoice choice_;
};

/// `measured`, with what `rules` asks of a plan: all that can change without a new analysis.
PrecisionOptions withRules(PrecisionOptions measured, const PrecisionOptions& rules);

}  // namespace assay::gui

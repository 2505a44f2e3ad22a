#pragma once

#include <QWidget>

#include "experiments/studies/precision/precision_study.h"
#include "gui/views/file_button.h"
#include "gui/views/samples/sample_source.h"

class QComboBox;
class QDoubleSpinBox;

namespace assay::gui {

/// The row of options: model, samples, criteria and cost.
class PrecisionControls : public QWidget {
  Q_OBJECT

 public:
  PrecisionControls();

  PrecisionOptions options() const;

  const SamplesChoice& samples() const { return choice_; }

  void setModel(const QString& path);
  void setSamples(const SamplesChoice& choice);
  void setCriteria(const PrecisionCriteria& criteria);
  void setCost(CostMeasure cost);

 signals:
  /// The button shows it only after setModel(), since it may not open.
  void modelChosen(const QString& path);
  void samplesRequested();

 private:
  void addCriteria();

  FileButton* model_;
  FileButton* samples_;
  QComboBox* preset_;
  QDoubleSpinBox* budget_;  ///< In percent.
  QComboBox* cost_;
  PrecisionCriteria criteria_;
  SamplesChoice choice_;
};

}  // namespace assay::gui

#pragma once

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QWidget>

#include "experiments/studies/precision/precision_study.h"
#include "gui/views/dialogs.h"
#include "gui/views/samples/sample_source.h"

namespace assay::gui {

/// The row of options: model, samples, runtime, criteria and cost. It also keeps those that dialogs
/// edit.
class PrecisionControls : public QWidget {
  Q_OBJECT

 public:
  PrecisionControls();

  /// The runtime has no name until the user, setOptions() or offerRuntime() has given it one.
  PrecisionOptions options() const;
  const SamplesChoice& samples() const { return choice_; }

  /// Another model starts without the shapes, pins and output budgets of the last.
  void setModel(const QString& path);
  void setSamples(const SamplesChoice& choice);
  /// Takes all but the model and the samples, and the runtime only if it has a name.
  void setOptions(const PrecisionOptions& options);
  /// Shows this runtime, unless one has been chosen.
  void offerRuntime(const std::string& name);

 signals:
  /// The button shows it only after setModel(), since it may not open.
  void modelChosen(const QString& path);
  void samplesRequested();
  void strategyRequested();
  void criteriaEdited();

 private:
  void addRuntimes();
  void addCriteria();
  void setRuntime(const RuntimeOptions& runtime);

  FileButton* model_ = new FileButton("Choose a model…");
  FileButton* samples_ = new FileButton("Synthetic inputs…");
  QComboBox* runtime_ = new QComboBox;
  QComboBox* preset_ = new QComboBox;
  QDoubleSpinBox* budget_ = new QDoubleSpinBox;  ///< In percent.
  QComboBox* cost_ = new QComboBox;
  PrecisionOptions options_;
  /// By name: a provider or a worker is of no use to another runtime.
  std::map<std::string, RuntimeOptions> runtimes_;
  SamplesChoice choice_;
};

/// `measured`, with what `rules` asks of a plan: all that can change without a new analysis.
PrecisionOptions withRules(PrecisionOptions measured, const PrecisionOptions& rules);

}  // namespace assay::gui

#pragma once

#include <QCheckBox>

#include "experiments/studies/optimize/optimize_study.h"
#include "gui/views/settings_form.h"
#include "gui/views/steering_bar.h"

namespace assay::gui {

/// What can be changed while a stream runs. The selector's settings are also those that the next
/// run starts with.
class StreamControls : public QWidget {
 public:
  explicit StreamControls(SteeringBar& steering);

  void setStart(const OptimizeOptions& options);
  void applyTo(OptimizeOptions& options) const;

  /// Hides what only a generated stream has.
  void setGenerated(bool generated);
  /// Shows the kind of problem that a running stream has. Null once none runs.
  void follow(const OptimizeResult* running);

 private:
  QWidget* newProblemsRow();
  QWidget* newSelectorRow();
  /// Each as NAME=VALUE.
  QStringList settings() const;
  void showSettings();
  void sendEdits();

  SteeringBar& steering_;
  ProblemFamily family_;
  int drift_ = 0;
  LearningSettings learning_;
  Feedback feedback_{};
  QStringList sent_;      ///< The settings as the study has been told them.
  std::string followed_;  ///< The family and the count of refusals, as the study last gave them.
  FieldBinder fields_;
  QCheckBox* prior_ = new QCheckBox("Prior");
  QWidget* kind_ = new QWidget;
  QWidget* driftField_ = nullptr;
  QWidget* wipe_ = nullptr;
};

}  // namespace assay::gui

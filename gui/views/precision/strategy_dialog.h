#pragma once

#include <QDialog>

#include "gui/views/precision/precision_scene.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

/// Edits the criteria, the strategy, how the runtime is reached, and the operators' profiles. It
/// deletes itself on closing.
class StrategyDialog : public QDialog {
  Q_OBJECT

 public:
  /// The scene gives the outputs, the operators and what was measured of them.
  StrategyDialog(PrecisionOptions options, const PrecisionScene& scene, QWidget* parent);

  void accept() override;

 signals:
  void chosen(const assay::PrecisionOptions& options);

 private:
  QWidget* newCriteria(const GraphSummary& graph);
  QWidget* newStrategy();
  QWidget* newRuntime();
  QWidget* newProfiles(const PrecisionScene& scene);

  QWidget* newRuleChoice(const std::string& op);

  PrecisionOptions options_;  ///< Each field writes its edits here.
  FieldBinder fields_;
};

}  // namespace assay::gui

#pragma once

#include "gui/views/cache/model_controls.h"
#include "gui/views/cache/trace_controls.h"

class QCheckBox;

namespace assay::gui {

/// Every option of the cache study, as a column of settings.
class CacheControls : public QWidget {
  Q_OBJECT

 public:
  CacheControls();

  /// Takes up the files, and the options of a saved result.
  void adopt(const CacheInputs& inputs);

  bool ready() const { return !trace_->columns().empty(); }
  CacheOptions options() const;

 signals:
  void traceChosen(const QString& path);
  void modelChosen(const QString& path);
  void readyChanged(bool ready);

 private:
  QWidget* newPolicyGrid();
  void followTrace();
  void restore(const CacheResult& result);

  TraceControls* trace_;
  ModelControls* model_;
  QFormLayout* form_;
  std::vector<QCheckBox*> policies_;  ///< Named as the command names them.
  QSpinBox* capacity_;
  QSpinBox* buckets_;
  QComboBox* column_;
};

}  // namespace assay::gui

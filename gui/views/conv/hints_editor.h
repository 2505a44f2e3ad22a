#pragma once

#include <QWidget>
#include <functional>
#include <vector>

#include "assay/tuning/performance_hints.h"

class QComboBox;
class QDoubleSpinBox;
class QPushButton;
class QSpinBox;

namespace assay::gui {

/// The seven hints, with buttons that go back to the measured ones and to the fixed rule's.
class HintsEditor : public QWidget {
  Q_OBJECT

 public:
  HintsEditor();

  /// Shows them, and does not signal.
  void setMeasured(const ConvolutionPerformanceHints& hints);
  const ConvolutionPerformanceHints& hints() const { return hints_; }
  /// Whether they differ from the measured ones.
  bool edited() const { return hints_ != measured_; }

 signals:
  void changed();

 private:
  // Each makes a field that edits a part of `hints_`.
  QComboBox* newAlgorithmField(ConvolutionAlgorithm& hint);
  QSpinBox* newSideField(int64_t& hint, const QString& prefix);
  QDoubleSpinBox* newRateField(double& hint, const QString& unit);
  QWidget* newTileField();
  QWidget* newPresetButtons();

  void adopt(const ConvolutionPerformanceHints& hints);
  void announce();

  ConvolutionPerformanceHints hints_;
  ConvolutionPerformanceHints measured_;
  std::vector<std::function<void()>> refreshers_;  ///< Each shows one hint in its field.
  QPushButton* toMeasured_;
};

}  // namespace assay::gui

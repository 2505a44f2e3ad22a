#pragma once

#include <QLineEdit>

#include "experiments/studies/optimize/optimize_study.h"
#include "gui/views/file_button.h"
#include "gui/views/optimize/family_controls.h"

namespace assay::gui {

/// The options of the optimize study, as a column of settings.
class OptimizeControls : public QWidget {
 public:
  /// `fileFilter` is for the dialog that chooses a matrix.
  explicit OptimizeControls(QString fileFilter);

  /// Offers a matrix file or a folder, and chooses it. Empty chooses the generated stream.
  void setInput(const QString& path);
  /// Goes back to the default stream.
  void reset();
  /// Takes up the options of a saved result, as far as they can be read, with its matrix `input`.
  /// Its history is left out, since a run would write to that file.
  void restore(const OptimizeResult& result, const QString& input);

  OptimizeOptions options() const;

 private:
  void onSourceActivated(int index);
  void addRunSettings(QFormLayout& form);
  void addStreamSettings();
  void addFileSettings();

  QString fileFilter_;
  QString input_;
  QComboBox* source_;
  QSpinBox* budget_;
  QSpinBox* seed_;
  QLineEdit* lambda_;
  QLineEdit* tolerance_;
  FileButton* history_;
  QWidget* streamPart_;
  QSpinBox* problems_;
  FamilyControls* before_;
  FamilyControls* after_;
  QWidget* filePart_;
  QComboBox* objective_;
  QSpinBox* batch_ = nullptr;
  FileButton* targets_;
  QWidget* tablePart_;
  QLineEdit* targetColumn_;
  QLineEdit* ignoredColumns_;
};

}  // namespace assay::gui

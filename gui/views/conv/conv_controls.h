#pragma once

#include <QWidget>

#include "experiments/studies/conv/conv_study.h"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLineEdit;

namespace assay::gui {

class FileButton;

/// The convolution view's settings: its input, precision and map.
class ConvControls : public QWidget {
  Q_OBJECT

 public:
  ConvControls();

  /// `shapes` are as --shape takes them, separated by spaces.
  void setInput(const QString& path, const QString& shapes = {});
  /// The settings that made a saved result. Its input is kept only if it is still there.
  void restore(const ConvResult& result);
  /// Takes back the request to measure again, which is for one run.
  void clearRetune();

  const QString& input() const;
  QString shapes() const;
  /// Throws InputError if the shapes are malformed.
  ConvOptions options() const;

 signals:
  /// The button shows it only after setInput().
  void inputChosen(const QString& path);

 private:
  QFormLayout* form_;
  FileButton* input_;
  QLineEdit* shapes_;
  QComboBox* precision_;
  QComboBox* map_;
  QCheckBox* retune_;
};

}  // namespace assay::gui

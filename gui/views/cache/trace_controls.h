#pragma once

#include <QLineEdit>

#include "experiments/studies/cache/cache_study.h"
#include "gui/views/cache/cache_inputs.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

/// The choice between a trace file and the generators, with the generators' options.
class TraceControls : public QWidget {
  Q_OBJECT

 public:
  TraceControls();

  /// Offers the file, and chooses it.
  void setFile(const TraceFile& file);
  /// Chooses the result's generator, or nothing if it had none.
  void restore(const Provenance& provenance);

  /// Of the chosen trace. Empty if there is none.
  std::vector<std::string> columns() const;
  size_t requests() const;
  void fill(CacheOptions& options) const;

 signals:
  /// The user wants it read. Nothing changes until setFile().
  void fileChosen(const QString& path);
  void changed();

 private:
  void onActivated(int index);
  void choose(int index);
  QString generator() const;
  std::vector<std::string> axes() const;

  std::optional<TraceFile> file_;
  int chosen_ = -1;
  QComboBox* source_;
  QWidget* reading_;
  QLineEdit* axes_;
  QWidget* generation_;
  QSpinBox* requests_;
  QSpinBox* shapes_;
  QDoubleSpinBox* skew_;
  QSpinBox* period_;
  QSpinBox* seed_;
};

}  // namespace assay::gui

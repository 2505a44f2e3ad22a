#pragma once

#include "experiments/studies/cache/cache_study.h"
#include "gui/views/cache/cache_inputs.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

class FileButton;

/// The model whose skeletons are built, if any, and what fills each of its open dimensions.
class ModelControls : public QWidget {
  Q_OBJECT

 public:
  ModelControls();

  /// These two guess the dimensions afresh.
  void setModel(const ModelFile& model);
  void setColumns(const std::vector<std::string>& columns);

  void restore(const SavedFlags& flags);
  void fill(CacheOptions& options) const;
  /// Whether the study will see the column. Without a model, it sees them all.
  bool takes(const QString& column) const;

 signals:
  /// The user wants it read. Nothing changes until setModel().
  void fileChosen(const QString& path);

 private:
  void offerDimensions();

  ModelFile model_;
  std::vector<std::string> columns_;
  FileButton* file_;
  QWidget* details_;
  QFormLayout* detailForm_;
  QSpinBox* memory_;
  std::vector<QComboBox*> sources_;  ///< One for each dimension.
};

}  // namespace assay::gui

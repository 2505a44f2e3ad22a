#pragma once

#include <QString>
#include <memory>
#include <optional>

#include "experiments/studies/cache/cache_dimensions.h"
#include "experiments/studies/cache/cache_result.h"
#include "experiments/studies/cache/cache_study.h"
#include "gui/views/settings_form.h"

class QCheckBox;

namespace assay::gui {

class ModelControls;
class TraceControls;

struct TraceFile {
  QString path{};
  std::vector<std::string> columns{};
  size_t requests = 0;
  Words axes{};  ///< Those that a saved result named.
};

struct ModelFile {
  QString path{};
  std::vector<OpenDimension> dimensions{};
};

/// What the cache view learns from files before it runs anything.
struct CacheInputs {
  /// Any path may be empty. A saved result brings its own trace and model, where they can still be
  /// read. Reads the disk, so call it in a job. Throws InputError.
  static CacheInputs read(const QString& trace, const QString& model, const QString& result);

  std::optional<TraceFile> trace;
  std::optional<ModelFile> model;
  std::shared_ptr<const CacheResult> result;
  CacheOptions saved;  ///< What gave the result.
};

/// Every option of the cache study, as a column of settings.
class CacheControls : public QWidget {
  Q_OBJECT

 public:
  CacheControls();

  /// Takes up the files, and the options of a saved result.
  void adopt(const CacheInputs& inputs);

  bool ready() const;
  /// Throws InputError.
  CacheOptions options() const;

 signals:
  void traceChosen(const QString& path);
  void modelChosen(const QString& path);
  void readyChanged(bool ready);

 private:
  QWidget* newPolicyGrid();
  void followTrace();
  void restore(const CacheResult& result, const CacheOptions& saved);

  TraceControls* trace_;
  ModelControls* model_;
  QFormLayout* form_ = newSettingsForm(this);
  std::vector<QCheckBox*> policies_;  ///< Named as the command names them.
  QSpinBox* capacity_;
  QSpinBox* buckets_;
  QComboBox* column_ = newNarrowChoice();
};

}  // namespace assay::gui

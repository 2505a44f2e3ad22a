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
  std::vector<OpenDimension> dimensions{};  ///< Empty until it has been read.
  QString problem{};                        ///< Why no trace can be run through it, if none can.

  /// For a model that the user did not choose for this study, and so throws no InputError. Reads
  /// the disk, so call it in a job.
  static ModelFile readOffered(const QString& path);
};

/// What the cache view learns from files before it runs anything.
struct CacheInputs {
  /// Any path may be empty. A saved result brings its own trace and model, where they can still be
  /// read. Reads the disk, so call it in a job. Throws InputError.
  static CacheInputs read(const QString& trace, const QString& model, const QString& result);
  /// The same for the files that the study's options name, where they can still be read.
  static CacheInputs read(const Arguments& settings);

  std::optional<TraceFile> trace;
  std::optional<ModelFile> model;
  std::shared_ptr<const CacheResult> result;
  std::optional<Arguments> settings;  ///< What gave the result, or what a workspace kept.
};

/// Every option of the cache study, as a column of settings.
class CacheControls : public QWidget {
  Q_OBJECT

 public:
  CacheControls();

  /// Takes up the files and any settings.
  void adopt(const CacheInputs& inputs);

  bool ready() const;
  /// Throws InputError.
  CacheOptions options() const;
  /// What CacheInputs::read() takes to set the controls as they are.
  Arguments settings() const;

 signals:
  void traceChosen(const QString& path);
  void modelChosen(const QString& path);
  void readyChanged(bool ready);

 private:
  QWidget* newPolicyGrid();
  void followTrace();
  /// Bytes are a unit only while there is a model, whose skeletons have sizes.
  void followModel();
  void restore(Arguments settings);
  void setCapacity(int64_t capacity, bool inBytes);
  /// In entries or in bytes.
  int64_t capacity() const;
  bool isInBytes() const { return unit_->currentIndex() > 0; }
  Words tickedPolicies() const;

  TraceControls* trace_;
  ModelControls* model_;
  QFormLayout* form_ = newSettingsForm(this);
  std::vector<QCheckBox*> policies_;  ///< Named as the command names them.
  QSpinBox* capacity_;
  QComboBox* unit_ = new QComboBox;  ///< Each item holds what the capacity is multiplied by.
  QSpinBox* buckets_;
  QComboBox* column_ = newNarrowChoice();
};

}  // namespace assay::gui

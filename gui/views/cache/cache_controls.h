#pragma once

#include <QLineEdit>
#include <QString>
#include <memory>
#include <optional>

#include "experiments/studies/cache/cache_dimensions.h"
#include "experiments/studies/cache/cache_result.h"
#include "experiments/studies/cache/cache_study.h"
#include "gui/views/option_form.h"
#include "gui/views/settings_form.h"

class QCheckBox;

namespace assay::gui {

class FileButton;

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
  /// Throws InputError.
  CacheOptions options() const;
  size_t requests(const CacheOptions& options) const;

 signals:
  /// The user wants it read. Nothing changes until setFile().
  void fileChosen(const QString& path);
  void changed();

 private:
  void onActivated(int index);
  void choose(int index);
  QString generator() const;

  std::optional<TraceFile> file_;
  int chosen_ = -1;
  QComboBox* source_;
  OptionForm* reading_;
  OptionForm* generation_;
};

/// The model whose skeletons are built, if any, and what fills each of its open dimensions.
class ModelControls : public QWidget {
  Q_OBJECT

 public:
  ModelControls();

  /// These two guess the dimensions afresh.
  void setModel(const ModelFile& model);
  void setColumns(const std::vector<std::string>& columns);

  void restore(const CacheOptions& saved);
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

/// Every option of the cache study, as a column of settings.
class CacheControls : public QWidget {
  Q_OBJECT

 public:
  CacheControls();

  /// Takes up the files, and the options of a saved result.
  void adopt(const CacheInputs& inputs);

  bool ready() const { return !trace_->columns().empty(); }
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
  QFormLayout* form_;
  std::vector<QCheckBox*> policies_;  ///< Named as the command names them.
  QSpinBox* capacity_;
  QSpinBox* buckets_;
  QComboBox* column_;
};

}  // namespace assay::gui

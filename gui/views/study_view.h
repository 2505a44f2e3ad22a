#pragma once

#include <QWidget>
#include <functional>
#include <memory>
#include <vector>

#include "assay/graph/plan.h"
#include "experiments/studies/result_arrays.h"
#include "experiments/studies/table.h"
#include "gui/jobs/job_slot.h"
#include "gui/views/opened_file.h"

namespace assay::gui {

/// What the window says about a study.
struct StudyInfo {
  QString title;
  QString purpose;       ///< A sentence for the start page.
  QString inputs;        ///< The files it takes, in words.
  QStringList patterns;  ///< The same, for a file dialog, as in "*.onnx".
  /// Files to open together, relative to datasets/. With none, open() generates the example.
  QStringList example;
};

/// A finished result, as it is written. The functions run in jobs, so they own what they read.
struct StudyOutput {
  QString name;  ///< Suggested for its files, with no extension.
  std::function<Json()> json;
  std::function<Table()> table;
  QString command{};  ///< The `assay` line that gives it.
  std::function<NamedTensors()> arrays = [] { return NamedTensors(); };
};

/// A Conv or ConvTranspose node, as one view hands it to another.
struct ModelLayer {
  QString model;
  QString shapes;  ///< Of the model's inputs, as --shape takes them, separated by spaces.
  NodeId node = 0;
};

/// One study's page. A subclass says which files it takes, opens them, and calls setOutput() when
/// it has a result. Its QWidget::actions() fill the Study menu while it is in front.
class StudyView : public QWidget {
  Q_OBJECT

 public:
  /// `jobs` must outlive the view.
  explicit StudyView(JobRunner& jobs);

  virtual StudyInfo info() const = 0;
  virtual bool canOpen(const OpenedFile& file) const = 0;
  /// Takes files that canOpen() accepted. Signals opened() once it has something to show.
  virtual void open(const std::vector<OpenedFile>& files) = 0;
  /// The same for a layer that another view asks to be opened. Returns whether this view takes it.
  virtual bool openLayer(const ModelLayer& /*layer*/) { return false; }

  /// The `assay` line for what is on screen. Empty if there is nothing.
  virtual QString command() const { return output_ ? output_->command : QString(); }
  /// What it adds to the Edit menu.
  virtual QList<QAction*> editActions() const { return {}; }

  bool hasOutput() const { return output_ != nullptr; }
  bool hasUnsavedOutput() const { return hasOutput() && !saved_; }

  /// Each asks for a file, and writes it in a job.
  void saveResult(const std::function<void()>& onSaved = {});
  void exportReport();

  using FileWriter = std::function<void(const std::filesystem::path&, const Monitor&)>;
  /// Calls `writer` in a job, and then `onWritten`. A failure is shown in a dialog.
  void writeInJob(const QString& path, const FileWriter& writer,
                  const std::function<void()>& onWritten = {});

  bool isWriting() const;

  /// Calls `proceed` once no unsaved result can be lost: at once, or after asking the user.
  void confirmDiscard(const std::function<void()>& proceed);

 signals:
  /// `files` join the recent ones. Some may be empty.
  void opened(const QStringList& files = {});
  /// Asks for a file to be opened in the view that takes it.
  void openRequested(const QStringList& paths);
  void layerRequested(const assay::gui::ModelLayer& layer);
  void outputChanged();
  void fileWritten(const QString& path);
  /// A job has begun that has no run bar, so the window shows it and offers to cancel it.
  void fileJobStarted(assay::gui::JobSlot* slot, const QString& activity);

 protected:
  JobRunner& jobs() const { return jobs_; }
  void setOutput(StudyOutput output, bool saved);
  void clearOutput();
  /// Shows the jobs of a slot that opens files, and their failures.
  void watchLoading(JobSlot& slot);

 private:
  JobRunner& jobs_;
  std::shared_ptr<const StudyOutput> output_;
  bool saved_ = false;
};

}  // namespace assay::gui

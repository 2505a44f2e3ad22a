#pragma once

#include <QTemporaryDir>
#include <optional>

#include "gui/jobs/job_slot.h"
#include "gui/views/experiment/experiment_document.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class ExperimentBoard;
class FileButton;
class RunBar;

/// Opens an experiment file, runs the trials that its folder lacks, and compares them. Opening a
/// file runs nothing, since it may name commands.
class ExperimentView : public StudyView {
  Q_OBJECT

 public:
  explicit ExperimentView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  void open(const std::vector<OpenedFile>& files) override;

 signals:
  /// Asks for a trial's result to be opened in its own study's view.
  void resultRequested(const QString& path);

 private:
  void openExample();
  /// Shows what the folder has of the experiment. With no folder, one beside the file is used.
  void survey(const QString& file, QString folder = {});
  void openResults(const std::vector<OpenedFile>& files);
  void run();
  void settle(const ExperimentDocument::Pointer& document);

  JobSlot loading_;
  JobSlot study_;
  FileButton* file_;
  FileButton* folder_;
  RunBar* runBar_;
  ExperimentBoard* board_;
  std::optional<QTemporaryDir> example_;
};

}  // namespace assay::gui
